// When a streaming query runs its batches.
#pragma once
#include <chrono>
#include <cstdint>
#include <string_view>

namespace sluice::streaming {

struct Trigger {
  enum class Kind : std::uint8_t { processing_time, available_now, once };

  Kind kind = Kind::processing_time;
  std::chrono::microseconds interval = {};

  /// A batch starts at most once in each interval. By default it starts as soon as there is work.
  [[nodiscard]] static Trigger processing_time(std::chrono::microseconds interval) { return {.interval = interval}; }
  /// As "10 seconds".
  [[nodiscard]] static Trigger processing_time(std::string_view interval);
  /// As many batches as it takes for what is there at the start, and then the query ends.
  [[nodiscard]] static Trigger available_now() { return {Kind::available_now}; }
  /// All that in one batch.
  [[nodiscard]] static Trigger once() { return {Kind::once}; }
};

}  // namespace sluice::streaming
