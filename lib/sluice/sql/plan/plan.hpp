// Resolved logical plans: what the analyzer makes, the optimizer rewrites and the planner runs.
#pragma once
#include <optional>
#include <variant>

#include "sluice/sql/plan/expr.hpp"

namespace sluice::sql {

class Table;
class Transform;

struct NamedExpr {
  Attribute attribute;  ///< keeps the id of a column that is only passed on
  ExprPtr expr;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = true;
};

struct Aggregation {
  Attribute attribute;
  ExprPtr call;  ///< of an aggregate function
  bool distinct = false;
  ExprPtr filter = {};
};

struct WindowFrame {
  enum class Bound : std::uint8_t { unbounded, current_row, offset };

  bool by_range = false;
  Bound start = Bound::unbounded;
  Bound end = Bound::unbounded;
  /// By rows: an int literal, negative for preceding rows. By range: the bound itself, as an expression of the current
  /// row with the one sort key's type, such as `key - 3`.
  ExprPtr start_offset = {};
  ExprPtr end_offset = {};
};

struct WindowCall {
  Attribute attribute;
  ExprPtr call;  ///< of a window function or an aggregate function
  WindowFrame frame = {};
  ExprPtr filter = {};
};

enum class JoinType : std::uint8_t {
  inner,
  left,
  right,
  full,
  semi,
  anti,
  exists,  ///< each left row once, and whether it has a match, which is never null
  single,  ///< as left, but a second match is the error SCALAR_SUBQUERY_TOO_MANY_ROWS
};

enum class JoinHint : std::uint8_t { none, broadcast, shuffle_hash, merge, nested_loop };

/// The comments say what a node's output is, where it is not its input's.
namespace node {

/// An attribute for each of `fields`, which are positions in the table's schema. No input.
struct Scan {
  std::shared_ptr<const Table> table;
  std::vector<std::size_t> fields;
  std::vector<Attribute> output;
};

/// Expressions of no input. One empty row is what a SELECT without FROM reads.
struct Values {
  std::vector<Attribute> output;
  std::vector<Exprs> rows;
};

/// Its columns.
struct Project {
  std::vector<NamedExpr> columns;
};

struct Filter {
  ExprPtr condition;
};

/// Keys, then aggregations. With no keys it has one row, even of no input.
struct Aggregate {
  /// What the query asked for, as a stream treats each differently. The optimizer does not keep it.
  enum class Purpose : std::uint8_t { grouping, deduplication, deduplication_within_watermark };

  std::vector<NamedExpr> keys;
  std::vector<Aggregation> aggregations;
  Purpose purpose = Purpose::grouping;
};

/// Each row once for each projection, for grouping sets and unpivot.
struct Expand {
  std::vector<Attribute> output;
  std::vector<Exprs> projections;
};

/// The left columns, then the right ones or `exists`. A semi or anti join has only the left ones.
struct Join {
  JoinType type = JoinType::inner;
  ExprPtr condition = {};  ///< none joins every pair
  JoinHint left_hint = JoinHint::none;
  JoinHint right_hint = JoinHint::none;
  Attribute exists = {};
  bool lateral = false;  ///< the right side reads columns of the left
};

struct Sort {
  std::vector<SortKey> keys;
  bool global = true;                       ///< otherwise within partitions
  std::optional<std::uint64_t> limit = {};  ///< only so many of the first rows; global only
};

/// Keeps the order of its input's rows, as Project and Filter do.
struct Limit {
  std::optional<std::uint64_t> count;
  std::uint64_t offset = 0;
  bool per_partition = false;
};

/// All rows of all inputs, whose columns match `output` by position and in type.
struct Union {
  std::vector<Attribute> output;
};

/// The input's columns, then the calls'.
struct Window {
  Exprs partition;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

/// The input's columns, then `made`: the fields of each element of `rows`, which is an array of structs, or the
/// elements themselves if it is `whole`. With `position`, their index is the first of `made`. A map is as its entries.
struct Generate {
  ExprPtr rows;
  std::vector<Attribute> made;
  bool whole = false;
  bool position = false;
  bool outer = false;  ///< a row with no elements is kept, with nulls
};

/// Keeps the rows whose draw is in [low, high). With replacement, each is expected high - low times.
struct Sample {
  double low = 0;
  double high = 0;
  bool with_replacement = false;
  std::uint64_t seed = 0;
};

struct Repartition {
  enum class Kind : std::uint8_t { even, hash, range, coalesce };

  Kind kind = Kind::even;
  std::optional<std::uint32_t> partitions = {};
  std::vector<SortKey> keys = {};
};

/// The rows of its input, by position. Of the nodes in a query with one `id`, whose inputs must give the same rows and
/// columns, only one computes them.
struct Reuse {
  std::uint64_t id = 0;
  std::vector<Attribute> output;
};

/// A recursive CTE: the first input's rows, then the second's again and again until it has none. Both match `output`.
struct Recursion {
  std::uint64_t id = 0;
  std::vector<Attribute> output;
  std::uint32_t most_levels = 100;
  std::optional<std::uint64_t> limit = {};  ///< it may stop once it has that many rows
};

/// The rows that the enclosing Recursion with that id made last. No input.
struct LastLevel {
  std::uint64_t id = 0;
  std::vector<Attribute> output;
};

/// What `transform` makes of all the columns of its inputs.
struct Custom {
  std::shared_ptr<const Transform> transform;
  std::vector<Attribute> output;
};

/// Says how late a stream's rows may come. It does nothing to a table's.
struct Watermark {
  ExprPtr time;            ///< a column
  std::int64_t delay = 0;  ///< in microseconds
};

}  // namespace node

using Node =
    std::variant<node::Scan, node::Values, node::Project, node::Filter, node::Aggregate, node::Expand, node::Join,
                 node::Sort, node::Limit, node::Union, node::Window, node::Generate, node::Sample, node::Repartition,
                 node::Reuse, node::Recursion, node::LastLevel, node::Custom, node::Watermark>;

struct Plan {
  Node node;
  std::vector<PlanPtr> inputs;
  std::vector<Attribute> output;

  /// Null if it is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

/// Works out the output.
[[nodiscard]] PlanPtr make_plan(Node node, std::vector<PlanPtr> inputs = {});
[[nodiscard]] NamedExpr pass_on(const Attribute& attribute);
/// Under a new attribute.
[[nodiscard]] NamedExpr named(std::string name, ExprPtr expr);

/// The node's own expressions, not its inputs'.
void for_each_expr(const Node& node, FunctionRef<void(const ExprPtr&)> visit);
/// The same node with each of its expressions replaced.
[[nodiscard]] Node map_exprs(Node node, FunctionRef<ExprPtr(const ExprPtr&)> change);

}  // namespace sluice::sql
