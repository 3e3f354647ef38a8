// Queries as they were written, with no name resolved. SQL text and DataFrames build these, and the analyzer reads
// them.
#pragma once
#include <optional>
#include <variant>

#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {
/// What the analyzer makes of a relation: its plan, and the names by which later queries may reach its columns.
struct Analyzed;
}  // namespace sluice::sql

namespace sluice::sql::syntax {

/// No parsed tree of relations and expressions is higher. Chains of AND, OR, WHEN and UNION count as one level.
inline constexpr unsigned kMostHeight = 1000;

/// The byte of the statement's text at which a node starts. A DataFrame's nodes have none.
using Offset = std::optional<std::size_t>;
/// The parts of `a.b.c`, without their quotes and in the case in which they were written.
using Name = std::vector<std::string>;
using Names = std::vector<std::string>;

struct Expression;
struct Relation;
using ExpressionPtr = std::shared_ptr<const Expression>;
using Expressions = std::vector<ExpressionPtr>;
using RelationPtr = std::shared_ptr<const Relation>;

struct SortOrder {
  ExpressionPtr expression;
  bool descending = false;
  bool nulls_first = true;  ///< the default is filled in already
};

struct FrameBound {
  enum class Kind : std::uint8_t { unbounded_preceding, preceding, current_row, following, unbounded_following };

  Kind kind = Kind::current_row;
  ExpressionPtr distance = {};  ///< of `preceding` and `following`
};

struct Frame {
  bool by_range = false;
  FrameBound start = {};
  FrameBound end = {};
};

/// The parser has replaced the names that a WINDOW clause defines.
struct WindowSpec {
  Expressions partition = {};
  std::vector<SortOrder> order = {};
  std::optional<Frame> frame = {};
};

/// The comments say what a node's `args` are, if it has any.
namespace expr {

/// The parser has folded a minus sign into a number, and read typed literals such as DATE '2020-01-01'.
struct Literal {
  Type type;
  Value value = {};
};

/// A column, a lambda's parameter or an alias, perhaps qualified, and perhaps followed by fields. A lone name that is
/// none of those may be a function without parentheses: current_date, current_timestamp, current_user, user,
/// session_user or grouping__id.
struct Column {
  Name name;
};

/// df["a"], which is `name` in `frame`. Where a self-join renewed the ids of one side, `frame` tells the sides apart.
struct BoundColumn {
  std::shared_ptr<const Analyzed> frame;
  Name name;
  /// Which of the frame's columns it is, as several may have that name.
  std::optional<std::size_t> position = {};
};

/// `*`, `t.*` or `a_struct.*`. count(*) is a call of "count" with a Star.
struct Star {
  Name qualifier = {};
  std::vector<Name> except = {};
  std::shared_ptr<const Analyzed> frame = {};  ///< of df["*"]
  /// Only the columns whose whole names match this regular expression, in any case.
  std::optional<std::string> pattern = {};
};

/// The arguments. `name` is in lower case. Operators and special syntax are calls too:
///   "and" and "or" (of two or more), "not", "=", "!=", "<=>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "div",
///   "-" of one argument, "positive", "&", "|", "^", "~", "<<", ">>", ">>>", and "concat" for ||;
///   "isnull", "isnotnull", "in" (a value, then the list), "between" (value, low, high);
///   "like" and "ilike" (text, pattern[, escape]), "rlike"; with ANY or ALL they are an "or" or an "and" of those;
///   "case" (conditions and results in turn, then any else); CASE x WHEN y has the conditions x = y;
///   "struct" for (a, b) and STRUCT(a AS x, b), whose arguments may be Aliases and Stars;
///   "extract" (the field as a string, source), "substring", "locate" (part, text), "overlay";
///   "trim", "ltrim" and "rtrim" (text), or (characters, text) as in Spark;
///   "timestampadd" and "timestampdiff" (the unit as a string, a, b).
/// NOT LIKE, NOT IN and the like are "not" of those, and IS TRUE and IS NOT DISTINCT FROM are "<=>".
struct Call {
  std::string name;
  bool distinct = false;
  ExpressionPtr filter = {};
  std::optional<bool> ignore_nulls = {};
  std::vector<SortOrder> within_group = {};
  std::optional<WindowSpec> over = {};
};

/// The value of `name => value`, as an argument of a call.
struct NamedArgument {
  std::string name;
};

/// The operand.
struct Cast {
  Type type;
  bool is_try = false;
};

/// The base and the key of `base[key]`, or of `base.key`, whose key is a string literal: an array's element counted
/// from 0, a map's value, a struct's field, or that field of each struct in an array.
struct Subscript {};

/// The operand. Only a generator can have several names.
struct Alias {
  Names names;
  /// A JSON object that describes the column. Without it, an alias of a column has that column's.
  std::optional<std::string> metadata = {};
};

/// A struct, and the value that the field at `path` is set to or added with. Without a value, the field is dropped.
struct UpdateField {
  Name path;
};

/// The body.
struct Lambda {
  Names parameters;
};

/// For `in`, the values on its left: (a, b) IN (...) has two.
struct Subquery {
  enum class Kind : std::uint8_t { scalar, exists, in };

