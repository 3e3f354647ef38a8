// Windows of time. The analyzer takes the calls "window" and "session_window" apart, into these:
//
//   window_start(time)           the start of the latest window that holds the time
//   window_starts(time)          an array of the starts of all that do
//   window_from(start)           the struct of a window's start and end
//   session_window(start, end)   the same of one row's session. To group by it is to merge those that touch.
#pragma once
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// The value of a call of "window" and of its three parts, in microseconds.
struct WindowSpacing {
  std::int64_t length;
  std::int64_t slide;
  std::int64_t offset;
};

[[nodiscard]] WindowSpacing spacing_of(const Expr& call);
[[nodiscard]] Value spacing_value(const WindowSpacing& spacing);
[[nodiscard]] ExprPtr window_start(const ExprPtr& window);
[[nodiscard]] ExprPtr window_end(const ExprPtr& window);
/// A timestamp's microseconds since 1970, plus `shift`, as a BIGINT that stops at its bounds.
[[nodiscard]] ExprPtr shifted_micros(const ExprPtr& time, std::int64_t shift);

}  // namespace sluice::sql
