// A tree of joins taken apart into its relations and the predicates between them.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"

namespace sluice::sql::optimizer {

/// A bit for each relation of a graph.
using RelationSet = std::uint64_t;

[[nodiscard]] constexpr bool covers(RelationSet set, RelationSet part) { return (part & ~set) == 0; }
[[nodiscard]] constexpr RelationSet only_relation(std::size_t index) { return RelationSet{1} << index; }

struct JoinGraph {
  struct Relation {
    PlanPtr plan;
    JoinHint hint = JoinHint::none;
    /// Unless this is an inner join, the relation can only be its right side, with all of `needs` on the left.
    node::Join join = {};
    RelationSet needs = 0;
  };

  /// What may fail needs more than the relations that it reads: also those that kept rows from it.
  struct Term {
    ExprPtr expr;
    RelationSet needs = 0;
    RelationSet sides[2] = {0, 0};  ///< what each side of an equality needs
  };

  /// Columns that inner joins make equal, each of another relation. Any two of them can be a join's key.
  struct Member {
    std::size_t relation;
    ExprPtr column;
  };

  std::vector<Relation> relations;
  std::vector<Term> terms;
  std::vector<std::vector<Member>> classes;
  /// The relation that has each column.
  boost::unordered_flat_map<ColumnId, std::size_t> owners;
  /// The columns that projections between the joins renamed.
  Substitution aliases;
};

/// Whether the plan is a join that can be moved, under any filters and renamings.
[[nodiscard]] bool starts_join_graph(const Plan& plan);
[[nodiscard]] JoinGraph join_graph_of(const PlanPtr& plan);

}  // namespace sluice::sql::optimizer
