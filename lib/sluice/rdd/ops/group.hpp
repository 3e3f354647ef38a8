// Gathering the values of each key.
#pragma once
#include "sluice/rdd/key_table.hpp"
#include "sluice/rdd/pieces.hpp"

namespace sluice::rdd {

/// A table of groups, filled from one lane after another.
template <class K, class Group>
class Groups {
 public:
  using Entry = std::pair<K, Group>;
  explicit Groups(executor::Task& task) : memory_(task.workspace()) {}

  /// Appends each value to the vector that list_in(group) returns.
  template <class V, class ListIn>
  void fill(const Lane& lane, ListIn list_in) {
    using In = std::pair<K, V>;
    const auto add = [list_in](Entry& entry, const In& row) { list_in(entry.second).push_back(row.second); };
    const auto start = [add](const In& row) {
      Entry entry{row.first, {}};
      add(entry, row);
      return entry;
    };
    Decoder<In>().read(lane, [&](std::span<const In> rows) {
      value_bytes_ += 2 * rows.size() * sizeof(V) + heap_bytes_of_values(rows);  // a vector may be half empty
      memory_.cover(table_.bytes() + value_bytes_);
      table_.absorb(rows, start, add);
    });
  }

  void drain(Sink<Entry> sink) {
    sink(table_.entries());
    table_.clear();
    value_bytes_ = 0;
  }

 private:
  storage::Reservation memory_;
  KeyTable<Entry, ByFirst> table_;
  std::size_t value_bytes_ = 0;
};

template <class K, class V>
struct GroupByKey {
  using Row = std::pair<K, std::vector<V>>;
  void operator()(Call& call, Sink<Row> sink) const {
    Groups<K, std::vector<V>> groups(call.task());
    for_each_piece(call, {kLaneType<std::pair<K, V>>}, Holds::all, [&](std::span<const Lane> lanes) {
      groups.template fill<V>(lanes[0], [](auto& group) -> auto& { return group; });
      groups.drain(sink);
    });
  }
};

template <class K, class V, class W>
struct Cogroup {
  using Row = std::pair<K, std::pair<std::vector<V>, std::vector<W>>>;
  void operator()(Call& call, Sink<Row> sink) const {
    Groups<K, typename Row::second_type> groups(call.task());
    for_each_piece(call, {kLaneType<std::pair<K, V>>, kLaneType<std::pair<K, W>>}, Holds::all,
                   [&](std::span<const Lane> lanes) {
                     groups.template fill<V>(lanes[0], [](auto& group) -> auto& { return group.first; });
                     groups.template fill<W>(lanes[1], [](auto& group) -> auto& { return group.second; });
                     groups.drain(sink);
                   });
  }
};

template <class K, class V>
[[nodiscard]] DatasetPtr group_by_key(const DatasetPtr& input, const std::optional<Partitioning>& given) {
  const Partitioning wanted = choose_partitioning(given, false, {input.get()});
  return after_shuffle({lanes_by_key<std::pair<K, V>, ByFirst>(input, "group_by_key", wanted)}, "group_by_key",
                       recipe<GroupByKey<K, V>>(), wanted);
}

}  // namespace sluice::rdd
