// The numbers that name things. The driver issues them, and never reuses one.
#pragma once
#include <cstdint>

namespace sluice {

using JobId = std::uint64_t;
using StageId = std::uint64_t;
using DatasetId = std::uint64_t;
using PartitionId = std::uint32_t;
/// Tells one attempt at a task from every other attempt at any task of the same dataset.
using AttemptId = std::uint32_t;

inline constexpr PartitionId kMostPartitions = 1U << 24U;
inline constexpr int kDriverRank = 0;
inline constexpr int kNoRank = -1;

}  // namespace sluice
