// Bringing rows to the driver.
#pragma once
#include <iterator>
#include <limits>

#include "sluice/rdd/decoder.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

inline constexpr std::uint64_t kAllRows = std::numeric_limits<std::uint64_t>::max();

/// Packs the first `most` rows of its partition, and computes little more than those.
template <class T>
struct Collect {
  using Row = SharedBytes;
  std::uint64_t most;

  void operator()(Call& call, Sink<Row> sink) const {
    struct Enough {};
    executor::Task& task = call.task();
    task.start_batches_at(most);
    storage::Reservation memory(task.workspace());
    serial::Writer writer;
    std::uint64_t count = 0;
    try {
      read<T>(call, [&](std::span<const T> rows) {
        rows = rows.first(std::min<std::uint64_t>(rows.size(), most - count));
        serial::encode_rows(writer, rows);
        if (writer.size() > task.site().options.max_result_size) throw executor::ResultTooLarge();
        memory.cover(writer.size());
        count += rows.size();
        if (count == most) throw Enough();
      });
    } catch (const Enough&) {
      // It has stopped the steps before this one.
    }
    sink.one(finish_packing(writer, count));
  }
};

template <class T>
[[nodiscard]] DatasetPtr collector(const DatasetPtr& input, std::string_view name, std::uint64_t most = kAllRows) {
  return derive(input, name, recipe<Collect<T>>(most), {.internal = true});
}

template <class T>
[[nodiscard]] std::vector<T> collect(const DatasetPtr& input, std::string_view name) {
  return unpack_all<T>(run_action(collector<T>(input, name)));
}

/// The packed results of as few partitions as have `count` rows between them, found by trying more each time.
[[nodiscard]] std::vector<SharedBytes> scan_for_rows(const DatasetPtr& input, std::uint64_t count,
                                                     FunctionRef<DatasetPtr(std::uint64_t most)> make_collector);

template <class T>
[[nodiscard]] std::vector<T> take(const DatasetPtr& input, std::uint64_t count) {
  auto rows =
      unpack_all<T>(scan_for_rows(input, count, [&](std::uint64_t most) { return collector<T>(input, "take", most); }));
  while (rows.size() > count) rows.pop_back();
  return rows;
}

/// An action whose results are the numbers of rows.
[[nodiscard]] DatasetPtr counter(const DatasetPtr& input, std::string_view name, bool rehearsal = false);
/// Where each partition starts, and then the total, from the results of a counter().
[[nodiscard]] std::vector<std::uint64_t> offsets_from(const std::vector<SharedBytes>& counts);
/// The same. It computes the rows only if no source or shuffle knows their numbers.
[[nodiscard]] std::vector<std::uint64_t> partition_offsets(const DatasetPtr& input);
/// Throws unless the partition ended at `end`, as the offsets say that it does.
void check_recount(PartitionId partition, std::span<const std::uint64_t> offsets, std::uint64_t end);

/// What several jobs made of a dataset fits together only while this stays the same.
[[nodiscard]] unsigned rollbacks_of(const DatasetPtr& dataset);
[[noreturn]] void refuse_changed_rows();

[[noreturn]] void refuse_empty(std::string_view action);

}  // namespace sluice::rdd

namespace sluice {

/// All rows of a dataset, in order. It runs a job for each partition in turn, and holds only that one.
template <class T>
class LocalRows {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(LocalRows& rows) : rows_(&rows) {}
    typename std::vector<T>::const_reference operator*() const { return std::as_const(rows_->held_)[rows_->at_]; }
    Iterator& operator++() {
      ++rows_->at_;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !rows_->fetch(); }

   private:
    LocalRows* rows_;
  };

  explicit LocalRows(const rdd::DatasetPtr& input) : action_(rdd::collector<T>(input, "to_local_iterator")) {}

  [[nodiscard]] Iterator begin() {
    (void)fetch();
    return Iterator(*this);
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  bool fetch() {
    for (; at_ >= held_.size() && next_ < action_->partitions; ++next_) {
      held_.clear();
      at_ = 0;
      held_ = rdd::unpack_all<T>(rdd::run_action(action_, next_, 1));
      const unsigned before = std::exchange(rollbacks_, rdd::rollbacks_of(action_));
      if (next_ > 0 && rollbacks_ != before) rdd::refuse_changed_rows();
    }
    return at_ < held_.size();
  }

  rdd::DatasetPtr action_;
  PartitionId next_ = 0;
  unsigned rollbacks_ = 0;
  std::vector<T> held_;
  std::size_t at_ = 0;
};

}  // namespace sluice
