#include "sluice/sql/plan/renew.hpp"

#include "sluice/base/overloaded.hpp"

namespace sluice::sql {
namespace {

class Renewal {
 public:
  explicit Renewal(RenewedIds& ids) : ids_(ids) {}

  // With a stack of its own, as a DataFrame may be thousands of nodes deep.
  PlanPtr copy(const PlanPtr& root) {
    struct Pending {
      const Plan* plan;
      std::vector<PlanPtr> inputs;
    };
    std::vector<Pending> stack{{root.get(), {}}};
    for (;;) {
      Pending& top = stack.back();
      if (top.inputs.size() < top.plan->inputs.size()) {
        stack.push_back({top.plan->inputs[top.inputs.size()].get(), {}});
        continue;
      }
      PlanPtr made = make_plan(copy(top.plan->node), std::move(top.inputs));
      stack.pop_back();
      if (stack.empty()) return made;
      stack.back().inputs.push_back(std::move(made));
    }
  }

 private:
  Node copy(const Node& original) {
    Node node = map_exprs(original, [this](const ExprPtr& expr) { return expr ? copy(expr) : expr; });
    std::visit(Overloaded{[this](node::Project& project) { renew_each(project.columns); },
                          [this](node::Aggregate& aggregate) {
                            renew_each(aggregate.keys);
                            renew_each(aggregate.aggregations);
                          },
                          [this](node::Window& window) { renew_each(window.calls); },
                          [this](node::Generate& generate) { renew_each(generate.made); },
                          [this](node::Join& join) {
                            if (join.type == JoinType::exists) renew(join.exists);
                          },
                          [this](auto& other) {
                            if constexpr (requires { other.output; }) this->renew_each(other.output);
                          }},
               node);
    return node;
  }

  ExprPtr copy(const ExprPtr& expr) {
    return rewrite(expr, [this](const ExprPtr& part) -> ExprPtr {
      const auto found = part->is_column() ? ids_.find(part->id) : ids_.end();
      if (found == ids_.end() && !part->query) return part;
      Expr changed = *part;
      if (part->query) {
        RenewedIds own = ids_;  // one subquery may stand in several places
        changed.query = Renewal(own).copy(part->query);
      } else {
        changed.id = found->second;
      }
      return std::make_shared<const Expr>(std::move(changed));
    });
  }

  void renew(Attribute& attribute) {
    const auto [entry, is_new] = ids_.try_emplace(attribute.id);
    if (is_new) entry->second = new_attribute({}, {}).id;
    attribute.id = entry->second;
  }

  void renew_each(std::vector<Attribute>& attributes) {
    for (Attribute& attribute : attributes) renew(attribute);
  }

  template <class Maker>
  void renew_each(std::vector<Maker>& makers) {
    for (Maker& maker : makers) renew(maker.attribute);
  }

  RenewedIds& ids_;
};

}  // namespace

PlanPtr renew(const PlanPtr& plan, RenewedIds& ids) { return Renewal(ids).copy(plan); }

PlanPtr renew(const PlanPtr& plan) {
  RenewedIds ids;
  return renew(plan, ids);
}

}  // namespace sluice::sql
