// Random choices of rows. They depend on the seed and the partitioning, and on nothing else.
#pragma once
#include <cmath>

#include "sluice/rdd/ops/collect.hpp"

namespace sluice::rdd {

/// Each row draws a number from [0, 1), and is kept if that is in [low, high). So splits with one seed never overlap.
template <class T>
struct SampleOnce {
  using Row = T;
  double low, high;
  std::uint64_t seed;
  void operator()(Call& call, Sink<T> sink) const {
    Random random(seed, call.partition());
    Batcher<T> out(call, sink);
    read<T>(call, [&](std::span<const T> rows) {
      out.select(rows, [&](const T& /*row*/) {
        const double draw = random.uniform();
        return static_cast<bool>(static_cast<int>(low <= draw) & static_cast<int>(draw < high));
      });
    });
    out.flush();
  }
};

/// Lays a Poisson process over the rows, each a unit long, and gives a row once for each point that falls in it.
template <class T>
struct SampleRepeatedly {
  using Row = T;
  double rate;
  std::uint64_t seed;
  void operator()(Call& call, Sink<T> sink) const {
    Random random(seed, call.partition());
    const auto gap = [&] { return rate > 0 ? -std::log1p(-random.uniform()) / rate : HUGE_VAL; };
    Batcher<T> out(call, sink);
    std::uint64_t seen = 0;
    double point = gap();
    read<T>(call, [&](std::span<const T> rows) {
      while (point < static_cast<double>(seen + rows.size()))
        out.emplace(rows[static_cast<std::uint64_t>(std::exchange(point, point + gap())) - seen]);
      seen += rows.size();
    });
    out.flush();
  }
};

void check_fraction(double fraction, bool with_replacement);
/// From 0 to 1, with gaps in proportion to the weights.
[[nodiscard]] std::vector<double> split_points(const std::vector<double>& weights);

/// Gives the rows at the places in its slice, which ascend.
template <class T>
struct Pick {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    const auto places =
        serial::from_bytes<std::vector<std::uint64_t>>(call.task().slice(call.step().dataset, call.partition()));
    if (places.empty()) return;
    auto next = places.begin();
    std::uint64_t seen = 0;
    read<T>(call, [&](std::span<const T> rows) {
      for (; next != places.end() && *next < seen + rows.size(); ++next) sink.one(rows[*next - seen]);
      seen += rows.size();
    });
  }
};

/// Counts the rows, draws `count` of their places, and gives a step that runs `pick` on those.
[[nodiscard]] DatasetPtr draw_rows(const DatasetPtr& input, Recipe pick, bool with_replacement, std::uint64_t count,
                                   Random& random);

template <class T>
[[nodiscard]] std::vector<T> take_sample(const DatasetPtr& input, bool with_replacement, std::uint64_t count,
                                         std::uint64_t seed) {
  Random random(seed);
  auto rows = collect<T>(draw_rows(input, recipe<Pick<T>>(), with_replacement, count, random), "take_sample");
  for (std::size_t left = rows.size(); left > 1; --left)
    std::iter_swap(rows.begin() + static_cast<std::ptrdiff_t>(left - 1),
                   rows.begin() + static_cast<std::ptrdiff_t>(random.below(left)));
  return rows;
}

}  // namespace sluice::rdd
