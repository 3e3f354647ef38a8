// The MPI settings that `sluice run` chooses.
#pragma once

namespace sluice::command {

/// Exports them as variables, which each MPI ignores unless they are its own. One that the user has set, in the
/// environment or in a file such as ~/.openmpi/mca-params.conf, is left alone.
void export_mpi_settings();

}  // namespace sluice::command
