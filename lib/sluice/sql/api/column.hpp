// Expressions of a DataFrame's columns, and the windows that they may be computed over.
#pragma once
#include <concepts>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sluice/sql/api/column_type.hpp"

namespace sluice::sql {

namespace syntax {
struct Expression;
struct SortOrder;
struct WindowSpec;
}  // namespace syntax

class Operand;
class Window;

/// A cheap handle. Its names are looked up when a DataFrame's method takes it.
class Column {
 public:
  using Syntax = std::shared_ptr<const syntax::Expression>;

  /// Where a Column is wanted, a string names one: "price", "orders.price", "`a.b`", "*" or "orders.*".
  Column(const std::string& name);
  Column(const char* name) : Column(std::string(name)) {}
  explicit Column(Syntax expression) : expression_(std::move(expression)) {}

  [[nodiscard]] Column alias(std::string name) const;
  /// For a generator of several columns.
  [[nodiscard]] Column alias(std::initializer_list<std::string> names) const;
  [[nodiscard]] Column cast(const Type& type) const;
  /// "decimal(10,2)".
  [[nodiscard]] Column cast(std::string_view type) const;
  [[nodiscard]] Column try_cast(std::string_view type) const;

  [[nodiscard]] Column is_null() const;
  [[nodiscard]] Column is_not_null() const;
  [[nodiscard]] Column is_nan() const;
  [[nodiscard]] Column eq_null_safe(const Operand& other) const;
  [[nodiscard]] Column isin(const std::vector<Operand>& values) const;
  [[nodiscard]] Column between(const Operand& low, const Operand& high) const;
  [[nodiscard]] Column like(const Operand& pattern) const;
  [[nodiscard]] Column ilike(const Operand& pattern) const;
  [[nodiscard]] Column rlike(const Operand& pattern) const;
  [[nodiscard]] Column contains(const Operand& part) const;
  [[nodiscard]] Column starts_with(const Operand& part) const;
  [[nodiscard]] Column ends_with(const Operand& part) const;
  [[nodiscard]] Column substr(const Operand& position, const Operand& length) const;
  /// An array's element, counted from 0, a map's value, or a struct's field.
  [[nodiscard]] Column operator[](const Operand& key) const;

  // These continue what when() began.
  [[nodiscard]] Column when(const Column& condition, const Operand& value) const;
  [[nodiscard]] Column otherwise(const Operand& value) const;

  // These are for a call of an aggregate or window function.
  [[nodiscard]] Column distinct() const;
  [[nodiscard]] Column filter(const Column& condition) const;
  [[nodiscard]] Column ignore_nulls() const;
  [[nodiscard]] Column over(const Window& window) const;

  // These make a key to sort by, which is good for nothing else.
  [[nodiscard]] Column asc() const { return ordered(false, true); }
  [[nodiscard]] Column asc_nulls_last() const { return ordered(false, false); }
  [[nodiscard]] Column desc() const { return ordered(true, false); }
  [[nodiscard]] Column desc_nulls_first() const { return ordered(true, true); }

  // One side may be a plain value, and there a string is a value.
  friend Column operator+(const Operand& a, const Operand& b) { return apply("+", a, b); }
  friend Column operator-(const Operand& a, const Operand& b) { return apply("-", a, b); }
  friend Column operator*(const Operand& a, const Operand& b) { return apply("*", a, b); }
  friend Column operator/(const Operand& a, const Operand& b) { return apply("/", a, b); }
  friend Column operator%(const Operand& a, const Operand& b) { return apply("%", a, b); }
  friend Column operator&(const Operand& a, const Operand& b) { return apply("&", a, b); }
  friend Column operator|(const Operand& a, const Operand& b) { return apply("|", a, b); }
  friend Column operator^(const Operand& a, const Operand& b) { return apply("^", a, b); }
  friend Column operator==(const Operand& a, const Operand& b) { return apply("=", a, b); }
  friend Column operator!=(const Operand& a, const Operand& b) { return apply("!=", a, b); }
  friend Column operator<(const Operand& a, const Operand& b) { return apply("<", a, b); }
  friend Column operator<=(const Operand& a, const Operand& b) { return apply("<=", a, b); }
  friend Column operator>(const Operand& a, const Operand& b) { return apply(">", a, b); }
  friend Column operator>=(const Operand& a, const Operand& b) { return apply(">=", a, b); }
  friend Column operator&&(const Operand& a, const Operand& b) { return connect("and", a, b); }
  friend Column operator||(const Operand& a, const Operand& b) { return connect("or", a, b); }
  [[nodiscard]] Column operator!() const;
  [[nodiscard]] Column operator-() const;
  [[nodiscard]] Column operator~() const;

  /// Throws SqlError if it is a key to sort by.
  [[nodiscard]] const Syntax& expression() const;
  [[nodiscard]] syntax::SortOrder sort_order() const;

 private:
  struct Order {
    bool descending;
    bool nulls_first;
  };

  [[nodiscard]] Column ordered(bool descending, bool nulls_first) const;
  [[nodiscard]] static Column apply(const char* function, const Operand& a, const Operand& b);
  [[nodiscard]] static Column connect(const char* function, const Operand& a, const Operand& b);

  Syntax expression_;
  std::optional<Order> order_;
};

using Columns = std::vector<Column>;

/// A Column, or a value of any type that a row may hold, or nullptr.
class Operand {
 public:
  Operand(Column column) : column_(std::move(column)) {}
  Operand(std::nullptr_t) : Operand(TypeId::null, Value()) {}
  Operand(const char* text) : Operand(std::string_view(text)) {}
  template <HasColumnType T>
  Operand(const T& value) : Operand(ColumnType<T>::type(), value_of(value)) {}
  Operand(Type type, Value value);

  [[nodiscard]] const Column& column() const { return column_; }

 private:
  Column column_;
};

/// Without a frame it is the whole partition or, if it has an order, the rows up to the current one's last peer.
class Window {
 public:
  static constexpr std::int64_t kUnboundedPreceding = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kCurrentRow = 0;
  static constexpr std::int64_t kUnboundedFollowing = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] Window partition_by(Columns keys) const;
  [[nodiscard]] Window order_by(Columns keys) const;
  /// A negative bound precedes the current row.
  [[nodiscard]] Window rows_between(std::int64_t start, std::int64_t end) const;
  [[nodiscard]] Window range_between(std::int64_t start, std::int64_t end) const;

  [[nodiscard]] syntax::WindowSpec spec() const;

 private:
  struct Frame {
    bool by_range;
    std::int64_t start;
    std::int64_t end;
  };

  Columns partition_;
  Columns order_;
  std::optional<Frame> frame_;
};

[[nodiscard]] inline Column col(const std::string& name) { return {name}; }
[[nodiscard]] inline Column lit(const Operand& value) { return value.column(); }
/// SQL text, as "price * 2 AS twice". A TIMESTAMP literal in it is read in `time_zone`.
[[nodiscard]] Column expr(std::string_view text, const std::string& time_zone = "UTC");
/// Any function of SQL's, by its name.
[[nodiscard]] Column call_function(std::string_view name, const Columns& args);
[[nodiscard]] Column when(const Column& condition, const Operand& value);
/// An argument of transform, filter and the like. In `body`, col() reaches the parameters.
[[nodiscard]] Column lambda(std::vector<std::string> parameters, const Column& body);

[[nodiscard]] std::vector<Column::Syntax> expressions_of(const Columns& columns);
[[nodiscard]] std::vector<syntax::SortOrder> sort_orders_of(const Columns& columns);

}  // namespace sluice::sql
