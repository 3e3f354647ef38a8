// How a layer above SQL puts work of its own into a plan.
#pragma once
#include <memory>
#include <string>
#include <vector>

#include "sluice/sql/types/environment.hpp"

namespace sluice::scheduler {
struct Dataset;
}

namespace sluice::sql {

/// The optimizer moves nothing through it, and leaves its inputs their columns, order and partitions. It runs even if
/// they have no rows.
class Transform {
 public:
  using Rows = std::shared_ptr<scheduler::Dataset>;

  virtual ~Transform() = default;
  /// For `explain`, as "MapInPandas f".
  [[nodiscard]] virtual std::string name() const = 0;
  /// The rows of all these datasets are Batches. It only extends the lineage, and runs no job.
  [[nodiscard]] virtual Rows apply(std::vector<Rows> inputs, const Environment& environment) const = 0;
};

}  // namespace sluice::sql
