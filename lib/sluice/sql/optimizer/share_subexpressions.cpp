// Computes once, in a projection below, what a projection or an aggregate would compute several times.
#include <algorithm>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

struct HashExpr {
  std::size_t operator()(const ExprPtr& expr) const { return hash_expr(*expr); }
};

struct SameExpr {
  bool operator()(const ExprPtr& a, const ExprPtr& b) const { return same_expr(*a, *b); }
};

/// Whether a call evaluates that argument for each of its rows, and lets its errors through.
bool always_evaluates(const Expr& call, std::size_t index) {
  if (call.name == "case" || call.name == "coalesce" || call.name == "and" || call.name == "or") return index == 0;
  const Function& function = function_of(call);
  return function.kind == Function::Kind::aggregate || (function.strict && !call.name.starts_with("try_"));
}

class Sharer {
 public:
  void count(const ExprPtr& expr, bool always) {
    if (expr->kind != Expr::Kind::call) return;
    if (function_of(*expr).kind == Function::Kind::scalar) {
      Uses& uses = uses_[expr];
      uses.count += 1;
      // The parts of a repeat are computed with it, and so not again.
      const bool known = uses.count > 1 && (uses.always || !always);
      uses.always |= always;
      if (known && uses.always) return;
    }
    for (std::size_t i = 0; i < expr->args.size(); ++i) count(expr->args[i], always && always_evaluates(*expr, i));
  }

  [[nodiscard]] bool has_repeats() const {
    return std::ranges::any_of(uses_, [](const auto& entry) { return is_shared(entry.first, entry.second); });
  }

  ExprPtr replace(const ExprPtr& expr) {
    if (expr->kind != Expr::Kind::call) return expr;
    if (const auto found = uses_.find(expr); found != uses_.end() && is_shared(expr, found->second)) {
      ExprPtr& column = found->second.column;
      if (!column) column = reference(shared_.emplace_back(named("common", expr)).attribute);
      return column;
    }
    Exprs args = expr->args;
    for (ExprPtr& arg : args) arg = replace(arg);
    return args == expr->args ? expr : with_args(expr, std::move(args));
  }

  [[nodiscard]] const std::vector<NamedExpr>& shared() const { return shared_; }

 private:
  struct Uses {
    std::size_t count = 0;
    bool always = false;  ///< some use is evaluated for every row, so computing it first raises no new error
    ExprPtr column;
  };

  static bool is_shared(const ExprPtr& expr, const Uses& uses) {
    return uses.count > 1 && uses.always && is_deterministic(expr) && !columns_of(expr).empty();
  }

  boost::unordered_flat_map<ExprPtr, Uses, HashExpr, SameExpr> uses_;
  std::vector<NamedExpr> shared_;
};

PlanPtr share(const PlanPtr& plan) {
  Sharer sharer;
  if (const auto* project = plan->as<node::Project>()) {
    for (const NamedExpr& column : project->columns) sharer.count(column.expr, true);
  } else if (const auto* aggregate = plan->as<node::Aggregate>()) {
    for (const NamedExpr& key : aggregate->keys) sharer.count(key.expr, true);
    for (const Aggregation& aggregation : aggregate->aggregations) {
      sharer.count(aggregation.call, !aggregation.filter);
      if (aggregation.filter) sharer.count(aggregation.filter, true);
    }
  }
  if (!sharer.has_repeats()) return plan;
  Node node = map_exprs(plan->node, [&](const ExprPtr& expr) { return sharer.replace(expr); });
  ColumnSet read;
  for_each_expr(node, [&read](const ExprPtr& expr) { add_columns(expr, read); });
  std::vector<NamedExpr> columns = sharer.shared();
  for (const Attribute& column : plan->inputs[0]->output)
    if (read.erase(column.id) > 0) columns.push_back(pass_on(column));
  return make_plan(std::move(node), {share(make_plan(node::Project{std::move(columns)}, plan->inputs))});
}

}  // namespace

PlanPtr share_subexpressions(const PlanPtr& plan) { return rewrite_plan(plan, &share); }

}  // namespace sluice::sql::optimizer
