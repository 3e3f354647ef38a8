// The all-to-all exchange of byte streams.
#pragma once
#include <optional>
#include <span>

#include "sluice/comm/collectives.hpp"

namespace sluice::comm {

/// One rank's ends of the streams to and from every other rank.
class Streams {
 public:
  virtual ~Streams() = default;
  /// Puts the next bytes for rank `to` at the start of `space`, and returns how many. Zero ends that stream.
  /// Streams stay 8-byte aligned if every count is a multiple of 8.
  [[nodiscard]] virtual std::size_t produce(int to, std::span<std::byte> space) = 0;
  virtual void consume(int from, ByteSpan bytes) = 0;
};

/// Runs the streams to their ends, in rounds of MPI_Ialltoallv of a few megabytes, so they may be of any length.
/// Collective. If `streams` throws on any rank, all ranks stop after that round and return the same error.
[[nodiscard]] std::optional<RankError> exchange(World& world, Streams& streams);

}  // namespace sluice::comm
