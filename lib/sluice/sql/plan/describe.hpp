// Plans and expressions as `explain` shows them.
#pragma once
#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

/// "(price#3 > 1000)".
[[nodiscard]] std::string describe(const Expr& expr);
[[nodiscard]] std::string describe(const Exprs& exprs);
[[nodiscard]] std::string describe(std::span<const SortKey> keys);
[[nodiscard]] std::string describe(std::span<const NamedExpr> columns);
[[nodiscard]] std::string describe(std::span<const Attribute> attributes);
[[nodiscard]] std::string describe(const Aggregation& aggregation);
[[nodiscard]] std::string_view name_of(JoinType type);
/// One line, without the inputs.
[[nodiscard]] std::string describe_node(const Plan& plan);
/// A tree, drawn as Spark draws it.
[[nodiscard]] std::string describe(const Plan& plan);

struct TreeLine {
  unsigned depth;
  std::string text;
};

/// Each line comes before its children.
[[nodiscard]] std::string draw_tree(std::span<const TreeLine> lines);

}  // namespace sluice::sql
