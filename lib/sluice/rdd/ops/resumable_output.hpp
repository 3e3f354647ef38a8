// Output that a resumed program does not write twice.
#pragma once
#include "sluice/io/output.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

/// Stages an output, has `write` fill it with what has that `digest`, and commits it. With a checkpoint folder it
/// instead skips an output that an earlier run committed, and carries on with one that was interrupted.
void write_output(const scheduler::Driver& driver, std::uint64_t digest, const std::string& destination,
                  io::StagedOutput::Kind kind, IfExists if_exists, FunctionRef<void(io::StagedOutput&)> write);

}  // namespace sluice::rdd
