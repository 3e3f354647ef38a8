// How much heap memory stands behind a value.
#pragma once
#include <span>

#include "sluice/serial/codec.hpp"

namespace sluice::serial {

/// What the allocator adds to each allocation.
inline constexpr std::size_t kAllocationOverhead = 16;

/// An estimate that never copies. Classes that Sluice cannot look into count as nothing.
template <class T>
[[nodiscard]] std::size_t heap_bytes(const T& value) {
  if constexpr (Flat<T> || View<T> || HasCodec<T>) {
    return 0;
  } else if constexpr (kIsA<T, std::basic_string>) {
    const std::size_t bytes = value.capacity() * sizeof(typename T::value_type);
    return bytes < sizeof(T) - sizeof(void*) ? 0 : bytes + kAllocationOverhead;  // a short string lies in the object
  } else if constexpr (kIsA<T, std::optional>) {
    return value ? heap_bytes(*value) : 0;
  } else if constexpr (kIsA<T, std::variant>) {
    return std::visit([](const auto& held) { return heap_bytes(held); }, value);
  } else if constexpr (Container<T> || kIsArray<T>) {
    using Element = typename T::value_type;
    std::size_t bytes = 0;
    if constexpr (requires { value.capacity(); })
      bytes = value.capacity() == 0 ? 0 : value.capacity() * sizeof(Element) + kAllocationOverhead;
    else if constexpr (!kIsArray<T>)
      bytes = value.size() * (sizeof(Element) + 3 * sizeof(void*) + kAllocationOverhead);
    if constexpr (!Flat<Element>)
      for (const Element& element : value) bytes += heap_bytes(element);
    return bytes;
  } else if constexpr (Product<T>) {
    return std::apply([](const auto&... field) { return (heap_bytes(field) + ... + std::size_t{0}); }, fields(value));
  } else {
    return 0;
  }
}

/// The heap behind rows that will be kept. Rows that hold opaque classes are measured by encoding them.
template <class T>
[[nodiscard]] std::size_t heap_bytes_of_rows(std::span<const T> rows) {
  std::size_t bytes = 0;
  if constexpr (Opaque<T>) {
    Writer writer;
    for (const T& row : rows) {
      encode(writer, row);
      if (writer.size() < kMiB) continue;
      bytes += writer.size();
      writer.clear();
    }
    bytes += writer.size() + rows.size() * kAllocationOverhead;
  } else if constexpr (!Flat<T>) {
    for (const T& row : rows) bytes += heap_bytes(row);
  }
  return bytes;
}

}  // namespace sluice::serial
