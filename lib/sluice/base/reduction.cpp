#include "sluice/base/reduction.hpp"

#include <algorithm>

namespace sluice {
namespace {

template <class T, class Combine>
void combine(std::byte* __restrict totals, const std::byte* __restrict values, std::size_t bytes, Combine f) {
  T* const out = reinterpret_cast<T*>(totals);
  const T* const in = reinterpret_cast<const T*>(values);
  for (std::size_t i = 0; i < bytes / sizeof(T); ++i) out[i] = static_cast<T>(f(out[i], in[i]));
}

template <class T>
void apply_to(Reduce how, std::byte* totals, const std::byte* values, std::size_t bytes) {
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  switch (how) {
    case Reduce::sum:
      return combine<T>(totals, values, bytes, [](T a, T b) { return static_cast<Wide>(a) + static_cast<Wide>(b); });
    case Reduce::product:
      return combine<T>(totals, values, bytes, [](T a, T b) { return static_cast<Wide>(a) * static_cast<Wide>(b); });
    case Reduce::min:
      return combine<T>(totals, values, bytes, [](T a, T b) { return std::min(a, b); });
    case Reduce::max:
      return combine<T>(totals, values, bytes, [](T a, T b) { return std::max(a, b); });
  }
}

template <class... Types>
void apply_by_width(const Reduction& reduction, std::byte* totals, const std::byte* values, std::size_t bytes) {
  ((sizeof(Types) == reduction.width ? apply_to<Types>(reduction.how, totals, values, bytes) : void()), ...);
}

}  // namespace

void Reduction::apply(std::byte* totals, const std::byte* values, std::size_t bytes) const {
  switch (kind) {
    case Kind::floating:
      return apply_by_width<float, double>(*this, totals, values, bytes);
    case Kind::signed_integer:
      return apply_by_width<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(*this, totals, values, bytes);
    case Kind::unsigned_integer:
      return apply_by_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(*this, totals, values, bytes);
  }
}

}  // namespace sluice
