// The first rows in some order, without sorting the rest.
#pragma once
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/splitters.hpp"

namespace sluice::rdd {

/// Keeps the first `count` rows of all that it is given. Of equal rows, earlier ones come first.
template <class T, class KeyOf>
class Leaders {
 public:
  Leaders(const KeyOf& key_of, Order order, std::size_t count) : key_of_(key_of), order_(order), count_(count) {}

  void add(std::span<const T> rows) {
    for (const T& row : rows) {
      if (trimmed_ && !before(row, rows_[count_ - 1])) continue;
      rows_.push_back(row);
      if (rows_.size() / 2 >= std::max<std::size_t>(count_, 64)) trim();
    }
  }

  [[nodiscard]] std::vector<T> take() {
    trim();
    return std::move(rows_);
  }

 private:
  [[nodiscard]] bool before(const T& a, const T& b) const {
    return compare_in<Result<KeyOf, T>>(order_, key_of_(a), key_of_(b)) < 0;
  }

  void trim() {
    const auto less = [this](const T& a, const T& b) { return before(a, b); };
    const auto fresh = rows_.begin() + static_cast<std::ptrdiff_t>(trimmed_ ? count_ : 0);
    if (!std::is_sorted(fresh, rows_.end(), less)) std::stable_sort(fresh, rows_.end(), less);
    std::inplace_merge(rows_.begin(), fresh, rows_.end(), less);
    trimmed_ = rows_.size() >= count_;
    while (rows_.size() > count_) rows_.pop_back();
  }

  const KeyOf& key_of_;
  Order order_;
  std::size_t count_;
  std::vector<T> rows_;
  bool trimmed_ = false;
};

template <class T, class KeyOf>
struct TakeOrdered {
  using Row = T;
  KeyOf key_of;
  Order order;
  std::size_t count;
  void operator()(Call& call, Sink<T> sink) const {
    Leaders<T, KeyOf> leaders(key_of, order, count);
    read<T>(call, [&](std::span<const T> rows) { leaders.add(rows); });
    for (const T& row : leaders.take()) sink.one(row);
  }
};

template <class T, class KeyOf>
[[nodiscard]] std::vector<T> take_ordered(const DatasetPtr& input, std::string_view name, std::size_t count,
                                          const KeyOf& key_of, Order order) {
  if (count == 0) return {};
  const DatasetPtr local = derive(input, name, recipe<TakeOrdered<T, KeyOf>>(key_of, order, count), {.internal = true});
  Leaders<T, KeyOf> leaders(key_of, order, count);
  for (const SharedBytes& block : run_action(collector<T>(local, name)))
    unpack<T>(block, [&](std::span<const T> rows) { leaders.add(rows); });
  return leaders.take();
}

}  // namespace sluice::rdd
