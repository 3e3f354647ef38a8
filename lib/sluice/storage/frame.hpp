// The unit in which encoded rows are stored, spilled and exchanged.
#pragma once
#include <cstdint>

#include "sluice/base/buffer.hpp"
#include "sluice/base/ids.hpp"

namespace sluice::storage {

/// Rows are filed by bucket. A partition is one bucket, or several in a row.
using BucketId = std::uint32_t;

/// In memory, on disk and between ranks, a frame is this header, then its bytes, then padding to kFrameAlignment.
struct FrameHeader {
  BucketId bucket;
  PartitionId map;  ///< the partition that the rows came from; a bucket is always read in this order
  AttemptId attempt;
  std::uint32_t rows;
  std::uint64_t size;
};

inline constexpr std::size_t kFrameAlignment = 8;
static_assert(sizeof(FrameHeader) % kFrameAlignment == 0);

[[nodiscard]] constexpr std::uint64_t stored_size(const FrameHeader& header) {
  return sizeof(FrameHeader) + round_up(header.size, kFrameAlignment);
}

/// Some rows of one bucket from one task, encoded as one block. Does not own its bytes.
struct Frame {
  FrameHeader header;
  const std::byte* data;

  [[nodiscard]] ByteSpan bytes() const { return {data, header.size}; }
  /// The frame that is stored at `stored`.
  [[nodiscard]] static Frame at(const std::byte* stored) {
    return {*reinterpret_cast<const FrameHeader*>(stored), stored + sizeof(FrameHeader)};
  }
};

struct RowTotals {
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;

  RowTotals& operator+=(const RowTotals& other) {
    rows += other.rows;
    bytes += other.bytes;
    return *this;
  }
};

}  // namespace sluice::storage
