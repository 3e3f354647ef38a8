// The actions of Rdd<T>. Each runs a job and blocks until it ends; a task that fails for good throws JobError.
#pragma once
#include <map>

#include "sluice/rdd/hdf5_file.hpp"
#include "sluice/rdd/ops/aggregate.hpp"
#include "sluice/rdd/ops/combine.hpp"
#include "sluice/rdd/ops/extremes.hpp"
#include "sluice/rdd/ops/map.hpp"
#include "sluice/rdd/ops/sample.hpp"
#include "sluice/rdd/ops/save.hpp"
#include "sluice/rdd/ops/statistics.hpp"

namespace sluice {

/// A plain std::map wherever the key's own order is sound.
template <class K>
using CountMap = std::conditional_t<std::is_integral_v<K> || std::is_enum_v<K> || serial::Text<K>,
                                    std::map<K, std::int64_t>, std::map<K, std::int64_t, serial::KeyLess>>;

}  // namespace sluice

namespace sluice::rdd {

template <class T>
class Actions {
 public:
  using Row = T;

  explicit Actions(DatasetPtr dataset) : dataset_(std::move(dataset)) {}

  /// For code that adds operations of its own.
  [[nodiscard]] const DatasetPtr& dataset() const { return dataset_; }

  /// Throws UsageError if the rows pass the limit on results.
  [[nodiscard]] std::vector<T> collect(Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::collect<T>(dataset_, "collect");
  }
  [[nodiscard]] LocalRows<T> to_local_iterator(Caller caller = {}) const {
    const CallScope scope(caller);
    return LocalRows<T>(dataset_);
  }
  // NOLINTNEXTLINE(*-nodiscard): it is also the usual way to fill a cache
  std::int64_t count(Caller caller = {}) const {
    const CallScope scope(caller);
    return static_cast<std::int64_t>(offsets_from(run_action(counter(dataset_, "count"))).back());
  }
  /// As count(), but it computes nothing if a source or a shuffle knows the answer.
  [[nodiscard]] std::uint64_t size(Caller caller = {}) const {
    const CallScope scope(caller);
    return partition_offsets(dataset_).back();
  }
  [[nodiscard]] CountMap<T> count_by_value(Caller caller = {}) const {
    const CallScope scope(caller);
    return count_by<ByRow>("count_by_value");
  }

  /// Computes only as many partitions, and as much of them, as it needs.
  [[nodiscard]] std::vector<T> take(std::size_t count, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::take<T>(dataset_, count);
  }
  [[nodiscard]] T first(Caller caller = {}) const {
    const CallScope scope(caller);
    return only(take(1), "first");
  }
  [[nodiscard]] bool is_empty(Caller caller = {}) const {
    const CallScope scope(caller);
    return take(1).empty();
  }

  /// The least rows, or those with the least key_of(row), in order.
  template <class F = ByRow>
  [[nodiscard]] std::vector<T> take_ordered(std::size_t count, F key_of = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::take_ordered<T>(dataset_, "take_ordered", count, with(key_of), Order::ascending);
  }
  /// The greatest, greatest first.
  template <class F = ByRow>
  [[nodiscard]] std::vector<T> top(std::size_t count, F key_of = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::take_ordered<T>(dataset_, "top", count, with(key_of), Order::descending);
  }
  template <class F = ByRow>
  [[nodiscard]] T min(F key_of = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return only(take_ordered(1, key_of), "min");
  }
  template <class F = ByRow>
  [[nodiscard]] T max(F key_of = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    return only(top(1, key_of), "max");
  }

  /// Exactly `count` rows in random order, or all if there are fewer and they may not repeat.
  [[nodiscard]] std::vector<T> take_sample(bool with_replacement, std::size_t count, std::uint64_t seed,
                                           Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::take_sample<T>(dataset_, with_replacement, count, seed);
  }

  /// f(total, row) must be associative. It returns the new total, or takes the total by reference and changes it.
  template <class F>
  [[nodiscard]] T reduce(F f, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::reduce<T>(dataset_, "reduce", with(f));
  }
  /// `zero` starts each partition's total, and the final one.
  template <class F>
  [[nodiscard]] T fold(const T& zero, F f, Caller caller = {}) const {
    const CallScope scope(caller);
    return aggregate(zero, with(f), with(f));
  }
  template <class Total, class Add, class Merge>
  [[nodiscard]] Total aggregate(const Total& zero, Add add, Merge merge, Caller caller = {}) const {
    const CallScope scope(caller);
    return total_of("aggregate", zero, with(add), with(merge));
  }
  /// For large totals: most of the merging is done by the executors, in up to `depth` levels.
  template <class Total, class Add, class Merge>
  [[nodiscard]] Total tree_aggregate(const Total& zero, Add add, Merge merge, unsigned depth = 2,
                                     Caller caller = {}) const {
    const CallScope scope(caller);
    const DatasetPtr totals = partials<T>(dataset_, "tree_aggregate", zero, with(add));
    return merge_on_driver(merge_in_tree<Total>(totals, with(merge), depth), "tree_aggregate", zero, with(merge));
  }

