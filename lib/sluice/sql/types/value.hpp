// One value, boxed: for literals, statistics and paths where speed does not matter.
#pragma once
#include <compare>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace sluice::sql {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

struct Interval {
  std::int32_t months;
  std::int32_t days;
  std::int64_t microseconds;

  friend auto operator<=>(const Interval&, const Interval&) = default;
};

/// It does not know its type. Whatever a Vector holds as an integer is an integer here, booleans and decimals too.
/// Nested values are lists: an array's elements, a struct's fields, or a map's keys and values in turn.
class Value {
 public:
  using List = std::vector<Value>;

  /// Null.
  Value() = default;
  [[nodiscard]] static Value of_integer(Int128 value) { return Value(Held(std::in_place_index<1>, value)); }
  [[nodiscard]] static Value of_real(double value) { return Value(Held(std::in_place_index<2>, value)); }
  [[nodiscard]] static Value of_text(std::string value) { return Value(Held(std::move(value))); }
  [[nodiscard]] static Value of_interval(Interval value) { return Value(Held(value)); }
  [[nodiscard]] static Value of_list(List values) { return Value(Held(std::move(values))); }

  [[nodiscard]] bool is_null() const { return held_.index() == 0; }
  [[nodiscard]] bool boolean() const { return wide() != 0; }
  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(wide()); }
  [[nodiscard]] Int128 wide() const { return std::get<1>(held_); }
  [[nodiscard]] double real() const { return std::get<2>(held_); }
  [[nodiscard]] const std::string& text() const { return std::get<3>(held_); }
  [[nodiscard]] Interval interval() const { return std::get<4>(held_); }
  [[nodiscard]] const List& list() const { return std::get<5>(held_); }

  using Held = std::variant<std::monostate, Int128, double, std::string, Interval, List>;
  explicit Value(Held held) : held_(std::move(held)) {}
  [[nodiscard]] const Held& held() const { return held_; }

 private:
  Held held_;
};

/// Of two values of one type, in Spark's order: null first, -0.0 equal to 0.0, and NaN last and equal to itself.
[[nodiscard]] int compare(const Value& a, const Value& b);
/// The same bits, so -0.0 is not 0.0.
[[nodiscard]] bool identical(const Value& a, const Value& b);

}  // namespace sluice::sql
