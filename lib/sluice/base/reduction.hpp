// Combining arrays of numbers, element by element.
#pragma once
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace sluice {

enum class Reduce : std::uint8_t { sum, product, min, max };

template <class T>
concept Reducible = std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

/// What to do to which kind of number. Integers wrap around.
struct Reduction {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, floating };

  Reduce how = Reduce::sum;
  Kind kind = Kind::unsigned_integer;
  std::uint8_t width = 1;  ///< in bytes

  template <Reducible T>
  [[nodiscard]] static constexpr Reduction of(Reduce how) {
    return {how,
            std::is_floating_point_v<T> ? Kind::floating
            : std::is_signed_v<T>       ? Kind::signed_integer
                                        : Kind::unsigned_integer,
            sizeof(T)};
  }

  /// The arrays may not overlap.
  void apply(std::byte* totals, const std::byte* values, std::size_t bytes) const;

  friend bool operator==(const Reduction&, const Reduction&) = default;
};

}  // namespace sluice
