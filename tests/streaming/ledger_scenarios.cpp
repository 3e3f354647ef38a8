// The program that kills_test.sh interrupts.
#include <fmt/format.h>

#include <fstream>
#include <sluice/sql.hpp>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

/// Three queries over the folder `in`: one with much state, one with little, and one with a function. With an
/// argument, they end when they have read it all.
const Scenario ledger("ledger", [](Context& context, const Arguments& arguments) {
  const sql::Session session(context);
  const sql::DataFrame events = session.read_stream()
                                    .schema("id BIGINT, second BIGINT")
                                    .option("maxFilesPerTrigger", 1)
                                    .csv("in")
                                    .select_expr({"id", "timestamp_seconds(second) AS time"});
  const auto writer = [&](const sql::DataFrame& rows, const std::string& name) {
    return rows.write_stream()
        .option("checkpointLocation", "checkpoints/" + name)
        .trigger(arguments.empty() ? streaming::Trigger() : streaming::Trigger::available_now());
  };
  const sql::DataFrame counts = events.with_watermark("time", "10 seconds")
                                    .group_by({sql::expr("window(time, '30 seconds')")})
                                    .count()
                                    .select_expr({"unix_seconds(window.start) AS start", "count"});
  const auto write_batch = [](const sql::DataFrame& rows, std::int64_t batch) {
    rows.select({"id"}).write().mode("overwrite").csv(fmt::format("copies/batch={}", batch));
  };
  const std::vector queries{writer(events.select_expr({"id", "repeat('x', 200) || id AS padding"})
                                       .distinct()
                                       .select_expr({"id", "id % 2 AS odd"}),
                                   "ids")
                                .format("csv")
                                .partition_by({"odd"})
                                .start("ids"),
                            writer(counts, "counts").format("csv").start("counts"),
                            writer(events, "copies").for_each_batch(write_batch).start()};
  std::ofstream("started").flush();
  if (arguments.empty()) session.streams().await_any_termination();
  for (const streaming::StreamingQuery& query : queries) query.await_termination();
});

}  // namespace
}  // namespace sluice::test
