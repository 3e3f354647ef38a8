// Hash joins.
#pragma once
#include <optional>

#include "sluice/rdd/key_table.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/pieces.hpp"

namespace sluice::rdd {

/// The side of a join that is held. A key's first value lies in the table itself, as most keys have no other.
template <class K, class V>
class JoinTable {
 public:
  using In = std::pair<K, V>;
  struct Link {
    V value;
    /// In `more_`, from 1. A key's further values form a ring, and its first value points at the last of them.
    std::uint32_t next;
    bool matched;
  };
  using Entry = std::pair<K, Link>;

  void add(std::span<const In> rows) {
    heap_ += heap_bytes_of_values(rows);
    table_.absorb(
        rows, [](const In& row) { return Entry{row.first, Link{row.second, 0, false}}; },
        [this](Entry& entry, const In& row) {
          if (more_.size() == std::numeric_limits<std::uint32_t>::max())
            throw MemoryError("one key has more than four billion rows on both sides of a join");
          const auto added = static_cast<std::uint32_t>(more_.size() + 1);
          const std::uint32_t last = std::exchange(entry.second.next, added);
          more_.emplace_back(Link{row.second, last == 0 ? added : std::exchange(more_[last - 1].next, added), false});
        });
  }

  template <class Visit>
  void for_each_value(const Entry& entry, Visit visit) const {
    visit(entry.second.value);
    const std::uint32_t last = entry.second.next;
    if (last == 0) return;
    std::uint32_t at = last;
    do {
      at = more_[at - 1].next;
      visit(more_[at - 1].value);
    } while (at != last);
  }

  [[nodiscard]] const KeyTable<Entry, ByFirst>& keys() const { return table_; }
  [[nodiscard]] std::size_t bytes() const { return table_.bytes() + 2 * more_.size() * sizeof(Link) + heap_; }
  void clear() {
    table_.clear();
    more_.clear();
    heap_ = 0;
  }

 private:
  KeyTable<Entry, ByFirst> table_;
  RowVector<Link> more_;
  std::size_t heap_ = 0;
};

template <class T, bool kOptional>
using Maybe = std::conditional_t<kOptional, std::optional<T>, T>;

/// A side that is kept gives its rows even if they have no match.
template <class K, class V, class W, bool kKeepsLeft, bool kKeepsRight>
struct Join {
  using Values = std::pair<Maybe<V, kKeepsRight>, Maybe<W, kKeepsLeft>>;
  using Row = std::pair<K, Values>;

  /// Each piece holds its lighter side, so a key may be as frequent as it likes on the other.
  void operator()(Call& call, Sink<Row> sink) const {
    Batcher<Row> out(call, sink);
    storage::Reservation memory(call.task().workspace());
    JoinTable<K, V> lefts;
    JoinTable<K, W> rights;
    for_each_piece(call, {kLaneType<std::pair<K, V>>, kLaneType<std::pair<K, W>>}, Holds::lighter,
                   [&](std::span<const Lane> lanes) {
                     if (weight_of<std::pair<K, V>>(lanes[0]) < weight_of<std::pair<K, W>>(lanes[1])) {
                       join<W, kKeepsLeft, kKeepsRight>(lefts, lanes[0], lanes[1], memory,
                                                        [&out](const K& key, const auto& left, const auto& right) {
                                                          out.push_made([&] { return Row{key, Values{left, right}}; });
                                                        });
                     } else {
                       join<V, kKeepsRight, kKeepsLeft>(rights, lanes[1], lanes[0], memory,
                                                        [&out](const K& key, const auto& right, const auto& left) {
                                                          out.push_made([&] { return Row{key, Values{left, right}}; });
                                                        });
                     }
                   });
    out.flush();
  }

 private:
  template <class Streamed, bool kKeepsHeld, bool kKeepsStreamed, class Held, class Found>
  static void join(JoinTable<K, Held>& table, const Lane& held, const Lane& streamed, storage::Reservation& memory,
                   Found found) {
    using In = std::pair<K, Streamed>;
    if (held.totals.rows == 0 && !kKeepsStreamed) return;
    Decoder<std::pair<K, Held>>().read(held, [&](std::span<const std::pair<K, Held>> rows) {
      table.add(rows);
      memory.cover(table.bytes());
    });
    Decoder<In>().read(streamed, [&](std::span<const In> rows) {
      table.keys().find(rows, [&](const In& row, auto* entry) {
        if (entry != nullptr) {
          if constexpr (kKeepsHeld) entry->second.matched = true;
          table.for_each_value(*entry, [&](const Held& value) { found(row.first, value, row.second); });
        } else if constexpr (kKeepsStreamed) {
          found(row.first, std::nullopt, row.second);
        }
      });
    });
    if constexpr (kKeepsHeld) {
      for (const auto& entry : table.keys().entries())
        if (!entry.second.matched)
          table.for_each_value(entry, [&](const Held& value) { found(entry.first, value, std::nullopt); });
    }
    table.clear();
  }
};

/// The small side is collected by a survey, and reaches each rank once, with the stage.
template <class K, class V, class W>
struct BroadcastJoin {
  using Row = std::pair<K, std::pair<V, W>>;
  using Finding = std::vector<SharedBytes>;

  explicit BroadcastJoin(const Finding& small) {
    for (const SharedBytes& block : small) unpack<std::pair<K, W>>(block, [this](auto rows) { table.add(rows); });
  }

  void operator()(Call& call, Sink<Row> sink) const {
    using In = std::pair<K, V>;
    Batcher<Row> out(call, sink);
    read<In>(call, [&](std::span<const In> rows) {
      table.keys().find(rows, [&](const In& row, const auto* entry) {
        if (entry == nullptr) return;
        table.for_each_value(
            *entry, [&](const W& value) { out.push_made([&] { return Row{row.first, {row.second, value}}; }); });
      });
    });
    out.flush();
  }

  JoinTable<K, W> table;
};

template <class K, class V, class W>
[[nodiscard]] DatasetPtr broadcast_join(const DatasetPtr& large, const DatasetPtr& small) {
  return add(with_survey(step_after(large, "broadcast_join", recipe<BroadcastJoin<K, V, W>>(), {.keeps_keys = true}),
                         collector<std::pair<K, W>>(small, "broadcast_join"),
                         [](const std::vector<SharedBytes>& blocks) { return serial::to_bytes(blocks); }));
}

}  // namespace sluice::rdd
