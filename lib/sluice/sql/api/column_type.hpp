// Which SQL type stands for a C++ type, and how its values get into a vector and out of one.
#pragma once
#include <chrono>
#include <map>

#include "sluice/serial/field_names.hpp"
#include "sluice/sql/columns/builder.hpp"

namespace sluice::sql {

/// Has type(), add(VectorBuilder&, value) and read(Vector, row), which is given no null.
template <class T>
struct ColumnType;

template <class T>
concept HasColumnType = requires { ColumnType<T>::type(); };

/// For a null that is read into anything but a std::optional.
[[noreturn]] void fail_null(std::string_view name);
[[noreturn]] void fail_unsigned(Int128 value);

template <class T>
[[nodiscard]] T read_value(const Vector& vector, std::size_t row, std::string_view name) {
  if (!vector.is_null(row)) [[likely]]
    return ColumnType<T>::read(vector, row);
  if constexpr (serial::kIsA<T, std::optional>)
    return std::nullopt;
  else
    fail_null(name);
}

template <class T>
[[nodiscard]] Field field_of(std::string name) {
  return {std::move(name), ColumnType<T>::type(), serial::kIsA<T, std::optional>};
}

template <class T>
[[nodiscard]] Value value_of(const T& value) {
  VectorBuilder builder(ColumnType<T>::type(), 1);
  ColumnType<T>::add(builder, value);
  return value_at(builder.peek(), 0);
}

/// An unsigned integer goes into the next wider type.
template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= 8)
struct ColumnType<T> {
  static constexpr bool kWidens = std::is_unsigned_v<T> && !std::is_same_v<T, bool>;
  static constexpr int kRank = std::countr_zero(sizeof(T)) + (kWidens ? 1 : 0);
  using Integers = std::tuple<std::int8_t, std::int16_t, std::int32_t, std::int64_t, Int128>;
  using Stored = std::conditional_t<std::is_floating_point_v<T>, T, std::tuple_element_t<kRank, Integers>>;

  static Type type() {
    if constexpr (std::is_same_v<T, bool>)
      return TypeId::boolean;
    else if constexpr (std::is_floating_point_v<T>)
      return sizeof(T) == 4 ? TypeId::float32 : TypeId::float64;
    else if constexpr (kRank == 4)
      return Type::decimal(20, 0);
    else
      return std::array{TypeId::int8, TypeId::int16, TypeId::int32, TypeId::int64}[kRank];
  }
  static void add(VectorBuilder& out, T value) { out.add(static_cast<Stored>(value)); }
  static T read(const Vector& vector, std::size_t row) {
    const Stored value = vector.at<Stored>(row);
    if (kWidens && static_cast<Stored>(static_cast<T>(value)) != value) fail_unsigned(static_cast<Int128>(value));
    return static_cast<T>(value);
  }
};

/// A view lasts as long as its batch, so it suits only a UDF's parameter.
template <class T>
  requires std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>
struct ColumnType<T> {
  static Type type() { return TypeId::string; }
  static void add(VectorBuilder& out, std::string_view text) { out.add_text(text); }
  static T read(const Vector& vector, std::size_t row) { return T(vector.at<Text>(row).view()); }
};

template <>
struct ColumnType<std::vector<std::byte>> {
  static Type type() { return TypeId::binary; }
  static void add(VectorBuilder& out, const std::vector<std::byte>& bytes) {
    out.add_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  static std::vector<std::byte> read(const Vector& vector, std::size_t row) {
    const auto bytes = std::as_bytes(std::span(vector.at<Text>(row).view()));
    return {bytes.begin(), bytes.end()};
  }
};

using Date = std::chrono::sys_days;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;
using LocalTimestamp = std::chrono::local_time<std::chrono::microseconds>;

namespace detail {
template <class T, TypeId kId, class Stored>
struct TimeColumn {
  static Type type() { return kId; }
  static void add(VectorBuilder& out, T time) { out.add(static_cast<Stored>(time.time_since_epoch().count())); }
  static T read(const Vector& vector, std::size_t row) { return T(typename T::duration(vector.at<Stored>(row))); }
};
}  // namespace detail

template <>
struct ColumnType<Date> : detail::TimeColumn<Date, TypeId::date, std::int32_t> {};
template <>
struct ColumnType<Timestamp> : detail::TimeColumn<Timestamp, TypeId::timestamp, std::int64_t> {};
template <>
struct ColumnType<LocalTimestamp> : detail::TimeColumn<LocalTimestamp, TypeId::timestamp_ntz, std::int64_t> {};

template <>
struct ColumnType<std::chrono::microseconds> {
  static Type type() { return TypeId::day_time; }
  static void add(VectorBuilder& out, std::chrono::microseconds span) { out.add<std::int64_t>(span.count()); }
  static std::chrono::microseconds read(const Vector& vector, std::size_t row) {
    return std::chrono::microseconds(vector.at<std::int64_t>(row));
  }
};

template <class T>
struct ColumnType<std::optional<T>> {
  static Type type() { return ColumnType<T>::type(); }
  static void add(VectorBuilder& out, const std::optional<T>& value) {
    value ? ColumnType<T>::add(out, *value) : out.add_null();
  }
  static std::optional<T> read(const Vector& vector, std::size_t row) { return ColumnType<T>::read(vector, row); }
};

[[noreturn]] void fail_array_size(std::size_t size, std::size_t wanted);

template <class T>
  requires serial::kIsA<T, std::vector> || serial::kIsArray<T>
struct ColumnType<T> {
  using Element = typename T::value_type;

