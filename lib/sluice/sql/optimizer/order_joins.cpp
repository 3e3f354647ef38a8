// Chooses the shape of each tree of joins by its cost: exhaustively for a few relations, after greedy steps for more.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "sluice/sql/optimizer/cardinality.hpp"
#include "sluice/sql/optimizer/join_graph.hpp"
#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

constexpr std::size_t kMostExhaustive = 10;
// The costs of a row that is built into a table and of one that probes it. A row that comes out costs 1.
constexpr double kBuildCost = 2;
constexpr double kProbeCost = 0.25;

struct Cost {
  /// Joins without any predicate are a last resort, as an estimate that is too low makes them ruinous.
  unsigned products = 0;
  double work = 0;

  friend auto operator<=>(const Cost&, const Cost&) = default;
};

struct Tree {
  RelationSet set = 0;
  RelationSet neighbours = 0;  ///< the relations that share a class with one of `set`
  double rows = 0;
  Cost cost = {};
  std::shared_ptr<const Tree> left = {};
  std::shared_ptr<const Tree> right = {};
};

using TreePtr = std::shared_ptr<const Tree>;

/// Two relations, and the classes that both have a column of.
struct Edge {
  struct Key {
    std::size_t equality_class;
    Exprs columns;
    KeyPair estimates;
  };

  std::size_t ends[2];
  std::vector<Key> keys = {};
  double share = 1;

  [[nodiscard]] RelationSet set() const { return only_relation(ends[0]) | only_relation(ends[1]); }
};

class JoinOrderer {
 public:
  JoinOrderer(JoinGraph graph, Cardinality& cardinality) : graph_(std::move(graph)), cardinality_(cardinality) {
    std::erase_if(graph_.terms, [this](const JoinGraph::Term& term) {
      if (!std::has_single_bit(term.needs)) return false;
      PlanPtr& plan = graph_.relations[index_of(term.needs)].plan;
      plan = filtered(plan, {term.expr});
      return true;
    });
    const ColumnLookup lookup = [this](ColumnId id) {
      return cardinality_.column(graph_.relations[graph_.owners.at(id)].plan, id);
    };
    for (const JoinGraph::Term& term : graph_.terms) shares_.push_back(selectivity({term.expr}, lookup));
    for (const JoinGraph::Relation& relation : graph_.relations) {
      const double rows = cardinality_.rows(relation.plan);
      const Exprs terms = conjuncts_of(relation.join.condition);
      const ColumnSet columns = ids_of(relation.plan->output);
      factors_.push_back(estimate_join(terms, columns, rows, lookup).growth(relation.join.type, rows));
      has_key_.push_back(
          std::ranges::any_of(terms, [&](const ExprPtr& term) { return as_join_key(term, columns).has_value(); }));
    }
    find_edges(lookup);
  }

  PlanPtr best_plan(const Attributes& output) {
    std::vector<TreePtr> trees;
    for (std::size_t i = 0; i < graph_.relations.size(); ++i) {
      Tree leaf{.set = only_relation(i), .rows = cardinality_.rows(graph_.relations[i].plan)};
      for (const Edge& edge : edges_)
        if ((edge.set() & leaf.set) != 0) leaf.neighbours |= edge.set();
      trees.push_back(std::make_shared<const Tree>(leaf));
    }
    while (trees.size() > kMostExhaustive) join_cheapest_pair(trees);
    return selected(plan_of(*best_tree(trees)), output, graph_.aliases);
  }

 private:
  static std::size_t index_of(RelationSet single) { return static_cast<std::size_t>(std::countr_zero(single)); }

  void find_edges(const ColumnLookup& lookup) {
    for (std::size_t index = 0; index < graph_.classes.size(); ++index) {
      for (const JoinGraph::Member& a : graph_.classes[index]) {
        for (const JoinGraph::Member& b : graph_.classes[index]) {
          if (a.relation >= b.relation) continue;
          const Edge fresh{{a.relation, b.relation}};
          auto edge = std::ranges::find(edges_, fresh.set(), &Edge::set);
          if (edge == edges_.end()) edge = edges_.insert(edge, fresh);
          edge->keys.push_back({index, {a.column, b.column}, {lookup(a.column->id), lookup(b.column->id)}});
        }
      }
    }
    for (Edge& edge : edges_) {
      std::vector<KeyPair> keys(edge.keys.size());
      std::ranges::transform(edge.keys, keys.begin(), &Edge::Key::estimates);
      edge.share = key_selectivity(keys);
    }
    // Composite keys come first, as their parts taken one by one seem far too selective. Then those of small tables.
    const auto rank = [](const Edge& edge) {
      const KeyPair& pair = edge.keys[0].estimates;
      return std::tuple(edge.keys.size(), pair.first.is_key() || pair.second.is_key(),
                        -std::min(pair.first.source_rows, pair.second.source_rows));
    };
    std::ranges::stable_sort(edges_, std::greater<>(), rank);
  }

