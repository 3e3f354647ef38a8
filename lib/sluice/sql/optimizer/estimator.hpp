// Guesses the size of a plan's output from its tables' statistics.
#pragma once
#include <memory>

#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

/// It remembers the plans that it has seen, and keeps them alive.
class Estimator {
 public:
  Estimator();
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;
  ~Estimator();

  [[nodiscard]] double rows(const PlanPtr& plan);
  /// As vectors.
  [[nodiscard]] double bytes(const PlanPtr& plan);
  /// Of an expression over the plan's output; at most its rows.
  [[nodiscard]] double distinct(const PlanPtr& plan, const ExprPtr& expr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice::sql
