// Computes a window's functions over rows that are sorted already.
#pragma once
#include "sluice/sql/functions/evaluator.hpp"
#include "sluice/sql/plan/plan.hpp"

namespace sluice::storage {
struct Space;
class Workspace;
}  // namespace sluice::storage

namespace sluice::sql {

/// `input` streams batches in order of the window's partition keys, and then of its sort keys. `sink` gets the same
/// rows in the same order, with a column added for each call. A partition that outgrows `limit` bytes waits in `space`.
void compute_window(const node::Window& window, const Compiler& compiler, FunctionRef<void(BatchSink)> input,
                    BatchSink sink, storage::Space& space, storage::Workspace& workspace, std::size_t limit);

}  // namespace sluice::sql