  /// The same for every order. Of the edges of a class, only those of a spanning tree count.
  double rows_of(RelationSet set) {
    const auto [known, is_new] = rows_.try_emplace(set);
    if (!is_new) return known->second;
    double logarithm = 0;
    const std::size_t count = graph_.relations.size();
    for (std::size_t i = 0; i < count; ++i)
      if (covers(set, only_relation(i))) logarithm += std::log(factors_[i]);
    for (std::size_t i = 0; i < shares_.size(); ++i)
      if (covers(set, graph_.terms[i].needs)) logarithm += std::log(shares_[i]);
    std::vector<std::size_t> parents(graph_.classes.size() * count);
    std::iota(parents.begin(), parents.end(), 0);
    const auto root = [&](const Edge::Key& key, std::size_t relation) {
      std::size_t at = key.equality_class * count + relation;
      while (parents[at] != at) at = parents[at];
      return at;
    };
    std::vector<KeyPair> keys;
    for (const Edge& edge : edges_) {
      if (!covers(set, edge.set())) continue;
      keys.clear();
      for (const Edge::Key& key : edge.keys) {
        const std::size_t a = root(key, edge.ends[0]);
        const std::size_t b = root(key, edge.ends[1]);
        if (a != b) keys.push_back(key.estimates);
        parents[a] = b;
      }
      if (!keys.empty()) logarithm += std::log(keys.size() == edge.keys.size() ? edge.share : key_selectivity(keys));
    }
    return known->second = std::exp(std::clamp(logarithm, 0.0, 200.0));
  }

  /// The relation, if the tree is just one that is the right side of an outer, semi or anti join.
  [[nodiscard]] const JoinGraph::Relation* dependent(const Tree& tree) const {
    const JoinGraph::Relation& relation = graph_.relations[index_of(tree.set)];
    return !tree.left && relation.join.type != JoinType::inner ? &relation : nullptr;
  }

  static bool applies(const JoinGraph::Term& term, const Tree& a, const Tree& b) {
    return covers(a.set | b.set, term.needs) && !covers(a.set, term.needs) && !covers(b.set, term.needs);
  }

  static bool is_key(const JoinGraph::Term& term, const Tree& a, const Tree& b) {
    return term.sides[0] != 0 && ((covers(a.set, term.sides[0]) && covers(b.set, term.sides[1])) ||
                                  (covers(b.set, term.sides[0]) && covers(a.set, term.sides[1])));
  }

  /// Of the join alone. Nothing if it would change the result.
  std::optional<Cost> cost_of(const Tree& left, const Tree& right) {
    if (dependent(left) != nullptr) return {};
    bool keyed = (left.neighbours & right.set) != 0;
    bool connected = keyed;
    if (const JoinGraph::Relation* relation = dependent(right)) {
      if (!covers(left.set, relation->needs)) return {};
      keyed = has_key_[index_of(right.set)];
      connected = true;
    } else if (!keyed) {
      for (const JoinGraph::Term& term : graph_.terms) {
        connected |= applies(term, left, right);
        keyed |= is_key(term, left, right);
      }
    }
    const auto [fewer, more] = std::minmax(left.rows, right.rows);
    const double probes = keyed ? more : more * fewer;
    return Cost{connected ? 0U : 1U, rows_of(left.set | right.set) + kBuildCost * fewer + kProbeCost * probes};
  }

  static Cost total(const Tree& left, const Tree& right, Cost join) {
    return {left.cost.products + right.cost.products + join.products, left.cost.work + right.cost.work + join.work};
  }

  TreePtr combine(const TreePtr& left, const TreePtr& right, Cost cost) {
    const RelationSet set = left->set | right->set;
    return std::make_shared<const Tree>(
        Tree{set, left->neighbours | right->neighbours, rows_of(set), cost, left, right});
  }

