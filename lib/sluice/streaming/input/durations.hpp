// Lengths of time as users write them, and the time of day.
#pragma once
#include <cstdint>
#include <string_view>

namespace sluice::streaming {

/// Of an interval such as "10 minutes"; a month has 31 days. Throws SqlError, naming `what`, also if it is negative.
[[nodiscard]] std::int64_t microseconds_in(std::string_view interval, std::string_view what);
/// Since 1970.
[[nodiscard]] std::int64_t microseconds_now();

}  // namespace sluice::streaming
