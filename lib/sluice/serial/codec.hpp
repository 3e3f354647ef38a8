// Turns values into bytes and back. The bytes are only for other ranks of the same program.
#pragma once
#include <algorithm>
#include <new>
#include <span>

#include "sluice/base/short_text.hpp"
#include "sluice/serial/archive.hpp"
#include "sluice/serial/stream.hpp"
#include "sluice/serial/traits.hpp"

namespace sluice {

template <>
struct Codec<SharedBytes> {
  static void encode(serial::Writer& writer, const SharedBytes& value) {
    writer.write_size(value.size());
    writer.write(value.bytes().data(), value.size());
  }
  static void decode(serial::Reader& reader, SharedBytes& value) { value = reader.take_shared(reader.read_size()); }
};

}  // namespace sluice

namespace sluice::serial {

template <class T>
concept FlatArray = std::ranges::contiguous_range<T> && Flat<std::ranges::range_value_t<T>>;

template <class T>
inline constexpr bool kMayBePadded = !std::has_unique_object_representations_v<T> && !std::is_same_v<T, double> &&
                                     !std::is_same_v<T, float> && std::is_copy_constructible_v<T>;

[[nodiscard]] std::ptrdiff_t offset_in(const auto& whole, const auto& part) {
  return reinterpret_cast<const char*>(std::addressof(part)) - reinterpret_cast<const char*>(std::addressof(whole));
}

template <class T>
void copy_without_padding(const T& value, std::byte* out) {
#if __has_builtin(__builtin_clear_padding)
  if constexpr (sizeof(T) <= 4 * kKiB) {
    T copy = value;
    __builtin_clear_padding(&copy);
    std::memcpy(out, static_cast<const void*>(&copy), sizeof(T));
    return;
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    const auto copy = std::make_unique<T>(value);  // a task's stack may be a fiber's
    __builtin_clear_padding(copy.get());
    std::memcpy(out, static_cast<const void*>(copy.get()), sizeof(T));
    return;
  } else if constexpr (kIsA<T, std::pair> || kIsA<T, std::tuple>) {
    std::memset(out, 0, sizeof(T));
    const auto copy_part = [&](const auto& part) { copy_without_padding(part, out + offset_in(value, part)); };
    return std::apply([&](const auto&... part) { (copy_part(part), ...); }, value);
  }
#endif
  std::memcpy(out, static_cast<const void*>(std::addressof(value)), sizeof(T));
}

/// Zeroes what the optionals and variants in `value` leave unused, in a `copy` of its bytes.
template <class T>
void clear_vacancies(const T& value, std::byte* copy) {
  [[maybe_unused]] const auto place_of = [&value, copy](const auto& part) { return copy + offset_in(value, part); };
  [[maybe_unused]] const auto clear_part = [&](const auto& part) { clear_vacancies(part, place_of(part)); };
  if constexpr (!detail::has_vacancies<T>()) {
    return;
  } else if constexpr (kIsA<T, std::optional>) {
    if (value)
      clear_part(*value);
    else
      std::memset(copy, 0, sizeof value);
  } else if constexpr (kIsA<T, std::variant>) {
    constexpr std::size_t kRoom = []<class... Parts>(detail::List<Parts...>) {
      return std::max({sizeof(Parts)...});
    }(detail::parts<T>());
    std::visit(
        [&]<class Held>(const Held& held) {
          constexpr std::size_t kUsed = std::is_empty_v<Held> ? 0 : sizeof(Held);
          // One alternative's padding may be another's value, so clearing the variant's own has left it.
          if constexpr (kUsed > 0 && kMayBePadded<Held>) copy_without_padding(held, place_of(held));
          clear_part(held);
          std::memset(place_of(held) + kUsed, 0, kRoom - kUsed);
        },
        value);
  } else if constexpr (kIsArray<T>) {
    for (const auto& element : value) clear_part(element);
  } else {
    std::apply([&](const auto&... field) { (clear_part(field), ...); }, fields(value));
  }
}

/// Writes values that are nothing but their bytes. Bytes that belong to no value are written as zeros, so that equal
/// values give equal bytes and stray memory reaches no file.
template <class T>
void write_flat(Writer& writer, const T* values, std::size_t count) {
  if (count == 0) return;
  std::byte* out = writer.claim(count * sizeof(T));
  if constexpr (kMayBePadded<T>) {
    for (const T& value : std::span(values, count)) {
      copy_without_padding(value, out);
      clear_vacancies(value, std::exchange(out, out + sizeof(T)));
    }
    return;
  }
  std::memcpy(out, static_cast<const void*>(values), count * sizeof(T));
}

template <class T>
void encode(Writer& writer, const T& value) {
  if constexpr (Borrowed<T>) {
    static_assert(kNever<T>,
                  "Sluice: a value that holds a pointer, a string_view or a span cannot be shuffled, cached, collected "
                  "or sent to a task. Use a type that owns its data, such as std::string or std::vector.");
  } else if constexpr (HasCodec<T>) {
    Codec<T>::encode(writer, value);
  } else if constexpr (Flat<T>) {
    write_flat(writer, std::addressof(value), 1);
  } else if constexpr (kIsA<T, std::optional>) {
    encode(writer, value.has_value());
    if (value) encode(writer, *value);
  } else if constexpr (kIsA<T, std::variant>) {
    writer.write_size(value.index());
    std::visit([&writer](const auto& held) { encode(writer, held); }, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    writer.write_size(value.size());
    copy_text(reinterpret_cast<char*>(writer.claim(value.size())), value);
  } else if constexpr (Container<T> || kIsArray<T>) {
    writer.write_size(value.size());
    if constexpr (FlatArray<T>)
      write_flat(writer, value.data(), value.size());
    else
      for (const typename T::value_type& element : value) encode(writer, element);
  } else if constexpr (Product<T>) {
    std::apply([&writer](const auto&... field) { (encode(writer, field), ...); }, fields(value));
  } else {
    save_archived(writer, value);
  }
}

template <class T>
[[nodiscard]] T decode(Reader& reader);

/// Overwrites `value`, reusing the memory that it already owns.
template <class T>
void decode(Reader& reader, T& value) {
  if constexpr (Borrowed<T>) {
    // encode() has reported it.
  } else if constexpr (HasCodec<T>) {
    Codec<T>::decode(reader, value);
  } else if constexpr (Flat<T>) {
    // An empty member may share its byte with another.
    if constexpr (std::is_empty_v<T>)
      (void)reader.take(sizeof(T));
    else
      reader.read(std::addressof(value), sizeof(T));
  } else if constexpr (kIsA<T, std::optional>) {
    if (decode<bool>(reader))
      value.emplace(decode<typename T::value_type>(reader));
    else
      value.reset();
  } else if constexpr (kIsA<T, std::variant>) {
    [&]<std::size_t... I>(std::index_sequence<I...>, std::size_t held) {
      ((held == I ? void(value.template emplace<I>(decode<std::variant_alternative_t<I, T>>(reader))) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>{}, reader.read_size());
  } else if constexpr (std::is_same_v<T, std::string>) {
    const ByteSpan text = reader.take(reader.read_size());
    assign_text(value, {reinterpret_cast<const char*>(text.data()), text.size()});
  } else if constexpr (Container<T> && Associative<T>) {
    value.clear();
    for (std::size_t left = reader.read_size(); left > 0; --left)
      value.insert(value.end(), decode<typename T::value_type>(reader));
  } else if constexpr (Container<T> || kIsArray<T>) {
    using Element = typename T::value_type;
    const std::size_t size = reader.read_size();
    if constexpr (!std::is_default_constructible_v<Element> ||
                  !std::is_reference_v<std::ranges::range_reference_t<T>>) {
      value.clear();
      while (value.size() < size) value.push_back(decode<Element>(reader));
    } else {
      if constexpr (!kIsArray<T>) value.resize(size);
      if constexpr (FlatArray<T>)
        reader.read(value.data(), size * sizeof(Element));
      else
        for (Element& element : value) decode(reader, element);
    }
  } else if constexpr (Product<T>) {
    std::apply([&reader](auto&... field) { (decode(reader, field), ...); }, fields(value));
  } else {
    load_archived(reader, value);
  }
}

template <class T>
T decode(Reader& reader) {
  if constexpr (requires { Codec<T>::decode(reader); }) {
    return Codec<T>::decode(reader);
  } else if constexpr (Flat<T> && std::is_trivially_copyable_v<T>) {
    std::array<std::byte, sizeof(T)> bytes{};
    reader.read(bytes.data(), sizeof(T));
    return std::bit_cast<T>(bytes);
  } else if constexpr (kIsA<T, std::pair> && !Flat<T>) {
    // Braces evaluate in order. A map's pairs have a const key, so they cannot be decoded in place.
    return T{decode<std::remove_const_t<typename T::first_type>>(reader), decode<typename T::second_type>(reader)};
  } else if constexpr (Flat<T>) {
    alignas(T) std::array<std::byte, sizeof(T)> bytes{};
    reader.read(bytes.data(), sizeof(T));
    return *std::launder(reinterpret_cast<const T*>(bytes.data()));
  } else {
    T value{};
    decode(reader, value);
    return value;
  }
}

/// Flat rows are laid end to end, sizeof(T) apart, so that they can be read where they lie.
template <class T>
void encode_rows(Writer& writer, std::span<const T> rows) {
  if constexpr (Flat<T>)
    write_flat(writer, rows.data(), rows.size());
  else
    for (const T& row : rows) encode(writer, row);
}

template <class... Values>
[[nodiscard]] SharedBytes to_bytes(const Values&... values) {
  Writer writer;
  (encode(writer, values), ...);
  return writer.take();
}

template <class T>
[[nodiscard]] T from_bytes(const SharedBytes& bytes) {
  Reader reader(bytes);
  return decode<T>(reader);
}

}  // namespace sluice::serial
