// Stable sorting: rows are shuffled into ranges, and each lane is sorted by the digits of its keys.
#pragma once
#include "sluice/base/radix_sort.hpp"
#include "sluice/rdd/ops/splitters.hpp"
#include "sluice/rdd/pieces.hpp"

namespace sluice::rdd {

template <class T, class KeyOf>
class LaneSorter {
 public:
  LaneSorter(Call& call, const KeyOf& key_of, Order order, Batcher<T>& out)
      : task_(call.task()), key_of_(key_of), order_(order), out_(out), memory_(task_.workspace()) {}

  void sort(const Lane& lane) {
    if (lane.totals.rows <= 1 || weight_of<T>(lane) <= task_.site().options.table_limit) return sort_in_memory(lane);
    for (const Lane& piece : cut(lane)) sort(piece);
  }

 private:
  using K = Result<KeyOf, T>;
  static constexpr std::size_t kDeepestDigit = 16;

  std::vector<Lane> cut(const Lane& lane) {
    const BucketId pieces = pieces_for(task_, weight_of<T>(lane));
    KeySampler<K> sampler(kSamplesPerRange / 4 * pieces, 0, task_.site().options.table_limit);
    decoder_.read(lane, [&](std::span<const T> rows) { sampler.add(rows, key_of_); });
    const Splitters<K> splitters(choose_splitters<K>({sampler.take()}, pieces, order_), order_);
    shuffle::LaneBuilder builder(task_.site().space, task_.workspace(), pieces);
    std::uint64_t place = 0;
    decoder_.read(lane, [&](std::span<const T> rows) {
      task_.check_cancelled();
      builder.writer().write(rows, [&](const T& row) { return splitters.range_of(key_of_(row), place++); });
    });
    return builder.finish();
  }

  void sort_in_memory(const Lane& lane) {
    const std::size_t count = lane.totals.rows;
    std::size_t bytes = count * (sizeof(T) + 2 * sizeof(SortEntry));
    rows_.clear();
    rows_.make_room(count);
    decoder_.read(lane, [&](std::span<const T> rows) {
      memory_.cover(bytes += serial::heap_bytes_of_rows(rows));
      rows_.append(rows);
    });
    entries_.resize_for_overwrite(count);
    scratch_.resize_for_overwrite(count);
    for (std::size_t i = 0; i < count; ++i) entries_[i].payload = i;
    sort_by_digit(entries_.span(), 0);
    out_.generate(count, [rows = rows_.data(), entries = entries_.data(), count](std::size_t i) -> T&& {
      constexpr std::size_t kAhead = 12;
      const T* const later = rows + entries[std::min(i + kAhead, count - 1)].payload;
      __builtin_prefetch(later);
      __builtin_prefetch(reinterpret_cast<const char*>(later + 1) - 1);
      return std::move(rows[entries[i].payload]);
    });
  }

  void sort_by_digit(std::span<SortEntry> entries, std::size_t level) {
    bool continues = false;
    bool partial = false;
    for (SortEntry& entry : entries) {
      const auto& key = key_of_(rows_[entry.payload]);
      const serial::KeyDigit digit = level == 0 ? serial::KeyDigit(key, 0) : serial::KeyDigit(key, level);
      entry.digit = digit.value() ^ digit_mask(order_);
      continues |= digit.continues();
      partial |= digit.partial();
    }
    radix_sort(entries, scratch_.span().first(entries.size()));
    if (!continues && !partial) return;
    for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
      while (end < entries.size() && entries[end].digit == entries[first].digit) ++end;
      if (end - first == 1) continue;
      if (continues && level < kDeepestDigit)
        sort_by_digit(entries.subspan(first, end - first), level + 1);
      else
        sort_by_comparing(entries.subspan(first, end - first));
    }
  }

  /// Each key is worked out once, so that even a function that returns random keys gives a consistent order.
  void sort_by_comparing(std::span<SortEntry> entries) {
    const auto key_at = [this](const SortEntry& entry) -> decltype(auto) { return key_of_(rows_[entry.payload]); };
    const auto descends = [&](const SortEntry& a, const SortEntry& b) {
      return compare_in<K>(order_, key_at(a), key_at(b)) > 0;
    };
    if (std::adjacent_find(entries.begin(), entries.end(), descends) == entries.end()) return;
    RowVector<K> keys;
    for (SortEntry& entry : entries) {
      entry.digit = keys.size();
      keys.emplace_back(key_at(entry));
    }
    sort_entries_by(entries, [&](std::size_t a, std::size_t b) { return compare_in<K>(order_, keys[a], keys[b]) < 0; });
  }

  executor::Task& task_;
  const KeyOf& key_of_;
  Order order_;
  Batcher<T>& out_;
  storage::Reservation memory_;
  Decoder<T> decoder_;
  RowVector<T> rows_;
  RowVector<SortEntry> entries_, scratch_;
};

