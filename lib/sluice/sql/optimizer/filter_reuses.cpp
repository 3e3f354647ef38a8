// Keeps out of a Reuse the rows that each of its users filters away.
#include "sluice/sql/optimizer/infer_predicates.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

struct Wanted {
  Attributes columns;  ///< of the first user, in which `alternatives` are written
  Exprs alternatives = {};
  bool everything = false;
};

using WantedById = boost::unordered_flat_map<std::uint64_t, Wanted>;

void gather(const PlanPtr& plan, const ExprPtr& condition_above, WantedById& all) {
  if (const auto* reuse = plan->as<node::Reuse>()) {
    Wanted& wanted = all.try_emplace(reuse->id, Wanted{plan->output}).first->second;
    Exprs terms;
    for (const ExprPtr& term : conjuncts_of(condition_above)) append(terms, implied_within(term, ids_of(plan->output)));
    if (terms.empty())
      wanted.everything = true;
    else
      add_once(wanted.alternatives, substitute(conjunction(std::move(terms)), renaming(plan->output, wanted.columns)));
  }
  const auto* filter = plan->as<node::Filter>();
  const ExprPtr condition = filter != nullptr && is_deterministic_node(*plan) ? filter->condition : nullptr;
  for (const PlanPtr& input : plan->inputs) gather(input, condition, all);
}

}  // namespace

PlanPtr filter_reuses(const PlanPtr& plan) {
  WantedById all;
  gather(plan, nullptr, all);
  return rewrite_plan(plan, [&](const PlanPtr& part) {
    const auto* reuse = part->as<node::Reuse>();
    if (reuse == nullptr || all.at(reuse->id).everything) return part;
    const Wanted& wanted = all.at(reuse->id);
    const PlanPtr& input = part->inputs[0];
    const ExprPtr any = substitute(disjunction(wanted.alternatives), renaming(wanted.columns, input->output));
    return with_inputs(part, {filtered(input, {any})});
  });
}

}  // namespace sluice::sql::optimizer
