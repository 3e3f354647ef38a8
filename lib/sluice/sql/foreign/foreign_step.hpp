// The step that runs foreign calls over a partition.
#pragma once
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/plan/transform.hpp"

namespace sluice::sql {

/// Its input has `kept` columns and then the arguments. Its output has those that are kept, and then the results.
struct ForeignWork {
  serial::FunctionId run = serial::kNoFunction;
  std::size_t kept = 0;
  std::vector<Type> argument_types = {};
  std::vector<ForeignCall> calls = {};
};

[[nodiscard]] std::shared_ptr<const Transform> foreign_step(std::string name, ForeignWork work);

}  // namespace sluice::sql
