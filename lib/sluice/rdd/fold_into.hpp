// Applying a user's merging function.
#pragma once
#include <type_traits>
#include <utility>

namespace sluice::rdd {

template <class Total, class Made>
void set_total(Total& total, Made&& made) {
  using Bare = std::remove_cvref_t<Made>;
  constexpr bool kWider = std::is_integral_v<Bare> && sizeof(Bare) > sizeof(Total) && sizeof(Bare) > sizeof(int);
  static_assert(!std::is_integral_v<Total> || !(std::is_floating_point_v<Bare> || kWider),
                "Sluice: this merging function returns a wider number than its total can hold. Start from a zero of "
                "that type, such as 0.0 or std::int64_t{0}.");
  static_assert(std::is_convertible_v<Made, Total>, "Sluice: a merging function must return the type of its total.");
  total = static_cast<Total>(std::forward<Made>(made));
}

/// `f` is a Closure that either returns the new total, or takes the total by reference and changes it.
template <class F, class Total, class Value>
void fold_into(const F& f, Total& total, const Value& value) {
  if constexpr (F::template kAccepts<Total, const Value&>) {
    static_assert(!std::is_void_v<decltype(f(std::move(total), value))>,
                  "Sluice: a merging function must return the new total, or take the total as `T&` and change it.");
    set_total(total, f(std::move(total), value));
  } else if constexpr (!std::is_convertible_v<decltype(f(total, value)), Total> ||
                       std::is_same_v<decltype(f(total, value)), Total&>) {
    f(total, value);
  } else {
    set_total(total, f(total, value));
  }
}

}  // namespace sluice::rdd