  static Type type() { return Type::array(ColumnType<Element>::type(), serial::kIsA<Element, std::optional>); }
  static void add(VectorBuilder& out, const T& values) {
    for (const Element& value : values) ColumnType<Element>::add(out.child(), value);
    out.close_nested();
  }
  static T read(const Vector& vector, std::size_t row) {
    const ListEntry entry = vector.at<ListEntry>(row);
    T values{};
    if constexpr (!serial::kIsArray<T>) values.resize(entry.count);
    if (values.size() != entry.count) fail_array_size(entry.count, values.size());
    for (std::size_t i = 0; i < entry.count; ++i)
      values[i] = read_value<Element>(*vector.stored().children[0], entry.first + i, "an array");
    return values;
  }
};

template <class Key, class Mapped>
struct ColumnType<std::map<Key, Mapped>> {
  static Type type() {
    return Type::map(ColumnType<Key>::type(), ColumnType<Mapped>::type(), serial::kIsA<Mapped, std::optional>);
  }
  static void add(VectorBuilder& out, const std::map<Key, Mapped>& entries) {
    for (const auto& [key, value] : entries) {
      ColumnType<Key>::add(out.child(0), key);
      ColumnType<Mapped>::add(out.child(1), value);
    }
    out.close_nested();
  }
  static std::map<Key, Mapped> read(const Vector& vector, std::size_t row) {
    const ListEntry entry = vector.at<ListEntry>(row);
    const std::vector<VectorPtr>& children = vector.stored().children;
    std::map<Key, Mapped> entries;
    for (std::size_t at = entry.first; at < entry.first + entry.count; ++at)
      entries.emplace(ColumnType<Key>::read(*children[0], at), read_value<Mapped>(*children[1], at, "a map"));
    return entries;
  }
};

/// A tuple's or a pair's fields are named _1, _2 and so on.
template <serial::Product T>
struct ColumnType<T> {
  static Type type() {
    return each_field([]<std::size_t... I>() { return Type::structure({field_of<Member<I>>(name_of<I>())...}); });
  }
  static void add(VectorBuilder& out, const T& value) {
    each_field([&]<std::size_t... I>() {
      (ColumnType<Member<I>>::add(out.child(I), std::get<I>(serial::fields(value))), ...);
    });
    out.close_nested();
  }
  static T read(const Vector& vector, std::size_t row) {
    return read(vector.stored().children, vector.type.fields(), vector.place(row));
  }
  static T read(std::span<const VectorPtr> columns, std::span<const Field> fields, std::size_t row) {
    return each_field(
        [&]<std::size_t... I>() { return T{read_value<Member<I>>(*columns[I], row, fields[I].name)...}; });
  }

 private:
  using Members = std::remove_cvref_t<decltype(serial::fields(std::declval<T&>()))>;
  template <std::size_t I>
  using Member = std::remove_cvref_t<std::tuple_element_t<I, Members>>;

  template <class Visit>
  static auto each_field(Visit visit) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return visit.template operator()<I...>();
    }(std::make_index_sequence<std::tuple_size_v<Members>>());
  }
  template <std::size_t I>
  static std::string name_of() {
    if constexpr (std::is_aggregate_v<T>)
      return std::string(serial::field_name<T, I>());
    else
      return '_' + std::to_string(I + 1);
  }
};

}  // namespace sluice::sql
