// A user's function together with the arguments that travel with it.
#pragma once
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "sluice/serial/codec.hpp"

namespace sluice {

/// Holds `f` and its extra arguments; calling it calls f(given..., extra...). Made by sluice::with().
template <class F, class... Extra>
class Closure {
 public:
  explicit Closure(F f, Extra... extra) : f_(std::move(f)), extra_(std::move(extra)...) {}

  /// The call made for each record. Tasks share one copy of `f`, so it may not change its captures.
  template <class... Given>
  decltype(auto) operator()(Given&&... given) const {
    if constexpr (std::is_invocable_v<const F&, Given..., const Extra&...>) {
      return call(f_, std::forward<Given>(given)...);
    } else {
      static_assert(!std::is_invocable_v<F&, Given..., const Extra&...>,
                    "Sluice: a lambda that runs for each record may not be mutable, as every task would start from "
                    "the same state. Use sluice::this_task().random() for random numbers, and map_partitions for "
                    "other state.");
      return call_copy(std::forward<Given>(given)...);
    }
  }

  /// The call made once for a partition, on a copy of `f`, which may be mutable.
  template <class... Given>
  auto call_copy(Given&&... given) const {
    F copy = f_;
    return call(copy, std::forward<Given>(given)...);
  }

  template <class... Given>
  static constexpr bool kAccepts = std::is_invocable_v<F&, Given..., const Extra&...>;

 private:
  friend struct Codec<Closure>;

  template <class Function, class... Given>
  decltype(auto) call(Function& f, Given&&... given) const {
    if constexpr (sizeof...(Extra) == 0) {
      return f(std::forward<Given>(given)...);
    } else {
      return std::apply(
          [&](const Extra&... extra) -> decltype(auto) { return f(std::forward<Given>(given)..., extra...); }, extra_);
    }
  }

  F f_;
  [[no_unique_address]] std::tuple<Extra...> extra_;
};

template <class F, class... Extra>
struct Codec<Closure<F, Extra...>> {
  static void encode(serial::Writer& writer, const Closure<F, Extra...>& closure) {
    if constexpr (!std::is_empty_v<F>) serial::write_flat(writer, std::addressof(closure.f_), 1);
    std::apply([&](const Extra&... extra) { (serial::encode(writer, extra), ...); }, closure.extra_);
  }

  static Closure<F, Extra...> decode(serial::Reader& reader) {
    // with() has proved that F is only its bytes. GCC's bit_cast stops believing that once it has looked at a lambda's
    // assignment, as it does for a member of a tuple.
    alignas(F) std::array<std::byte, sizeof(F)> captures{};
    if constexpr (!std::is_empty_v<F>) reader.read(captures.data(), sizeof(F));
    return Closure<F, Extra...>{*std::launder(reinterpret_cast<const F*>(captures.data())),
                                serial::decode<Extra>(reader)...};
  }
};

/// Its captures can travel as bytes, because they hold no address.
template <class F>
concept Shippable = std::is_class_v<F> && serial::AddressFree<F>;

/// Packs `f` with values that it cannot capture, such as strings and containers. They are sent once to each rank,
/// and reach `f` as further const parameters. Operations that take one function do this for their trailing arguments.
template <class F, class... Extra>
[[nodiscard]] auto with(F f, const Extra&... extra) {
  if constexpr (serial::kIsA<F, Closure> && sizeof...(Extra) == 0) {
    return f;
  } else {
    static_assert(Shippable<F>,
                  "Sluice: this function runs in other processes, so it must be a lambda or function object that "
                  "captures only plain values, by copy: no reference, pointer, `this`, string or container. Pass such "
                  "values after the lambda, or use a Broadcast. To add to a total, use an Accumulator. Wrap a plain "
                  "function or a member pointer in a lambda.");
    // A string literal is sent as a string.
    return Closure<F, std::conditional_t<std::is_convertible_v<const Extra&, const char*>, std::string, Extra>...>(
        std::move(f), extra...);
  }
}

/// What with() makes.
template <class F, class... Extra>
using Packed = decltype(with(std::declval<F>(), std::declval<const Extra&>()...));

}  // namespace sluice
