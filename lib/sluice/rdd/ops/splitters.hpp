// Cutting rows into ranges of about equal size, by a sample of their keys.
#pragma once
#include <algorithm>
#include <vector>

#include "sluice/base/random.hpp"
#include "sluice/rdd/keying.hpp"
#include "sluice/serial/footprint.hpp"
#include "sluice/serial/key_order.hpp"

namespace sluice {
enum class Order : std::uint8_t { ascending, descending };
}

namespace sluice::rdd {

/// A key that can outlive its row: std::tie(...) becomes a tuple of values, and a string_view a string.
template <class K>
struct Owning {
  using Type = std::conditional_t<std::is_same_v<K, std::string_view>, std::string, K>;
};
template <class K>
using OwnedKey = typename Owning<std::remove_cvref_t<K>>::Type;
template <class... Parts>
struct Owning<std::tuple<Parts...>> {
  using Type = std::tuple<OwnedKey<Parts>...>;
};
template <class First, class Second>
struct Owning<std::pair<First, Second>> {
  using Type = std::pair<OwnedKey<First>, OwnedKey<Second>>;
};

template <class K>
[[nodiscard]] int compare_in(Order order, const K& a, const K& b) {
  return order == Order::ascending ? serial::compare_keys(a, b) : serial::compare_keys(b, a);
}

/// Turns a key's digit into one that ascends in `order`.
[[nodiscard]] constexpr std::uint64_t digit_mask(Order order) {
  return order == Order::ascending ? 0 : ~std::uint64_t{0};
}

/// A row's key, and its place in the input. Places settle ties, so a run of equal keys can be cut like any other.
template <class K>
using Marker = std::pair<OwnedKey<K>, std::uint64_t>;

[[nodiscard]] constexpr std::uint64_t first_place(std::uint32_t partition) { return std::uint64_t{partition} << 40U; }

/// Markers, and the number of rows that each stands for.
template <class K>
using KeySample = std::pair<std::vector<Marker<K>>, std::uint64_t>;

/// Picks one row at random from each stretch of the input, and doubles the stretches whenever it has twice as many as
/// it needs. So it looks only at the rows that it picks.
template <class K>
class KeySampler {
 public:
  /// It makes do with fewer than `wanted` if their keys would own more than `most_bytes`.
  KeySampler(std::size_t wanted, std::uint64_t start, std::size_t most_bytes)
      : wanted_(wanted), most_bytes_(most_bytes), start_(start), random_(start) {}

  template <class T, class KeyOf>
  void add(std::span<const T> rows, const KeyOf& key_of) {
    auto& [markers, stretch] = sample_;
    for (; next_ < seen_ + rows.size(); next_ = markers.size() * stretch + random_.below(stretch)) {
      markers.emplace_back(OwnedKey<K>(key_of(rows[next_ - seen_])), start_ + next_);
      bytes_ += serial::heap_bytes(markers.back().first);
      if (bytes_ > most_bytes_)
        wanted_ = std::min(wanted_, std::max<std::size_t>(kLeastWanted, ceil_div<std::size_t>(markers.size(), 2)));
      if (markers.size() < 2 * wanted_) continue;
      bytes_ /= 2;
      std::vector<Marker<K>> half;
      half.reserve(markers.size());
      for (std::size_t i = 0; i < wanted_; ++i) half.push_back(std::move(markers[2 * i + random_.below(2)]));
      markers = std::move(half);
      stretch *= 2;
    }
    seen_ += rows.size();
  }

  [[nodiscard]] KeySample<K> take() { return std::move(sample_); }

 private:
  static constexpr std::size_t kLeastWanted = 4;
  std::size_t wanted_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::uint64_t start_;
  Random random_;
  KeySample<K> sample_{{}, 1};
  std::uint64_t seen_ = 0;
  std::uint64_t next_ = 0;
};

inline constexpr std::size_t kSamplesPerRange = 48;

/// The first marker of each range but the first. There are fewer if the sample runs out.
template <class K>
[[nodiscard]] std::vector<Marker<K>> choose_splitters(const std::vector<KeySample<K>>& samples, std::size_t ranges,
                                                      Order order) {
  std::vector<std::pair<const Marker<K>*, std::uint64_t>> sorted;
  std::uint64_t total = 0;
  for (const auto& [markers, weight] : samples) {
    for (const Marker<K>& marker : markers) sorted.emplace_back(&marker, weight);
    total += markers.size() * weight;
  }
  std::sort(sorted.begin(), sorted.end(), [order](const auto& a, const auto& b) {
    const int by_key = compare_in(order, a.first->first, b.first->first);
    return by_key != 0 ? by_key < 0 : a.first->second < b.first->second;
  });
  std::vector<Marker<K>> splitters;
  std::uint64_t before = 0;
  for (const auto& [marker, weight] : sorted) {
    while (splitters.size() + 1 < ranges && before * ranges >= total * (splitters.size() + 1))
      splitters.push_back(*marker);
    before += weight;
  }
  return splitters;
}

template <class K>
class Splitters {
 public:
  Splitters(std::vector<Marker<K>> markers, Order order) : markers_(std::move(markers)), order_(order) {
    for (const auto& marker : markers_)
      digits_.push_back(serial::KeyDigit(marker.first, 0).value() ^ digit_mask(order));
    digits_.resize(std::bit_ceil(markers_.size() + 1), ~std::uint64_t{0});
  }

  [[nodiscard]] std::uint32_t range_of(const K& key, std::uint64_t place) const {
    const std::uint64_t digit = serial::KeyDigit(key, 0).value() ^ digit_mask(order_);
    std::size_t below = 0;
    for (std::size_t step = digits_.size() / 2; step > 0; step /= 2)
      below += step & -static_cast<std::size_t>(digits_[below + step - 1] < digit);
    return static_cast<std::uint32_t>(digits_[below] == digit ? settle(key, place, below) : below);
  }

 private:
  [[gnu::noinline]] std::size_t settle(const K& key, std::uint64_t place, std::size_t below) const {
    const auto tied = std::upper_bound(&digits_[below], &digits_[markers_.size()], digits_[below]) - digits_.data();
    const auto at_or_before = [&](const Marker<K>& marker) {
      const int by_key = compare_in<K>(order_, marker.first, key);
      return by_key != 0 ? by_key < 0 : marker.second <= place;
    };
    return static_cast<std::size_t>(
        std::partition_point(markers_.data() + below, markers_.data() + tied, at_or_before) - markers_.data());
  }

  std::vector<Marker<K>> markers_;
  std::vector<std::uint64_t> digits_;  // padded for a search with no branches
  Order order_;
};

}  // namespace sluice::rdd
