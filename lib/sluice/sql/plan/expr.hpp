// Resolved expressions: every name is bound, every node has a type, and every coercion is a cast.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/sql/types/type.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {

/// One id is one column: no plan has two nodes that each make it, and no join has it on both sides.
using ColumnId = std::uint64_t;

struct Attribute {
  ColumnId id = 0;
  std::string name;
  Type type;
  bool nullable = true;
};

/// With an id that this process has not used yet.
[[nodiscard]] Attribute new_attribute(std::string name, Type type, bool nullable = true);

struct Expr;
struct Plan;
using ExprPtr = std::shared_ptr<const Expr>;
using PlanPtr = std::shared_ptr<const Plan>;
using Exprs = std::vector<ExprPtr>;

/// Operators are calls too, by these names: "cast" and "try_cast" (to the call's type), "and" and "or" (of two or
/// more), "not", "=", "<=>", "!=", "<", "<=", ">", ">=", "isnull", "isnotnull", "in" (a value, then the list), "case"
/// (conditions and results in turn, then the else), "coalesce", "+", "-", "*", "/", "%", "div", "negative", "like",
/// "named_struct", and "get_field" (a struct, with the field's position as the call's value).
struct Expr {
  enum class Kind : std::uint8_t {
    column,  ///< of the node's input, of an enclosing query, or a lambda's parameter
    literal,
    call,
    lambda,    ///< args are its body and then its parameters; it has the body's type
    subquery,  ///< named "scalar", "exists" or "in"; the last has an argument for each column of the query
  };

  Kind kind = Kind::literal;
  Type type = {};
  /// A column's may be stale below an outer join's rewrite; the input's Attribute has the last word.
  bool nullable = true;
  std::string name = {};
  Exprs args = {};
  ColumnId id = 0;
  /// A literal's. A call may keep here what its binding found out.
  Value value = {};
  PlanPtr query = {};

  [[nodiscard]] bool is_column() const { return kind == Kind::column; }
  [[nodiscard]] bool is_literal() const { return kind == Kind::literal; }
  [[nodiscard]] bool is_call(std::string_view function) const { return kind == Kind::call && name == function; }
};

[[nodiscard]] ExprPtr reference(const Attribute& attribute);
[[nodiscard]] Attribute attribute_of(const Expr& column);
[[nodiscard]] ExprPtr literal(Type type, Value value);
[[nodiscard]] ExprPtr boolean_literal(bool value);
[[nodiscard]] ExprPtr integer_literal(std::int64_t value, TypeId type = TypeId::int32);
[[nodiscard]] ExprPtr string_literal(std::string value);
/// Checks and coerces nothing, unlike bind_call(). It is nullable if an argument is, or if it `makes_nulls`.
[[nodiscard]] ExprPtr make_call(std::string name, Type type, Exprs args, bool makes_nulls = false, Value value = {});
[[nodiscard]] ExprPtr with_args(const ExprPtr& expr, Exprs args);

/// The terms of nested "and"s; none for a null pointer.
[[nodiscard]] Exprs conjuncts_of(const ExprPtr& condition);
/// A null pointer if there are none.
[[nodiscard]] ExprPtr conjunction(Exprs terms);

// None of these looks inside a subquery's plan.

/// Parents first.
void for_each_node(const ExprPtr& expr, FunctionRef<void(const ExprPtr&)> visit);
/// Children first. `change` returns its argument to leave a node alone, and unchanged trees keep their address.
[[nodiscard]] ExprPtr rewrite(const ExprPtr& expr, FunctionRef<ExprPtr(const ExprPtr&)> change);
/// Adds the columns that it reads and that `ids` lacks. Lambdas' own parameters are left out.
void add_columns_of(const ExprPtr& expr, std::vector<ColumnId>& ids);
/// Whether every column that it reads is among these.
[[nodiscard]] bool reads_only(const ExprPtr& expr, std::span<const Attribute> attributes);
[[nodiscard]] bool same_expr(const Expr& a, const Expr& b);
[[nodiscard]] std::size_t hash_expr(const Expr& expr);

}  // namespace sluice::sql
