// Which columns a watermark speaks of. A column stays one under another name, and so does a window of it.
#pragma once
#include <map>

#include "sluice/streaming/plan/pieces.hpp"

namespace sluice::streaming {

struct EventTime {
  /// The watermark's, in microseconds.
  std::int64_t delay = 0;
  /// The length of the window, if the column is just its start.
  std::int64_t shift = 0;
};

using EventTimes = std::map<sql::ColumnId, EventTime>;

/// Of the node's output, from those of its inputs.
[[nodiscard]] EventTimes event_times_of(const sql::Plan& plan, const EventTimes& below);

/// What is compared with the watermark, as a BIGINT: a timestamp, or the end of a window. A null is never passed.
[[nodiscard]] ExprPtr moment_of(const ExprPtr& value, EventTime time = {});
/// The moment of the one event time among the columns, or null if there is none. `user` is as "an aggregation".
[[nodiscard]] ExprPtr only_moment(std::span<const Attribute> columns, const EventTimes& times, std::string_view user);

}  // namespace sluice::streaming
