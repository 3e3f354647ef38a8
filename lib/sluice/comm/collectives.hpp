// Operations that every surviving rank calls, in the same order, from one thread. They wait without spinning for
// long, work in a world of one, and throw PeerLost.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/buffer.hpp"
#include "sluice/comm/world.hpp"

namespace sluice::comm {

/// Returns the `bytes` of rank `root`, which may exceed 2 GiB.
[[nodiscard]] SharedBytes broadcast(World& world, int root, SharedBytes bytes);

enum class Combine : std::uint8_t { sum, max };

/// Combines equally long arrays element by element. Only the driver's rank gets the result.
[[nodiscard]] std::vector<std::uint64_t> reduce(World& world, std::vector<std::uint64_t> values, Combine how);

struct RankError {
  int rank;
  std::string message;
};

/// Gives every rank the error of the lowest rank that has one. It is also a barrier.
[[nodiscard]] std::optional<RankError> agree_on_error(World& world, const std::optional<std::string>& own);

/// The last operation. Either every survivor returns, or every survivor throws: none ends MPI while another repairs it.
void agree_to_end(World& world);

/// Each survivor's `bytes`, in rank order, on the driver's rank. For small values.
[[nodiscard]] std::vector<SharedBytes> gather(World& world, const SharedBytes& bytes);

struct NodeValues {
  std::vector<SharedBytes> values;
  std::size_t own;  ///< this rank's place in them
};

/// The `bytes` of the ranks that share this one's memory. For small values, before any rank is lost.
[[nodiscard]] NodeValues gather_on_node(World& world, const SharedBytes& bytes);

}  // namespace sluice::comm
