#include "sluice/sql/optimizer/estimator.hpp"

#include <algorithm>

#include "sluice/sql/optimizer/cardinality.hpp"

namespace sluice::sql {

struct Estimator::State : optimizer::Cardinality {};

Estimator::Estimator() : state_(std::make_unique<State>()) {}
Estimator::~Estimator() = default;

double Estimator::rows(const PlanPtr& plan) { return state_->rows(plan); }

double Estimator::bytes(const PlanPtr& plan) {
  double width = 0;
  for (const Attribute& column : plan->output) {
    width += static_cast<double>(width_of(column.type.physical()));
    if (column.type.is_nested() || column.type.physical() == Physical::text)
      width += state_->column(plan, column.id).bytes;
  }
  return rows(plan) * std::max(width, 1.0);
}

double Estimator::distinct(const PlanPtr& plan, const ExprPtr& expr) {
  return std::min(optimizer::estimate_of(expr, state_->columns(plan)).distinct, rows(plan));
}

}  // namespace sluice::sql
