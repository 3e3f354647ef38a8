// Turns stored bytes back into batches of rows.
#pragma once
#include <vector>

#include "sluice/rdd/flow.hpp"
#include "sluice/shuffle/lane.hpp"

namespace sluice::rdd {

using shuffle::Lane;

template <class T>
using Consume = FunctionRef<void(std::span<const T>)>;

/// Flat rows are passed on where they lie. Others are decoded over the batch before, whose memory they reuse.
template <class T>
class Decoder {
 public:
  /// `bytes` are `count` rows from serial::encode_rows().
  void decode(ByteSpan bytes, std::size_t count, Consume<T> consume) {
    if constexpr (serial::Flat<T>) {
      constexpr std::size_t kRun = ceil_div(kMostEncodedBytes, sizeof(T));
      for (std::size_t done = 0; done < count; done += kRun)
        consume(aligned(bytes.data() + done * sizeof(T), std::min(kRun, count - done)));
    } else {
      for (serial::Reader reader(bytes); count > 0;) {
        const std::size_t start = reader.remaining();
        std::size_t size = 0;
        while (size < std::min(count, kBatch) && start - reader.remaining() < kMostEncodedBytes)
          decode_into_slot(reader, size++);
        count -= size;
        consume(rows_.span().first(size));
        if (start - reader.remaining() >= kMostEncodedBytes) rows_.clear();  // or each slot would end up large
      }
    }
  }

  void read(const Lane& lane, Consume<T> consume) {
    if (lane.totals.rows == 0) return;
    storage::FrameReader reader(lane.frames, lane.bucket);
    while (const auto frame = reader.next()) decode(frame->bytes(), frame->header.rows, consume);
  }

 private:
  static constexpr std::size_t kBatch = ceil_div(16 * kKiB, sizeof(T));
  static constexpr std::size_t kMostEncodedBytes = 128 * kKiB;

  std::span<const T> aligned(const std::byte* rows, std::size_t count) {
    if (reinterpret_cast<std::uintptr_t>(rows) % alignof(T) == 0) return {reinterpret_cast<const T*>(rows), count};
    rows_.resize_for_overwrite(count);
    std::memcpy(static_cast<void*>(rows_.data()), rows, count * sizeof(T));
    return rows_.span();
  }

  void decode_into_slot(serial::Reader& reader, std::size_t slot) {
    if constexpr (serial::Opaque<T>) {
      if (slot == 0) rows_.clear();
    } else if (slot < rows_.size()) {
      return serial::decode(reader, rows_[slot]);
    }
    rows_.emplace_back(serial::decode<T>(reader));
  }

  RowVector<T> rows_;
};

// Packed rows travel as one value, such as a task's result: the encoded rows, and then their number.

[[nodiscard]] inline SharedBytes finish_packing(serial::Writer& writer, std::uint64_t rows) {
  serial::encode(writer, rows);
  return writer.take();
}

[[nodiscard]] inline std::uint64_t packed_count(const SharedBytes& packed) {
  serial::Reader reader(packed.bytes().last(sizeof(std::uint64_t)));
  return serial::decode<std::uint64_t>(reader);
}

template <class T>
void unpack(const SharedBytes& packed, Consume<T> consume) {
  Decoder<T>().decode(packed.bytes().first(packed.size() - sizeof(std::uint64_t)), packed_count(packed), consume);
}

/// Frees each block as soon as it is decoded.
template <class T>
[[nodiscard]] std::vector<T> unpack_all(std::vector<SharedBytes> blocks) {
  std::size_t total = 0;
  for (const SharedBytes& block : blocks) total += packed_count(block);
  std::vector<T> rows;
  rows.reserve(total);
  for (SharedBytes& block : blocks) {
    serial::Reader reader(block.bytes());
    for (std::uint64_t left = packed_count(block); left > 0; --left) {
      rows.push_back(serial::decode<T>(reader));
    }
    block = {};
  }
  return rows;
}

}  // namespace sluice::rdd
