// Rewrites a streaming query once, before it is taken apart into steps.
#pragma once
#include "sluice/streaming/plan/pieces.hpp"

namespace sluice::streaming {

/// The same columns, with no subquery, and no Reuse of a stream. Only the columns that are needed reach state. Filters
/// go below watermarks as they do in Spark, since that decides which rows move them.
///
/// A deduplication within the watermark gets the event time as a last key, so that it is not pruned. A Limit with no
/// count and no offset only marks a place that filters must not pass.
[[nodiscard]] PlanPtr prepare(const PlanPtr& analyzed);

}  // namespace sluice::streaming
