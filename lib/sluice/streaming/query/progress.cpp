#include "sluice/streaming/query/progress.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cmath>
#include <ranges>

#include "sluice/monitor/log_format.hpp"
#include "sluice/sql/types/temporal_text.hpp"
#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {
namespace {

using monitor::json_string;

std::int64_t whole_millis(double seconds) { return std::llround(seconds * 1e3); }

std::string identity_fields(const QueryIdentity& query) {
  return fmt::format(R"("id":"{}","runId":"{}","name":{})", query.id, query.run_id,
                     query.name.empty() ? "null" : json_string(query.name));
}

std::string row_fields(std::uint64_t rows, const Progress& batch) {
  const auto per = [rows](double seconds) { return seconds > 0 ? static_cast<double>(rows) / seconds : 0; };
  return fmt::format(R"("numInputRows":{},"inputRowsPerSecond":{:.1f},"processedRowsPerSecond":{:.1f})", rows,
                     per(batch.seconds_since_last_trigger), per(batch.seconds));
}

std::string operator_json(const OperatorProgress& state) {
  return fmt::format(R"({{"operatorName":{},"numRowsTotal":{},"numRowsUpdated":{},"numRowsRemoved":{},)"
                     R"("allUpdatesTimeMs":0,"allRemovalsTimeMs":0,"commitTimeMs":0,"memoryUsedBytes":{},)"
                     R"("numRowsDroppedByWatermark":{},"numShufflePartitions":1,"numStateStoreInstances":1}})",
                     json_string(state.name), state.rows, state.updated_rows, state.removed_rows, state.bytes,
                     state.late_rows);
}

}  // namespace

std::string iso_time(std::int64_t microseconds) {
  const auto time = std::chrono::floor<std::chrono::milliseconds>(std::chrono::microseconds(microseconds));
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::hh_mm_ss clock(time - day);
  std::string date;
  sql::format_date(date, day.count());
  return fmt::format("{}T{:02}:{:02}:{:02}.{:03}Z", date, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count());
}

std::string Progress::json() const {
  std::vector<std::string> times;
  for (const auto& [key, time] : {std::pair{"max", latest_event}, {"min", earliest_event}, {"watermark", watermark}})
    if (time) times.push_back(fmt::format(R"("{}":"{}")", key, iso_time(*time)));
  const auto source_json = [this](const SourceProgress& source) {
    return fmt::format(R"({{"description":{0},"startOffset":{1},"endOffset":{2},"latestOffset":{2},{3}}})",
                       json_string(source.description), source.start_offset, source.end_offset,
                       row_fields(source.rows, *this));
  };
  return fmt::format(
      R"({{{},"timestamp":"{}","batchId":{},"batchDuration":{},{},"durationMs":{{"latestOffset":{},"addBatch":{},)"
      R"("commitOffsets":{},"triggerExecution":{}}},"eventTime":{{{}}},"stateOperators":[{}],"sources":[{}],)"
      R"("sink":{{"description":{},"numOutputRows":{}}}}})",
      identity_fields(query), iso_time(timestamp), batch_id, whole_millis(seconds), row_fields(input_rows, *this),
      whole_millis(finding_seconds), whole_millis(running_seconds), whole_millis(committing_seconds),
      whole_millis(seconds), fmt::join(times, ","),
      fmt::join(state_operators | std::views::transform(operator_json), ","),
      fmt::join(sources | std::views::transform(source_json), ","), json_string(sink),
      output_rows ? fmt::to_string(*output_rows) : "-1");
}

QueryEvent QueryEvent::now(Kind kind, const QueryIdentity& query) {
  return {kind, fmt::format(R"({{{},"timestamp":"{}"}})", identity_fields(query), iso_time(microseconds_now()))};
}

QueryEvent QueryEvent::of(const Progress& progress) {
  return {Kind::progress, fmt::format(R"({{"progress":{}}})", progress.json())};
}

QueryEvent QueryEvent::terminated(const QueryIdentity& query, const std::optional<std::string>& error) {
  return {Kind::terminated, fmt::format(R"({{{},"exception":{},"errorClassOnException":{}}})", identity_fields(query),
                                        error ? json_string(*error) : "null", error ? R"("STREAM_FAILED")" : "null")};
}

}  // namespace sluice::streaming