template <class T, class KeyOf>
struct SortLanes {
  using Row = T;
  KeyOf key_of;
  Order order;
  void operator()(Call& call, Sink<T> sink) const {
    Batcher<T> out(call, sink);
    LaneSorter<T, KeyOf> sorter(call, key_of, order, out);
    for (const Lane& lane : lanes_of(call)) sorter.sort(lane);
    out.flush();
  }
};

template <class T, class KeyOf>
struct SampleKeys {
  using Row = SharedBytes;
  KeyOf key_of;
  std::size_t wanted;
  void operator()(Call& call, Sink<Row> sink) const {
    KeySampler<Result<KeyOf, T>> sampler(wanted, first_place(call.partition()),
                                         2 * call.task().site().options.table_limit / call.step().partitions);
    read<T>(call, [&](std::span<const T> rows) { sampler.add(rows, key_of); });
    sink.one(serial::to_bytes(sampler.take()));
  }
};

template <class T, class KeyOf>
[[nodiscard]] DatasetPtr key_sampler(const DatasetPtr& input, const KeyOf& key_of, std::size_t ranges) {
  const std::size_t wanted = ceil_div<std::size_t>(kSamplesPerRange * ranges, input->partitions);
  return derive(input, "sample keys", recipe<SampleKeys<T, KeyOf>>(key_of, wanted),
                {.internal = true, .rehearsal = true});
}

template <class K>
[[nodiscard]] std::vector<Marker<K>> splitters_from(const std::vector<SharedBytes>& results, std::size_t ranges,
                                                    Order order) {
  std::vector<KeySample<K>> samples;
  samples.reserve(results.size());
  for (const SharedBytes& result : results) samples.push_back(serial::from_bytes<KeySample<K>>(result));
  return choose_splitters<K>(samples, ranges, order);
}

template <class T, class KeyOf>
struct ScatterByRange {
  using Row = Frame;
  using K = Result<KeyOf, T>;
  using Finding = std::vector<Marker<K>>;
  ScatterByRange(KeyOf key, Order order, BucketId range_count, Finding markers)
      : key_of(std::move(key)), ranges(range_count), splitters(std::move(markers), order) {}

  void operator()(Call& call, Sink<Frame> sink) const {
    std::uint64_t place = first_place(call.partition());
    scatter<T>(call, ranges, sink, [&](const T& row) { return splitters.range_of(key_of(row), place++); });
  }

  KeyOf key_of;
  BucketId ranges;
  Splitters<K> splitters;
};

/// A frequent key may span several partitions, so the result claims no partitioning.
template <class T, class KeyOf>
[[nodiscard]] DatasetPtr sort(const DatasetPtr& input, std::string_view name, const KeyOf& key_of, Order order,
                              std::optional<Partitions> given) {
  const PartitionId partitions = given ? given->count() : input->partitions;
  const BucketId lanes = shuffle::lanes_per_partition(partitions);
  const BucketId ranges = partitions * lanes;
  DatasetSpec scattered =
      step_after(input, name, recipe<ScatterByRange<T, KeyOf>>(key_of, order, ranges), {.internal = true});
  scattered = with_survey(std::move(scattered), key_sampler<T>(input, key_of, ranges),
                          [=](const std::vector<SharedBytes>& results) {
                            return serial::to_bytes(splitters_from<Result<KeyOf, T>>(results, ranges, order));
                          });
  return after_shuffle({gather(add(std::move(scattered)), partitions, lanes)}, name,
                       recipe<SortLanes<T, KeyOf>>(key_of, order), {}, true);
}

template <class T>
[[nodiscard]] DatasetPtr sort_within_partitions(const DatasetPtr& input, const std::optional<Partitioning>& given,
                                                Order order) {
  constexpr std::string_view kName = "repartition_and_sort_within_partitions";
  const Partitioning wanted = choose_partitioning(given, false, {input.get()});
  return after_shuffle({lanes_by_key<T, ByFirst>(input, kName, wanted, 1)}, kName,
                       recipe<SortLanes<T, ByFirst>>(ByFirst(), order), wanted, true);
}

/// Runs a job. All rows of a key stay together, so frequent keys leave fewer partitions than were asked for.
template <class K, class V>
[[nodiscard]] Partitioner<K> sample_range_partitioner(const DatasetPtr& input, Partitions partitions) {
  const auto results = run_action(key_sampler<std::pair<K, V>>(input, ByFirst(), partitions.count()));
  std::vector<K> bounds;
  for (auto& [key, place] : splitters_from<K>(results, partitions.count(), Order::ascending))
    if (bounds.empty() || serial::compare_keys<K>(bounds.back(), key) != 0) bounds.push_back(std::move(key));
  return Partitioner<K>::range(std::move(bounds));
}

}  // namespace sluice::rdd
