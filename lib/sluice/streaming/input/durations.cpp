#include "sluice/streaming/input/durations.hpp"

#include <fmt/format.h>

#include <chrono>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/interval_text.hpp"

namespace sluice::streaming {

std::int64_t microseconds_in(std::string_view interval, std::string_view what) {
  constexpr sql::Int128 kDay = 86'400'000'000;
  constexpr sql::Int128 kLongest = kDay * 366 * 1000;
  const std::optional<sql::Interval> parsed = sql::parse_interval(interval);
  const sql::Int128 length =
      parsed ? (sql::Int128{parsed->months} * 31 + parsed->days) * kDay + parsed->microseconds : -1;
  if (length < 0 || length > kLongest) {
    sql::fail("CANNOT_PARSE_INTERVAL",
              fmt::format("{} is '{}', and must be a length of time such as '10 seconds', from none up to 1000 years.",
                          what, interval));
  }
  return static_cast<std::int64_t>(length);
}

std::int64_t microseconds_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now()).time_since_epoch().count();
}

}  // namespace sluice::streaming