  void join_cheapest_pair(std::vector<TreePtr>& trees) {
    std::optional<Cost> least;
    std::pair<std::size_t, std::size_t> best;
    for (std::size_t a = 0; a < trees.size(); ++a) {
      for (std::size_t b = 0; b < trees.size(); ++b) {
        if (a == b || (b < a && dependent(*trees[b]) == nullptr)) continue;
        const std::optional<Cost> cost = cost_of(*trees[a], *trees[b]);
        if (!cost || (least && *least <= *cost)) continue;
        least = cost;
        best = {a, b};
      }
    }
    TreePtr& left = trees[best.first];
    left = combine(left, trees[best.second], total(*left, *trees[best.second], least.value_or(Cost{})));
    trees.erase(trees.begin() + static_cast<std::ptrdiff_t>(best.second));
  }

  /// By dynamic programming over the subsets of the trees.
  TreePtr best_tree(const std::vector<TreePtr>& trees) {
    std::vector<TreePtr> best(std::size_t{1} << trees.size());
    for (std::size_t i = 0; i < trees.size(); ++i) best[std::size_t{1} << i] = trees[i];
    for (std::size_t all = 1; all < best.size(); ++all) {
      for (std::size_t part = (all - 1) & all; part != 0; part = (part - 1) & all) {
        const TreePtr& left = best[all ^ part];
        const TreePtr& right = best[part];
        if (!left || !right || (part < (all ^ part) && dependent(*right) == nullptr)) continue;
        if (best[all] && best[all]->cost <= total(*left, *right, {})) continue;
        const std::optional<Cost> join = cost_of(*left, *right);
        if (join && (!best[all] || total(*left, *right, *join) < best[all]->cost))
          best[all] = combine(left, right, total(*left, *right, *join));
      }
    }
    return best.back();
  }

  [[nodiscard]] Exprs class_keys(const Tree& left, const Tree& right) const {
    Exprs terms;
    std::vector<bool> done(graph_.classes.size());
    for (const Edge& edge : edges_) {
      if ((edge.set() & left.set) == 0 || (edge.set() & right.set) == 0) continue;
      const std::size_t on_left = covers(left.set, only_relation(edge.ends[0])) ? 0 : 1;
      for (const Edge::Key& key : edge.keys) {
        if (!done[key.equality_class])
          terms.push_back(predicate("=", {key.columns[on_left], key.columns[1 - on_left]}));
        done[key.equality_class] = true;
      }
    }
    return terms;
  }

  [[nodiscard]] PlanPtr plan_of(const Tree& tree) const {
    if (!tree.left) return graph_.relations[index_of(tree.set)].plan;
    const Tree& left = *tree.left;
    const Tree& right = *tree.right;
    const JoinGraph::Relation* const relation = dependent(right);
    node::Join join = relation != nullptr ? relation->join : node::Join{};
    Exprs terms = class_keys(left, right);
    Exprs after;
    for (const JoinGraph::Term& term : graph_.terms) {
      if (!applies(term, left, right)) continue;
      // As a key it would be evaluated before its guards have been joined.
      const bool too_early = term.sides[0] != 0 && !is_key(term, left, right) && !cannot_fail(term.expr);
      const bool waits = !after.empty() && !is_key(term, left, right);
      (relation != nullptr || too_early || waits ? after : terms).push_back(term.expr);
    }
    if (relation == nullptr) join.condition = conjunction(std::move(terms));
    join.left_hint = left.left ? JoinHint::none : graph_.relations[index_of(left.set)].hint;
    join.right_hint = right.left ? JoinHint::none : graph_.relations[index_of(right.set)].hint;
    return filtered(make_plan(std::move(join), {plan_of(left), plan_of(right)}), std::move(after));
  }

  JoinGraph graph_;
  Cardinality& cardinality_;
  std::vector<double> factors_;  ///< by which each relation multiplies the rows
  std::vector<bool> has_key_;    ///< for each relation, in its own join's condition
  std::vector<double> shares_;   ///< for each term
  std::vector<Edge> edges_;
  boost::unordered_flat_map<RelationSet, double> rows_;
};

PlanPtr order(const PlanPtr& plan, Cardinality& cardinality) {
  if (!starts_join_graph(*plan))
    return map_inputs(plan, [&](const PlanPtr& input) { return order(input, cardinality); });
  JoinGraph graph = join_graph_of(plan);
  for (JoinGraph::Relation& relation : graph.relations) relation.plan = order(relation.plan, cardinality);
  return JoinOrderer(std::move(graph), cardinality).best_plan(plan->output);
}

}  // namespace

PlanPtr order_joins(const PlanPtr& plan) {
  Cardinality cardinality;
  return order(plan, cardinality);
}

}  // namespace sluice::sql::optimizer
