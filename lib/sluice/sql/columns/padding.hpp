// The room after a vector's last value, which lets loops move whole registers.
#pragma once
#include <cstddef>

namespace sluice::sql {

inline constexpr std::size_t kVectorPadding = 32;

}  // namespace sluice::sql
