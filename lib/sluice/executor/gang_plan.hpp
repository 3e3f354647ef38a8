// Who is in a gang.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sluice/base/buffer.hpp"

namespace sluice {

enum class Members : std::uint8_t {
  per_slot,
  /// Each has all of its rank's cores for OpenMP, and may ask for an MPI_Comm.
  per_rank,
  /// The same with no MPI_Comm, so that a throw never ends the program.
  per_rank_without_mpi,
};

}  // namespace sluice

namespace sluice::executor {

struct GangPlan {
  Members members = Members::per_slot;
  std::vector<int> ranks;          ///< of each member, ascending
  std::vector<std::string> hosts;  ///< by rank
  std::optional<SharedBytes> state;
  double save_every = 0;  ///< seconds
  bool durable = false;   ///< there is a checkpoint folder
};

}  // namespace sluice::executor
