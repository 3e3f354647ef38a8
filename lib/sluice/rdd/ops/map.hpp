// Steps that look at one row at a time.
#pragma once
#include <ranges>

#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

template <class T, class U, class F>
struct Map {
  using Row = U;
  F f;
  void operator()(Call& call, Sink<U> sink) const {
    Batcher<U> out(call, sink);
    read<T>(call, [&](std::span<const T> rows) {
      out.generate(rows.size(), [this, rows](std::size_t i) -> U { return f(rows[i]); });
    });
    out.flush();
  }
};

template <class T, class F>
struct Filter {
  using Row = T;
  F keep;
  void operator()(Call& call, Sink<T> sink) const {
    Batcher<T> out(call, sink);
    read<T>(call, [&](std::span<const T> rows) { out.select(rows, keep); });
    out.flush();
  }
};

/// `f` takes a row and an Emit<U>.
template <class T, class U, class F>
struct FlatMap {
  using Row = U;
  F f;
  void operator()(Call& call, Sink<U> sink) const {
    Batcher<U> out(call, sink);
    const Emit<U> emit(out);
    read<T>(call, [&](std::span<const T> rows) {
      for (const T& row : rows) f(row, Emit<U>(emit));
    });
    out.flush();
  }
};

/// A Closure that passes its arguments, and then the closure `inner`, to `adapter`.
template <class Adapter, class Inner>
[[nodiscard]] Closure<Adapter, Inner> adapt(Adapter adapter, Inner inner) {
  return Closure<Adapter, Inner>(adapter, std::move(inner));
}

/// Calls emit(element) for each element of a range, moving them out of one that is a temporary container.
template <class Range, class EmitOne>
void emit_each(Range&& range, EmitOne emit) {
  constexpr bool kOwned = !std::is_reference_v<Range> && serial::Container<std::remove_cvref_t<Range>>;
  for (auto&& element : range) {
    if constexpr (kOwned)
      emit(std::move(element));
    else
      emit(element);
  }
}

}  // namespace sluice::rdd
