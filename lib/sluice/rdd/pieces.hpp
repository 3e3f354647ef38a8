// Cuts lanes that are too large for a table into pieces that are not. This is how keyed operations outgrow memory:
// the pieces are frames, which go to disk as any others do.
#pragma once
#include "sluice/rdd/shuffle.hpp"

namespace sluice::rdd {

/// About the memory that the rows of `lane` take in a table or a sort.
template <class T>
[[nodiscard]] std::size_t weight_of(const Lane& lane) {
  constexpr std::size_t kIndexBytes = 32;
  return lane.totals.rows * (sizeof(T) + kIndexBytes) + (serial::Flat<T> ? 0 : lane.totals.bytes);
}

/// Into how many pieces to cut something of that weight.
[[nodiscard]] BucketId pieces_for(const executor::Task& task, std::size_t weight);

template <class T, class Keying>
void write_by_hash(shuffle::BucketWriter& writer, std::span<const T> rows, BucketId pieces, unsigned depth) {
  writer.write(rows, [=](const T& row) { return shuffle::lane_of(serial::hash_key(Keying()(row)), pieces, depth); });
}

/// What the cutting needs to know of one input's rows.
struct LaneType {
  std::size_t (*weight)(const Lane&);
  void (*cut)(const Lane&, shuffle::BucketWriter&, BucketId pieces, unsigned depth);
};

template <class T, class Keying = ByFirst>
inline constexpr LaneType kLaneType{
    &weight_of<T>, [](const Lane& lane, shuffle::BucketWriter& writer, BucketId pieces, unsigned depth) {
      Decoder<T>().read(lane, [&](std::span<const T> rows) { write_by_hash<T, Keying>(writer, rows, pieces, depth); });
    }};

/// Which inputs an operation keeps in its table, while it streams the others.
enum class Holds : std::uint8_t { all, lighter, last };

/// Calls `process` with one lane of each of the step's inputs, such that all rows of a key come in one call. What the
/// operation holds of them is within the table limit, unless it is mostly one key.
void for_each_piece(Call& call, std::initializer_list<LaneType> inputs, Holds holds,
                    FunctionRef<void(std::span<const Lane>)> process);

/// The heap behind the values of pairs.
template <class K, class V>
[[nodiscard]] std::size_t heap_bytes_of_values(std::span<const std::pair<K, V>> rows) {
  if constexpr (serial::Opaque<V>) return serial::heap_bytes_of_rows(rows);
  std::size_t bytes = 0;
  for (const auto& row : rows) bytes += serial::heap_bytes(row.second);
  return bytes;
}

}  // namespace sluice::rdd
