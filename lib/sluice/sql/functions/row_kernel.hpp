// Makes a kernel of a function of one row. Nulls and constants are dealt with here, once.
#pragma once
#include <algorithm>
#include <optional>

#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {
namespace detail {

template <class T>
struct StoredAs {
  using Type = T;
};
template <>
struct StoredAs<std::string_view> {
  using Type = Text;
};
template <>
struct StoredAs<bool> {
  using Type = std::int8_t;
};

template <class T>
class Argument {
 public:
  explicit Argument(const Vector& vector)
      : values_(vector.values<typename StoredAs<T>::Type>()), mask_(vector.is_constant() ? 0 : ~std::size_t{0}) {}

  [[nodiscard]] T operator[](std::size_t row) const {
    const auto& value = values_[row & mask_];
    if constexpr (std::is_same_v<T, std::string_view>)
      return value.view();
    else
      return static_cast<T>(value);
  }

 private:
  const typename StoredAs<T>::Type* values_;
  std::size_t mask_;
};

template <class T>
void store(Vector& out, TextHeap& heap, std::size_t row, const T& value) {
  if constexpr (requires { value.has_value(); }) {
    if (value) return store(out, heap, row, *value);
    out.set_null(row);
    store(out, heap, row, typename T::value_type{});
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out.values<Text>()[row] = heap.add(value);
  } else {
    out.values<typename StoredAs<T>::Type>()[row] = value;
  }
}

}  // namespace detail

/// A flat result that is null wherever an argument is. Its values are zero if it has nulls, and else not initialised.
[[nodiscard]] NewVector strict_result(const Type& type, Arguments args, std::size_t rows);

/// `body` gets the arguments as In..., and is not called where one is null. These are physical types, bool or
/// std::string_view. It returns the result's physical type, bool, any string (which is copied), or a std::optional of
/// one of those. It may be mutable, to keep a buffer.
template <class... In, class Body>
[[nodiscard]] Kernel row_kernel(Type result, Body body) {
  return [result = std::move(result), body = std::move(body)](Arguments args, std::size_t rows) mutable -> VectorPtr {
    const NewVector out = strict_result(result, args, rows);
    TextHeap heap(*out);
    const std::uint8_t* const nulls = out->nulls;
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      [&](const auto... in) {
        for (std::size_t row = 0; row < rows; ++row)
          if (nulls == nullptr || nulls[row] == 0) detail::store(*out, heap, row, body(in[row]...));
      }(detail::Argument<In>(*args[I])...);
    }(std::index_sequence_for<In...>());
    return out;
  };
}

}  // namespace sluice::sql
