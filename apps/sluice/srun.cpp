#include "srun.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "sluice/base/variables.hpp"
#include "slurm_record.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

/// What --mpi must be.
std::optional<std::string> choose_plugin() {
  if (const auto chosen = variable("SLURM_MPI_TYPE")) return chosen;
  constexpr bool kIsOpenMpi = SLUICE_MPI_IS_OPEN_MPI != 0;
  if (!kIsOpenMpi) {  // a vendor's MPICH may need a plugin of the vendor's, which is then the default
    auto usual = slurm_field(ask({"scontrol", "show", "config"}).output, "MpiDefault");
    if (usual != "none" && usual != "(null)" && !usual.empty() && !usual.starts_with("pmix")) return usual;
  }
  std::string plugin = kIsOpenMpi ? "pmix" : "pmi2";
  const Answer plugins = ask({"srun", "--mpi=list"});
  if (!(plugins.output + plugins.errors).contains(plugin)) return std::nullopt;
  return plugin;
}

}  // namespace

std::optional<std::vector<std::string>> prepare_srun(const Layout& layout) {
  const auto plugin = layout.ranks == 1 ? "none" : choose_plugin();
  if (!plugin) return std::nullopt;
  std::vector<std::string> command{find_program("srun"),
                                   "--mpi=" + *plugin,
                                   fmt::format("--nodes={}", layout.nodes),
                                   fmt::format("--ntasks={}", layout.ranks),
                                   "--kill-on-bad-exit=1",
                                   "--disable-status",  // the first Ctrl-C goes to the ranks
                                   "--export=ALL"};     // even if sbatch was told to export nothing
  // Some versions of srun do not inherit it from sbatch.
  command.push_back(layout.cores > 0 ? fmt::format("--cpus-per-task={}", layout.cores) : "--overcommit");
  for (const char* name : {"SLURM_NTASKS_PER_NODE", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK"})
    ::unsetenv(name);

  if (variable("SLURM_STEP_ID")) {  // the step that we are in holds the cores, and has left its binding behind
    command.emplace_back("--overlap");
    for (const char* name : {"SLURM_CPU_BIND", "SLURM_CPU_BIND_LIST", "SLURM_CPU_BIND_TYPE"}) ::unsetenv(name);
  }
  return command;
}

}  // namespace sluice::command
