// Which part of a row is its key.
#pragma once
#include <type_traits>

namespace sluice::rdd {

struct ByFirst {
  static constexpr bool kWholeRow = false;
  template <class Row>
  const auto& operator()(const Row& row) const {
    return row.first;
  }
};

struct ByRow {
  static constexpr bool kWholeRow = true;
  template <class Row>
  const Row& operator()(const Row& row) const {
    return row;
  }
};

/// The row type that a function makes.
template <class F, class... Args>
using Result = std::remove_cvref_t<decltype(std::declval<const F&>()(std::declval<const Args&>()...))>;

}  // namespace sluice::rdd
