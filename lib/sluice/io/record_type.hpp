// A C++ type described at run time, so that the code which converts to and from files compiles once.
#pragma once
#include <memory>
#include <string>
#include <vector>

#include "sluice/io/number.hpp"
#include "sluice/serial/field_names.hpp"

namespace sluice::io {

struct RecordType {
  enum class Kind : std::uint8_t { number, boolean, string, array, vector, optional, compound };
  struct Elements {
    const std::byte* first;
    std::size_t count;
  };

  Kind kind = Kind::number;
  std::size_t size = 0;
  Number number = Number::u8;
  std::size_t count = 0;  ///< of an array
  /// A compound's members, or the one element of an array, a vector or an optional.
  std::vector<RecordType> parts = {};
  /// Its members' names are made up, as for a tuple or a complex number.
  bool positional = false;
  // As a member.
  std::string name = {};
  std::size_t offset = 0;
  // Of a vector or an optional. Resizing returns the first element.
  std::byte* (*resize)(std::byte* container, std::size_t count) = nullptr;
  Elements (*elements)(const std::byte* container) = nullptr;

  [[nodiscard]] bool is_sequence() const { return kind == Kind::array || kind == Kind::vector; }
  [[nodiscard]] const RecordType& element() const { return parts.front(); }
};

template <class T>
[[nodiscard]] const RecordType& record_type();

namespace detail {

template <class T>
RecordType describe_container() {
  using Element = typename T::value_type;
  constexpr bool kOptional = serial::kIsA<T, std::optional>;
  static_assert(kOptional || !std::is_same_v<Element, bool>,
                "Sluice: use std::uint8_t in place of bool in a std::vector.");
  RecordType type{.kind = kOptional ? RecordType::Kind::optional : RecordType::Kind::vector,
                  .size = sizeof(T),
                  .parts = {record_type<Element>()}};
  type.resize = [](std::byte* address, std::size_t count) {
    T& container = *reinterpret_cast<T*>(address);
    if constexpr (kOptional) {
      container = count == 0 ? T() : T(std::in_place);
      return container ? reinterpret_cast<std::byte*>(&*container) : nullptr;
    } else {
      container.resize(count);
      return reinterpret_cast<std::byte*>(container.data());
    }
  };
  if constexpr (!kOptional) {
    type.elements = [](const std::byte* address) {
      const T& container = *reinterpret_cast<const T*>(address);
      return RecordType::Elements{reinterpret_cast<const std::byte*>(container.data()), container.size()};
    };
  }
  return type;
}

template <class T, std::size_t I>
RecordType describe_member(const T& sample) {
  const auto& member = std::get<I>(serial::fields(sample));
  RecordType type = record_type<std::remove_cvref_t<decltype(member)>>();
  type.offset = static_cast<std::size_t>(reinterpret_cast<const std::byte*>(&member) -
                                         reinterpret_cast<const std::byte*>(&sample));
  if constexpr (requires { T::stored_names; }) {
    static_assert(I < std::size(T::stored_names), "Sluice: stored_names needs a name for each member.");
    type.name = T::stored_names[I];
  } else if constexpr (std::is_aggregate_v<T>) {
    type.name = serial::field_name<T, I>();
  } else {
    type.name = 'f' + std::to_string(I);
  }
  return type;
}

template <class T>
RecordType describe() {
  using Kind = RecordType::Kind;
  if constexpr (std::is_same_v<T, bool>) {
    return {.kind = Kind::boolean, .size = sizeof(T)};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {.size = sizeof(T), .number = number_of<T>()};
  } else if constexpr (std::is_enum_v<T>) {
    return describe<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return {.kind = Kind::string, .size = sizeof(T)};
  } else if constexpr (serial::kIsA<T, std::complex>) {
    RecordType type{.kind = Kind::compound,
                    .size = sizeof(T),
                    .parts = std::vector(2, describe<typename T::value_type>()),
                    .positional = true};
    type.parts[0].name = 'r';
    type.parts[1].name = 'i';
    type.parts[1].offset = sizeof(T) / 2;
    return type;
  } else if constexpr (serial::kIsArray<T>) {
    return {.kind = Kind::array,
            .size = sizeof(T),
            .count = std::tuple_size_v<T>,
            .parts = {record_type<typename T::value_type>()}};
  } else if constexpr (serial::kIsA<T, std::vector> || serial::kIsA<T, std::optional>) {
    return describe_container<T>();
  } else {
    static_assert(serial::Product<T>,
                  "Sluice: an HDF5 value is a number, bool, enum, std::complex or std::string, or a std::array, "
                  "std::vector, std::optional, pair, tuple or plain struct of such.");
    const auto sample = std::make_unique<const T>();
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return RecordType{.kind = Kind::compound,
                        .size = sizeof(T),
                        .parts = {describe_member<T, I>(*sample)...},
                        .positional = !std::is_aggregate_v<T>};
    }(std::make_index_sequence<std::tuple_size_v<std::remove_cvref_t<decltype(serial::fields(*sample))>>>{});
  }
}

}  // namespace detail

/// A struct's members are stored under their own names, or under those of `static constexpr std::array stored_names`.
template <class T>
const RecordType& record_type() {
  static const RecordType type = detail::describe<T>();
  return type;
}

}  // namespace sluice::io
