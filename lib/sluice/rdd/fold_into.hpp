// Applying a user's merging function.
#pragma once
#include <type_traits>
#include <utility>

namespace sluice::rdd {

/// `f` is a Closure that either returns the new total, or takes the total by reference and changes it.
template <class F, class Total, class Value>
void fold_into(const F& f, Total& total, const Value& value) {
  if constexpr (F::template kAccepts<Total, const Value&>) {
    static_assert(!std::is_void_v<decltype(f(std::move(total), value))>,
                  "Sluice: a merging function must return the new total, or take the total as `T&` and change it.");
    total = static_cast<Total>(f(std::move(total), value));
  } else if constexpr (std::is_void_v<decltype(f(total, value))> || std::is_same_v<decltype(f(total, value)), Total&>) {
    f(total, value);
  } else {
    total = static_cast<Total>(f(total, value));
  }
}

}  // namespace sluice::rdd
