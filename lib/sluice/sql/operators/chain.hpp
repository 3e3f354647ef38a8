// A chain of operators as a step of the lineage, and what its tasks measure.
#pragma once
#include "sluice/executor/plan.hpp"
#include "sluice/sql/operators/operator.hpp"

namespace sluice::sql {

/// The step's rows are Batches, or storage::Frames if the chain ends in an exchange.
[[nodiscard]] executor::Recipe recipe_of(const Chain& chain);

struct Measurement {
  std::uint64_t gauge;
  std::uint64_t rows;
  double seconds;
};

/// What a task adds to the chain's accumulator.
struct Measurements {
  std::uint64_t query = 0;
  std::vector<Measurement> operators;
};

}  // namespace sluice::sql
