#include "sluice/sql/optimizer/roll_up.hpp"

#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::optimizer {

bool is_extreme(const Expr& call) { return call.name == "min" || call.name == "max"; }

bool can_roll_up(const Aggregation& aggregation) {
  const Expr& call = *aggregation.call;
  return is_extreme(call) || call.name == "count" || (call.name == "sum" && call.type.is_numeric());
}

ExprPtr roll_up(const ExprPtr& call, const ExprPtr& parts, node::Aggregate& upper, const Environment& environment) {
  const ExprPtr combined = bind_call(is_extreme(*call) ? call->name : "sum", {parts}, environment);
  const Attribute whole = new_attribute(call->name, combined->type);
  upper.aggregations.push_back({whole, combined});
  return or_else(cast_to(reference(whole), call->type), result_of_no_rows(call, environment));
}

}  // namespace sluice::sql::optimizer