  Kind kind;
  RelationPtr query;
};

/// The arguments, which are coerced to `parameters`. It resolves to make_call("udf", result, args, true, payload).
struct Udf {
  std::vector<Type> parameters;
  Type result;
  Value payload;
};

}  // namespace expr

using ExpressionNode =
    std::variant<expr::Literal, expr::Column, expr::BoundColumn, expr::Star, expr::Call, expr::NamedArgument,
                 expr::Cast, expr::Subscript, expr::Alias, expr::UpdateField, expr::Lambda, expr::Subquery, expr::Udf>;

struct Expression {
  ExpressionNode node;
  Expressions args = {};
  Offset offset = {};
  unsigned height = 1;

  /// Null if it is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

/// GROUP BY a, ROLLUP(b, c) has two. A plain key is one set of one key; ROLLUP and CUBE are spelt out as their sets, in
/// Spark's order. The query's sets are the cross product of its elements'. A key that was written twice is one pointer.
struct GroupingElement {
  std::vector<Expressions> sets;
};

struct GroupBy {
  /// None for GROUP BY (), and for a DataFrame's agg(). GROUP BY ALL has the one key Column{"ALL"}, as in Spark.
  std::vector<GroupingElement> elements = {};
  bool has_sets = false;  ///< ROLLUP, CUBE or GROUPING SETS was written, so grouping() may be called
  /// If it `has_sets`: all the keys in the order in which they were written, perhaps with repeats.
  Expressions keys = {};
};

/// The comments say what a node's `inputs` are, unless it has just one.
namespace rel {

/// No input. A CTE, a view, a table, or format.`path`.
struct Table {
  Name name;
};

/// No input. A DataFrame, which is not analyzed again.
struct Resolved {
  std::shared_ptr<const Analyzed> frame;
};

/// No input. What a SELECT without FROM reads.
struct OneRow {};

/// No input. Its columns are col1, col2 and so on. Rows may differ in length, which is for the analyzer to refuse.
struct Values {
  std::vector<Expressions> rows;
};

/// No input. range(10), or a generator. Under LATERAL, it is the right side of a lateral Join.
struct TableFunction {
  std::string name;  ///< in lower case
  Expressions args;
};

/// `AS name(columns)`. A subquery in FROM always has one, whose name is empty if none was written.
struct Alias {
  std::string name;
  Names columns = {};
};

/// One SELECT, whose input is its FROM under its WHERE. It aggregates if it has `group_by`, `having`, or an aggregate
/// call in `items`.
struct Select {
  Expressions items;
  std::optional<GroupBy> group_by = {};
  ExpressionPtr having = {};
  bool distinct = false;
  bool ordinals = true;  ///< an int literal that is a grouping key is a position in `items`
};

struct Filter {
  ExpressionPtr condition;
};

/// Left and right. A comma or a CROSS JOIN is an inner join with no condition.
struct Join {
  JoinType type = JoinType::inner;
  ExpressionPtr condition = {};
  Names using_columns = {};
  bool natural = false;
  bool lateral = false;
};

/// Two, or more for a union, which is as if they were combined from the left.
struct SetOperation {
  enum class Kind : std::uint8_t { unite, intersect, except };

