// Tells whether two expressions that were written apart mean the same.
#include <algorithm>
#include <array>

#include "sluice/base/overloaded.hpp"
#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/plan/renew.hpp"

namespace sluice::sql::analyzer {
namespace {

bool commutes(const Expr& call) {
  constexpr auto kNames = std::to_array<std::string_view>({"+", "*", "=", "<=>", "!=", "and", "or", "&", "|", "^"});
  return call.kind == Expr::Kind::call && std::ranges::contains(kNames, call.name);
}

/// Of a whole chain such as a + (b + c), if the operator is associative.
void add_operands(const Expr& call, Exprs& operands) {
  const bool associates = call.name != "=" && call.name != "<=>" && call.name != "!=";
  for (const ExprPtr& arg : call.args) {
    if (associates && arg->is_call(call.name) && arg->type == call.type)
      add_operands(*arg, operands);
    else
      operands.push_back(arg);
  }
}

bool mirrors(const Expr& a, const Expr& b) {
  return (a.is_call("<") && b.is_call(">")) || (a.is_call("<=") && b.is_call(">="));
}

/// But for their expressions and inputs. It may say no where it cannot tell.
bool same_settings(const Node& a, const Node& b) {
  if (a.index() != b.index()) return false;
  const auto same_order = [](const SortKey& x, const SortKey& y) {
    return x.descending == y.descending && x.nulls_first == y.nulls_first;
  };
  const auto same_kind = [](const Aggregation& x, const Aggregation& y) {
    return x.distinct == y.distinct && !x.filter == !y.filter;
  };
  return std::visit(
      Overloaded{
          [&](const node::Scan& x) {
            const auto& y = std::get<node::Scan>(b);
            return x.table == y.table && x.fields == y.fields;
          },
          [&](const node::Values& x) { return x.rows.size() == std::get<node::Values>(b).rows.size(); },
          [&](const node::Join& x) { return x.type == std::get<node::Join>(b).type; },
          [&](const node::Sort& x) { return std::ranges::equal(x.keys, std::get<node::Sort>(b).keys, same_order); },
          [&](const node::Limit& x) {
            const auto& y = std::get<node::Limit>(b);
            return x.count == y.count && x.offset == y.offset;
          },
          [&](const node::Aggregate& x) {
            return std::ranges::equal(x.aggregations, std::get<node::Aggregate>(b).aggregations, same_kind);
          },
          [](const node::Project&) { return true; }, [](const node::Filter&) { return true; },
          [](const node::Union&) { return true; }, [](const node::Reuse&) { return true; },
          [](const auto&) { return false; }},
      a);
}

Exprs exprs_of(const Node& node) {
  Exprs exprs;
  for_each_expr(node, [&exprs](const ExprPtr& expr) { exprs.push_back(expr); });
  return exprs;
}

class Comparison {
 public:
  bool same(const ExprPtr& a, const ExprPtr& b) {
    if (a == b) return true;
    if (a->kind != b->kind || (a->args.size() != b->args.size() && !commutes(*a))) return false;
    if (a->is_column()) return a->id == b->id || (twins_.contains(a->id) && twins_[a->id] == b->id);
    if (mirrors(*a, *b) || mirrors(*b, *a)) return same(a->args[0], b->args[1]) && same(a->args[1], b->args[0]);
    if (a->name != b->name || a->type != b->type || !identical(a->value, b->value)) return false;
    if (a->kind == Expr::Kind::call && !function_of(*a).deterministic) return false;
    if (a->kind == Expr::Kind::lambda)
      for (std::size_t i = 1; i < a->args.size(); ++i) twins_[a->args[i]->id] = b->args[i]->id;
    if (a->query && !same(*a->query, *b->query)) return false;
    if (!commutes(*a)) return same(a->args, b->args);
    Exprs operands;
    Exprs unmatched;
    add_operands(*a, operands);
    add_operands(*b, unmatched);
    if (operands.size() != unmatched.size()) return false;
    for (const ExprPtr& arg : operands) {
      const auto twin = std::ranges::find_if(unmatched, [&](const ExprPtr& other) { return same(arg, other); });
      if (twin == unmatched.end()) return false;
      unmatched.erase(twin);
    }
    return true;
  }

 private:
  bool same(const Exprs& a, const Exprs& b) {
    return std::ranges::equal(a, b, [this](const ExprPtr& x, const ExprPtr& y) { return same(x, y); });
  }

  bool same(const Plan& a, const Plan& b) {
    if (!same_settings(a.node, b.node) || a.output.size() != b.output.size() ||
        !std::ranges::equal(a.inputs, b.inputs, [this](const PlanPtr& x, const PlanPtr& y) { return same(*x, *y); }) ||
        !same(exprs_of(a.node), exprs_of(b.node)))
      return false;
    for (std::size_t i = 0; i < a.output.size(); ++i) twins_[a.output[i].id] = b.output[i].id;
    return true;
  }

  RenewedIds twins_;
};

}  // namespace

bool equivalent(const ExprPtr& a, const ExprPtr& b) { return a && b ? Comparison().same(a, b) : a == b; }

}  // namespace sluice::sql::analyzer
