// Drops a Reuse that has one user, or whose rows cost less to compute again than to keep.
#include <algorithm>

#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

using Uses = boost::unordered_flat_map<std::uint64_t, std::size_t>;

/// Only one input of an id runs, so only one is counted.
void count_uses(const PlanPtr& plan, Uses& uses) {
  if (const auto* reuse = plan->as<node::Reuse>()) {
    uses[reuse->id] += 1;
    if (uses[reuse->id] > 1) return;
  }
  for (const PlanPtr& input : plan->inputs) count_uses(input, uses);
}

/// Each user of such a plan can have its own filters and columns in the scan.
bool is_cheap(const PlanPtr& plan) {
  const bool streams = plan->inputs.empty() || plan->as<node::Project>() != nullptr ||
                       plan->as<node::Filter>() != nullptr || plan->as<node::Union>() != nullptr;
  return streams && is_deterministic_node(*plan) && std::ranges::all_of(plan->inputs, is_cheap);
}

}  // namespace

PlanPtr inline_reuses(const PlanPtr& plan) {
  Uses uses;
  count_uses(plan, uses);
  if (uses.empty()) return plan;
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    const auto* reuse = part->as<node::Reuse>();
    if (reuse == nullptr || (uses[reuse->id] > 1 && !is_cheap(part->inputs[0]))) return part;
    return renamed(part->inputs[0], part->output);
  });
}

}  // namespace sluice::sql::optimizer
