// Groups by the start of a window of time, which is one integer, and makes the struct afterwards.
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {

PlanPtr group_windows_by_start(const PlanPtr& plan) {
  return rewrite_plan(plan, [](const PlanPtr& part) {
    const auto* original = part->as<node::Aggregate>();
    if (original == nullptr) return part;
    node::Aggregate aggregate = *original;
    Substitution windows;
    for (NamedExpr& key : aggregate.keys) {
      if (!key.expr->is_call("window_from")) continue;
      NamedExpr start = named("start", key.expr->args[0]);
      windows.emplace(key.attribute.id, with_args(key.expr, {reference(start.attribute)}));
      key = std::move(start);
    }
    return windows.empty() ? part : selected(make_plan(std::move(aggregate), part->inputs), part->output, windows);
  });
}

}  // namespace sluice::sql::optimizer
