// The one call of window() or session_window() that a SELECT may have, which changes the rows of its input.
#pragma once
#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql::analyzer {

class TimeWindow {
 public:
  /// What stands for the bound call: an expression of the columns that add_to() adds.
  [[nodiscard]] ExprPtr set_aside(const ExprPtr& call);
  /// The same, if the function has that name, which is also its column's. Otherwise null.
  [[nodiscard]] ExprPtr find(std::string_view name) const;
  [[nodiscard]] bool adds(ColumnId id) const;
  /// Each row once for each window that it is in.
  [[nodiscard]] PlanPtr add_to(const PlanPtr& input, const Environment& environment) const;

 private:
  ExprPtr call_;
  ExprPtr window_;
};

/// By the function's name.
[[nodiscard]] bool is_time_window(std::string_view function);

}  // namespace sluice::sql::analyzer
