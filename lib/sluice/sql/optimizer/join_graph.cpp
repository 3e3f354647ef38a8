#include "sluice/sql/optimizer/join_graph.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "sluice/sql/optimizer/infer_predicates.hpp"

namespace sluice::sql::optimizer {
namespace {

class GraphBuilder {
 public:
  JoinGraph build(const PlanPtr& plan) {
    add(plan, JoinHint::none);
    for (const Exprs& columns : equal_columns_) add_class(columns);
    return std::move(graph_);
  }

 private:
  RelationSet add(const PlanPtr& plan, JoinHint hint) {
    if (hint != JoinHint::none || room_ == 0 || !starts_join_graph(*plan)) return add_relation({plan, hint});
    if (const auto* join = plan->as<node::Join>()) return add_join(*join, plan->inputs);
    const RelationSet below = add(plan->inputs[0], hint);
    if (const auto* filter = plan->as<node::Filter>()) {
      add_terms(filter->condition, below);
    } else {
      for (const auto& [id, column] : definitions_of(plan->as<node::Project>()->columns))
        graph_.aliases.emplace(id, substitute(column, graph_.aliases));
    }
    return below;
  }

  RelationSet add_relation(JoinGraph::Relation relation) {
    for (const Attribute& column : relation.plan->output) graph_.owners[column.id] = graph_.relations.size();
    graph_.relations.push_back(std::move(relation));
    return only_relation(graph_.relations.size() - 1);
  }

  RelationSet add_join(node::Join join, std::vector<PlanPtr> inputs) {
    room_ -= 1;
    if (join.type == JoinType::right) {
      join.type = JoinType::left;
      std::swap(inputs[0], inputs[1]);
      std::swap(join.left_hint, join.right_hint);
    }
    const RelationSet left = add(inputs[0], join.left_hint);
    if (join.type == JoinType::inner) {
      const RelationSet both = left | add(inputs[1], join.right_hint);
      add_terms(join.condition, both);
      return both;
    }
    RelationSet needs = 0;
    if (join.condition) {
      join.condition = substitute(join.condition, graph_.aliases);
      needs = read_by(join.condition);
    }
    if (needs == 0) needs = first_of(left);
    if (join.type == JoinType::single || (join.condition && !cannot_fail(join.condition))) needs = with_guards(needs);
    if (join.type == JoinType::exists) graph_.owners[join.exists.id] = graph_.relations.size();
    const RelationSet right = add_relation({inputs[1], join.right_hint, join, needs});
    if (join.type == JoinType::semi || join.type == JoinType::anti) guards_.push_back(needs | right);
    return left | right;
  }

  void add_terms(const ExprPtr& condition, RelationSet below) {
    const Exprs exprs = substitute(conjuncts_of(condition), graph_.aliases);
    std::vector<JoinGraph::Term> terms;
    for (const ExprPtr& expr : exprs) {
      JoinGraph::Term& term = terms.emplace_back(JoinGraph::Term{expr, read_by(expr)});
      if (term.needs == 0) term.needs = first_of(below);
      if (!expr->is_call("=") && !expr->is_call("<=>")) continue;
      for (std::size_t side = 0; side < 2; ++side) {
        const RelationSet read = read_by(expr->args[side]);
        term.sides[side] = cannot_fail(expr->args[side]) ? read : with_guards(read);
      }
    }
    for (const JoinGraph::Term& term : terms) guards_.push_back(term.needs);
    for (JoinGraph::Term& term : terms) {
      const bool is_key = term.sides[0] != 0 && term.sides[1] != 0 && (term.sides[0] & term.sides[1]) == 0;
      if (is_key && is_column_equality(*term.expr) && std::popcount(term.needs) == 2) {
        equate(term.expr->args[0], term.expr->args[1]);
        continue;
      }
      if (!cannot_fail(term.expr)) term.needs = is_key ? term.sides[0] | term.sides[1] : with_guards(term.needs);
      if (!is_key) term.sides[0] = term.sides[1] = 0;
      graph_.terms.push_back(term);
    }
  }

  /// The first relation of a subtree is never the right side of an outer, semi or anti join.
  static RelationSet first_of(RelationSet set) {
    return only_relation(static_cast<std::size_t>(std::countr_zero(set)));
  }

  [[nodiscard]] RelationSet read_by(const ExprPtr& expr) const {
    RelationSet set = 0;
    for (const ColumnId id : columns_of(expr))
      if (const auto owner = graph_.owners.find(id); owner != graph_.owners.end())
        set |= only_relation(owner->second) | graph_.relations[owner->second].needs;
    return set;
  }

  /// With every relation that the predicates so far tie to these.
  [[nodiscard]] RelationSet with_guards(RelationSet set) const {
    for (RelationSet before = 0; before != set;) {
      before = set;
      for (const RelationSet guard : guards_)
        if ((guard & set) != 0) set |= guard;
    }
    return set;
  }

  void equate(const ExprPtr& a, const ExprPtr& b) {
    Exprs merged = {a, b};
    std::erase_if(equal_columns_, [&](const Exprs& columns) {
      if (!contains(columns, a) && !contains(columns, b)) return false;
      for (const ExprPtr& column : columns) add_once(merged, column);
      return true;
    });
    equal_columns_.push_back(std::move(merged));
  }

  void add_class(const Exprs& columns) {
    std::vector<JoinGraph::Member>& members = graph_.classes.emplace_back();
    for (const ExprPtr& column : columns) {
      const std::size_t relation = graph_.owners.at(column->id);
      const auto other = std::ranges::find(members, relation, &JoinGraph::Member::relation);
      if (other == members.end())
        members.push_back({relation, column});
      else
        graph_.terms.push_back({predicate("=", {other->column, column}), only_relation(relation)});
    }
  }

  JoinGraph graph_;
  std::vector<Exprs> equal_columns_;
  std::vector<RelationSet> guards_;
  /// The joins that can still be taken apart.
  int room_ = std::numeric_limits<RelationSet>::digits - 1;
};

}  // namespace

bool starts_join_graph(const Plan& plan) {
  if (const auto* join = plan.as<node::Join>()) return join->type != JoinType::full && is_deterministic_node(plan);
  if (const auto* project = plan.as<node::Project>())
    return std::ranges::all_of(project->columns, [](const NamedExpr& column) { return column.expr->is_column(); }) &&
           starts_join_graph(*plan.inputs[0]);
  return plan.as<node::Filter>() != nullptr && is_deterministic_node(plan) && starts_join_graph(*plan.inputs[0]);
}

JoinGraph join_graph_of(const PlanPtr& plan) { return GraphBuilder().build(plan); }

}  // namespace sluice::sql::optimizer
