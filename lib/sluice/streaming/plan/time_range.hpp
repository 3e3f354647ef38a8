// What a join's condition says of how long one side's rows can still find a match.
#pragma once
#include "sluice/streaming/plan/event_time.hpp"

namespace sluice::streaming {

/// Once the other side's watermark is W, a row has had all its matches if its event time is at or before W plus the
/// result. Nothing unless a term of the condition puts `own` after `other`, give or take a constant. Both are columns.
[[nodiscard]] std::optional<std::int64_t> lead_of(const ExprPtr& condition, sql::ColumnId own, sql::ColumnId other);

}  // namespace sluice::streaming