  Kind kind = Kind::unite;
  bool all = false;
  bool by_name = false;
  bool allow_missing_columns = false;
};

/// ORDER BY, or SORT BY if it is not `global`. ORDER BY ALL has the one key Column{"ALL"}, as in Spark.
struct Sort {
  std::vector<SortOrder> keys;
  bool global = true;
  bool ordinals = true;
};

/// Either may be missing.
struct Limit {
  ExpressionPtr count = {};
  ExpressionPtr offset = {};
};

/// DISTRIBUTE BY is a hash. CLUSTER BY is that under a Sort that is not global.
struct Repartition {
  node::Repartition::Kind kind = node::Repartition::Kind::even;
  std::optional<std::uint32_t> partitions = {};
  std::vector<SortOrder> keys = {};
};

/// TABLESAMPLE (n ROWS) is a Limit instead.
struct Sample {
  double low = 0;
  double high = 0;
  bool with_replacement = false;
  std::optional<std::uint64_t> seed = {};
};

/// Above the Select in which it was written. A join hint's parameters are Columns that name relations below it; with
/// none, it is for its whole input.
struct Hint {
  std::string name;  ///< in lower case
  Expressions parameters = {};
};

struct CommonTable {
  std::string name;  ///< the parser has refused repeats
  Names columns;
  RelationPtr query;
  std::optional<std::uint32_t> most_levels = {};  ///< MAX RECURSION LEVEL
};

struct With {
  std::vector<CommonTable> tables;
  bool recursive = false;
};

struct LateralView {
  ExpressionPtr generator;  ///< a Call
  bool outer = false;
  std::string alias = {};
  Names columns = {};
};

struct Pivot {
  Expressions aggregates;  ///< each perhaps an Alias
  Expressions columns;
  /// Each perhaps an Alias. With several `columns`, each is a call of "struct".
  Expressions values;
  /// A DataFrame's. Without them, they are the input's columns that nothing above names.
  std::optional<Expressions> keys = {};
};

struct UnpivotGroup {
  Expressions columns;
  std::optional<std::string> alias = {};
};

struct Unpivot {
  /// If there are none, each column that is not among `ids` is one.
  std::vector<UnpivotGroup> groups;
  std::string name_column;
  Names value_columns;
  bool include_nulls = false;
  /// A DataFrame's. Without them, they are the input's columns that are in no group.
  std::optional<Expressions> ids = {};
};

/// Each replaces the input's columns of its name, or else is added.
struct WithColumns {
  Names names;
  Expressions values;
  bool must_exist = false;  ///< |> SET
};

/// Columns or BoundColumns.
struct Drop {
  Expressions columns;
  bool must_exist = false;  ///< |> DROP
  /// A name that several columns have is ambiguous. Otherwise they are all dropped.
  bool one_each = false;
};

/// A name in `from` that the input lacks is passed over. With no `from`, `to` names every column.
struct Rename {
  Names from;
  Names to;
};

/// Keeps one row of those that agree in `columns`, or in all columns if none is given.
struct DropDuplicates {
  Names columns = {};
  bool within_watermark = false;
};

}  // namespace rel

using RelationNode = std::variant<rel::Table, rel::Resolved, rel::OneRow, rel::Values, rel::TableFunction, rel::Alias,
                                  rel::Select, rel::Filter, rel::Join, rel::SetOperation, rel::Sort, rel::Limit,
                                  rel::Repartition, rel::Sample, rel::Hint, rel::With, rel::LateralView, rel::Pivot,
                                  rel::Unpivot, rel::WithColumns, rel::Drop, rel::Rename, rel::DropDuplicates>;

struct Relation {
  RelationNode node;
  std::vector<RelationPtr> inputs = {};
  Offset offset = {};
  unsigned height = 1;

  /// Null if it is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
};

// These work out the height, and throw SqlError past kMostHeight.
[[nodiscard]] ExpressionPtr make_expression(ExpressionNode node, Expressions args = {}, Offset offset = {});
[[nodiscard]] RelationPtr make_relation(RelationNode node, std::vector<RelationPtr> inputs = {}, Offset offset = {});

[[nodiscard]] ExpressionPtr call(std::string name, Expressions args, Offset offset = {});
[[nodiscard]] ExpressionPtr constant(Type type, Value value, Offset offset = {});
[[nodiscard]] ExpressionPtr text_constant(std::string text, Offset offset = {});

/// The sets of ROLLUP and of CUBE, each of whose `units` is one key or several.
[[nodiscard]] GroupingElement rollup(const std::vector<Expressions>& units);
[[nodiscard]] GroupingElement cube(const std::vector<Expressions>& units);
/// A DataFrame's aggregation, whose columns are the keys and then the aggregates. A key may have an alias.
[[nodiscard]] rel::Select aggregation(const Expressions& keys, const Expressions& aggregates,
                                      std::optional<GroupingElement> sets = {});
/// An alias means nothing inside another expression.
[[nodiscard]] ExpressionPtr without_alias(ExpressionPtr expression);

}  // namespace sluice::sql::syntax
