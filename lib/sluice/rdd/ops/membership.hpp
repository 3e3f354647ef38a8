// Keeping or dropping rows by whether their key occurs in another dataset.
#pragma once
#include "sluice/rdd/key_table.hpp"
#include "sluice/rdd/pieces.hpp"

namespace sluice::rdd {

/// Gives the first left row of each key that the right side has or, unless `kPresent`, every left row of the others.
template <class Left, class Right, class Keying, bool kPresent>
struct Membership {
  using Row = Left;
  void operator()(Call& call, Sink<Row> sink) const {
    using Entry = std::pair<Result<Keying, Left>, bool>;  // and whether the key has been given
    Batcher<Row> out(call, sink);
    storage::Reservation memory(call.task().workspace());
    KeyTable<Entry, ByFirst> keys;
    for_each_piece(call, {kLaneType<Left, Keying>, kLaneType<Right, Keying>}, Holds::last,
                   [&](std::span<const Lane> lanes) {
                     Decoder<Right>().read(lanes[1], [&](std::span<const Right> rows) {
                       keys.template absorb<Keying>(
                           rows, [](const Right& row) { return Entry{Keying()(row), false}; },
                           [](Entry& /*entry*/, const Right& /*row*/) {});
                       memory.cover(keys.bytes());
                     });
                     Decoder<Left>().read(lanes[0], [&](std::span<const Left> rows) {
                       keys.template find<Keying>(rows, [&](const Left& row, Entry* entry) {
                         if (kPresent ? entry != nullptr && !std::exchange(entry->second, true) : entry == nullptr)
                           out.emplace(row);
                       });
                     });
                     keys.clear();
                   });
    out.flush();
  }
};

}  // namespace sluice::rdd