  /// Integers are added in 64 bits, which wrap around, and floats as doubles.
  [[nodiscard]] auto sum(Caller caller = {}) const {
    const CallScope scope(caller);
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      return rdd::sum(as_doubles());
    } else if constexpr (std::is_integral_v<T>) {
      using Total = std::conditional_t<std::is_signed_v<T> || (sizeof(T) < 8), std::int64_t, std::uint64_t>;
      const auto add = [](Total a, Total b) {
        return static_cast<Total>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
      };
      return total_of("sum", Total{}, with(add), with(add));
    } else {
      return total_of("sum", T{}, with(std::plus<T>()), with(std::plus<T>()));
    }
  }
  [[nodiscard]] Stats stats(Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::stats(as_doubles());
  }
  [[nodiscard]] double mean(Caller caller = {}) const {
    const CallScope scope(caller);
    return stats().mean;
  }
  /// Even buckets from the least row to the greatest.
  [[nodiscard]] Histogram histogram(std::size_t buckets, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::histogram(as_doubles(), buckets);
  }
  /// Rows outside the edges, and NaNs, are not counted.
  [[nodiscard]] Histogram histogram(std::vector<double> edges, Caller caller = {}) const {
    const CallScope scope(caller);
    return rdd::histogram(as_doubles(), std::move(edges));
  }

  /// `f` runs on the executors, and runs again for a task that is retried.
  template <class F>
  void for_each(F f, Caller caller = {}) const {
    const CallScope scope(caller);
    const auto closure = with(std::move(f));
    (void)run_action(
        derive(dataset_, "for_each", recipe<ForEach<T, Bare<decltype(closure)>>>(closure), {.internal = true}));
  }
  /// Calls f(Rows<T>&).
  template <class F>
  void for_each_partition(F f, Caller caller = {}) const {
    const CallScope scope(caller);
    const auto closure = with(std::move(f));
    (void)run_action(derive(dataset_, "for_each_partition",
                            recipe<ForEachPartition<T, Bare<decltype(closure)>>>(closure),
                            {.pulls = true, .internal = true}));
  }

  /// A folder with a file for each partition and a line for each row.
  void save_as_text_file(const std::string& folder, TextOutput options = {}, Caller caller = {}) const {
    const CallScope scope(caller);
    save_text(as_lines<T>(dataset_), folder, options);
  }
  /// One file of fixed-size records, in order.
  void save_as_binary_file(const std::string& path, IfExists if_exists = IfExists::fail, Caller caller = {}) const {
    const CallScope scope(caller);
    save_records(dataset_, recipe<RecordBytes<T>>(), sizeof(T), path, if_exists);
  }

  /// A file with this one dataset. Hdf5File takes several, and attributes.
  void save_as_hdf5(const std::string& path, const std::string& name, const Hdf5Output& output = {},
                    IfExists if_exists = IfExists::fail, Caller caller = {}) const {
    const CallScope scope(caller);
    Hdf5File().add(name, *this, output).save(path, if_exists);
  }

  // The same with arguments after the function. No Caller can follow those, so their jobs have no source line.

  template <class F, class First, class... Extra>
  [[nodiscard]] std::vector<T> take_ordered(std::size_t count, F f, const First& one, const Extra&... extra) const {
    return take_ordered(count, with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  [[nodiscard]] std::vector<T> top(std::size_t count, F f, const First& one, const Extra&... extra) const {
    return top(count, with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  [[nodiscard]] T min(F f, const First& one, const Extra&... extra) const {
    return min(with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  [[nodiscard]] T max(F f, const First& one, const Extra&... extra) const {
    return max(with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  [[nodiscard]] T reduce(F f, const First& one, const Extra&... extra) const {
    return reduce(with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  [[nodiscard]] T fold(const T& zero, F f, const First& one, const Extra&... extra) const {
    return fold(zero, with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  void for_each(F f, const First& one, const Extra&... extra) const {
    for_each(with(f, one, extra...));
  }
  template <class F, class First, class... Extra>
  void for_each_partition(F f, const First& one, const Extra&... extra) const {
    for_each_partition(with(f, one, extra...));
  }

 protected:
  template <class Type>
  using Bare = std::remove_cvref_t<Type>;

  /// `f` is a Closure.
  template <class U, class F>
  [[nodiscard]] DatasetPtr mapped(std::string_view name, const F& f, StepKind kind = {}) const {
    kind.keeps_count = true;
    return derive(dataset_, name, recipe<Map<T, U, F>>(f), kind);
  }

  template <class Keying, class K = Result<Keying, T>>
  [[nodiscard]] CountMap<K> count_by(std::string_view name) const {
    using Count = std::pair<K, std::int64_t>;
    const auto add = with(std::plus<>());
    const DatasetPtr ones =
        mapped<Count>(name, with([](const T& row) { return Count{Keying()(row), 1}; }), {.internal = true});
    auto counts =
        rdd::collect<Count>(combine<Reducer<K, std::int64_t, Bare<decltype(add)>>>(ones, name, {}, add), name);
    // A map is built many times faster from keys that are in order.
    std::sort(counts.begin(), counts.end(),
              [](const Count& a, const Count& b) { return serial::KeyLess()(a.first, b.first); });
    return {std::make_move_iterator(counts.begin()), std::make_move_iterator(counts.end())};
  }

 private:
  template <class Total, class Add, class Merge>
  [[nodiscard]] Total total_of(std::string_view name, const Total& zero, const Add& add, const Merge& merge) const {
    return merge_on_driver(partials<T>(dataset_, name, zero, add), name, zero, merge);
  }

  [[nodiscard]] DatasetPtr as_doubles() const {
    if constexpr (std::is_same_v<T, double>)
      return dataset_;
    else
      return mapped<double>("to double", with([](const T& row) { return static_cast<double>(row); }),
                            {.internal = true});
  }

  static T only(std::vector<T> rows, std::string_view action) {
    if (rows.empty()) refuse_empty(action);
    return std::move(rows.front());
  }

  DatasetPtr dataset_;
};

}  // namespace sluice::rdd
