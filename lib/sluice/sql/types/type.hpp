// Spark's data types.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sluice::sql {

/// The integers and floats are in order of widening.
enum class TypeId : std::uint8_t {
  null,
  boolean,
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  decimal,  ///< unscaled
  string,   ///< UTF-8, compared by bytes
  binary,
  date,           ///< days since 1970
  timestamp,      ///< microseconds since 1970 in UTC, shown in the session's time zone
  timestamp_ntz,  ///< microseconds since 1970 on a wall clock
  year_month,     ///< an interval of months
  day_time,       ///< an interval of microseconds
  interval,       ///< Spark's CalendarIntervalType
  array,
  map,
  structure,
};

/// How a type's values lie in a Vector. Booleans and nulls are int8; decimals of up to 18 digits are int64.
enum class Physical : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  float32,
  float64,
  text,
  interval,
  list,
  structure
};

enum class IntervalUnit : std::uint8_t { year, month, day, hour, minute, second };

inline constexpr int kMostDigits = 38;
inline constexpr int kMostShortDigits = 18;

struct Field;

/// Cheap to copy. Equality ignores whether nested fields are nullable.
class Type {
 public:
  /// A decimal is (10, 0), and an interval has all its units.
  Type(TypeId id = TypeId::null);

  [[nodiscard]] static Type decimal(int precision, int scale);
  [[nodiscard]] static Type interval(IntervalUnit first, IntervalUnit last);
  [[nodiscard]] static Type array(Type element, bool contains_null = true);
  [[nodiscard]] static Type map(Type key, Type value, bool value_contains_null = true);
  [[nodiscard]] static Type structure(std::vector<Field> fields);

  [[nodiscard]] TypeId id() const { return id_; }
  [[nodiscard]] Physical physical() const { return physical_; }
  [[nodiscard]] bool is(TypeId id) const { return id_ == id; }
  [[nodiscard]] bool is_integer() const { return id_ >= TypeId::int8 && id_ <= TypeId::int64; }
  [[nodiscard]] bool is_float() const { return id_ == TypeId::float32 || id_ == TypeId::float64; }
  [[nodiscard]] bool is_numeric() const { return id_ >= TypeId::int8 && id_ <= TypeId::decimal; }
  [[nodiscard]] bool is_timestamp() const { return id_ == TypeId::timestamp || id_ == TypeId::timestamp_ntz; }
  [[nodiscard]] bool is_ansi_interval() const { return id_ == TypeId::year_month || id_ == TypeId::day_time; }
  [[nodiscard]] bool is_nested() const { return id_ >= TypeId::array; }
  /// It holds no map and no calendar interval.
  [[nodiscard]] bool is_orderable() const;

  [[nodiscard]] int precision() const { return first_; }
  [[nodiscard]] int scale() const { return second_; }
  [[nodiscard]] IntervalUnit first_unit() const { return static_cast<IntervalUnit>(first_); }
  [[nodiscard]] IntervalUnit last_unit() const { return static_cast<IntervalUnit>(second_); }

  /// A struct's fields; an array's "element"; a map's "key" and "value".
  [[nodiscard]] std::span<const Field> fields() const;
  [[nodiscard]] const Type& child(std::size_t index = 0) const;

  /// As Spark's catalogString: "bigint", "decimal(10,2)", "array<struct<a:int>>", "interval day to second".
  [[nodiscard]] std::string name() const;
  /// As in Spark's errors: "BIGINT", "ARRAY<STRUCT<a: INT>>".
  [[nodiscard]] std::string sql() const;

  friend bool operator==(const Type& a, const Type& b);

 private:
  TypeId id_;
  Physical physical_;
  std::uint8_t first_ = 0;
  std::uint8_t second_ = 0;
  std::shared_ptr<const std::vector<Field>> fields_;
};

struct Field {
  std::string name;
  Type type;
  bool nullable = true;
};

using Schema = std::vector<Field>;

/// Equal but for the names of structs' fields.
[[nodiscard]] bool same_shape(const Type& a, const Type& b);
/// The bytes of one row in a Vector's data; none for a struct.
[[nodiscard]] std::size_t width_of(Physical physical);
/// Names are matched without regard to the case of ASCII letters.
[[nodiscard]] bool same_name(std::string_view a, std::string_view b);
[[nodiscard]] std::string lower_case(std::string_view name);
[[nodiscard]] std::string upper_case(std::string_view name);

}  // namespace sluice::sql
