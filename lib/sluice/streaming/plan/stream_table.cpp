#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/incremental.hpp"

namespace sluice::streaming {

const sql::TableStatistics& StreamTable::statistics() const {
  static const sql::TableStatistics unknown{.rows = 1e6};
  return unknown;
}

sql::ScanPlan StreamTable::plan_scan(const sql::ScanRequest& /*request*/) const {
  sql::fail("UNSUPPORTED_FEATURE.BATCH_QUERY_OF_STREAM",
            fmt::format("a query of the stream {} has no end, so it must be run with writeStream.start()", name()));
}

bool is_streaming(const sql::PlanPtr& plan) {
  bool found = false;
  sql::analyzer::for_each_plan(plan, [&found](const sql::Plan& part) {
    const auto* scan = part.as<sql::node::Scan>();
    found |= scan != nullptr && dynamic_cast<const StreamTable*>(scan->table.get()) != nullptr;
  });
  return found;
}

}  // namespace sluice::streaming
