#include "sluice/monitor/log_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

namespace sluice {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RepeatedDataset, id, name, persisted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlanOperator, depth, text, rows, seconds)
}  // namespace sluice

namespace sluice::monitor {
namespace {

using Json = nlohmann::json;
using Detail = decltype(LogEntry::detail);

/// In the order of Detail's alternatives.
constexpr auto kEventNames = std::to_array<std::string_view>(
    {"unknown", "run_started", "alive", "run_ended", "job_started", "stage_started", "exchange_ended", "task_ended",
     "round_ended", "cache_changed", "stage_ended", "ranks_lost", "job_ended", "query_ended", "batch_ended"});
static_assert(kEventNames.size() == std::variant_size_v<Detail>);

constexpr auto kOutcomeNames =
    std::to_array<std::string_view>({"succeeded", "failed", "refused", "too_large", "input_missing", "cancelled"});

// Each event's fields, for the writer and the reader alike.

void fields(Unknown& /*e*/, auto& /*field*/) {}
void fields(Alive& /*e*/, auto& /*field*/) {}
void fields(RunEnded& e, auto& field) { field("status", e.status); }
void fields(RunStarted& e, auto& field) {
  field("format", e.format);
  if (e.format > kLogFormat) return;
  field("command", e.command)("date", e.date)("slurm_job", e.slurm_job);
  field("hosts", e.hosts)("slots", e.slots)("memory", e.memory)("settings", e.settings);
}
void fields(event::JobStarted& e, auto& field) {
  field("job", e.job)("name", e.name)("line", e.line)("group", e.labels.group)("description", e.labels.description);
}
void fields(event::StageStarted& e, auto& field) {
  field("job", e.job)("stage", e.stage)("name", e.name)("tasks", e.tasks)("gang", e.gang);
  field("steps", e.steps)("parents", e.parents)("repeats", e.repeats);
}
void fields(event::ExchangeEnded& e, auto& field) { field("stage", e.stage)("bytes", e.bytes)("seconds", e.seconds); }
void fields(event::TaskEnded& e, auto& field) {
  field("stage", e.stage)("partition", e.partition)("attempt", e.attempt)("rank", e.rank)("slot", e.slot);
  field("cores", e.cores)("outcome", e.outcome)("error", e.error)("started", e.started);
  Metrics& m = e.metrics;
  field("seconds", m.task_seconds)("rows", m.rows);
  const auto unless_zero = [&field](const char* key, auto& value) {
    if (field.kReads || value != 0) field(key, value);
  };
  unless_zero("input_bytes", m.input_bytes);
  unless_zero("shuffle_read_bytes", m.shuffle_read_bytes);
  unless_zero("shuffle_write_rows", m.shuffle_write_rows);
  unless_zero("shuffle_write_bytes", m.shuffle_write_bytes);
  unless_zero("spill_bytes", m.spill_bytes);
  unless_zero("result_bytes", m.result_bytes);
  unless_zero("peak_memory", m.peak_memory);
  unless_zero("repeat_seconds", m.repeat_seconds);
}
void fields(event::RoundEnded& e, auto& field) {
  field("stage", e.stage)("round", e.point.round)("loss", e.point.loss);
}
void fields(event::CacheChanged& e, auto& field) {
  field("dataset", e.dataset)("name", e.name)("level", e.level)("partitions", e.partitions)("held", e.held);
  field("bytes", e.bytes)("freed", e.freed);
}
void fields(event::StageEnded& e, auto& field) { field("stage", e.stage)("succeeded", e.succeeded); }
void fields(event::RanksLost& e, auto& field) { field("ranks", e.ranks); }
void fields(event::JobEnded& e, auto& field) {
  field("job", e.job)("succeeded", e.succeeded)("cancelled", e.cancelled)("error", e.error);
}
void fields(event::QueryEnded& e, auto& field) { field("title", e.title)("seconds", e.seconds)("plan", e.plan); }
void fields(event::BatchEnded& e, auto& field) {
  field("query", e.query)("batch", e.batch)("seconds", e.seconds)("input_rows", e.input_rows)("late_rows", e.late_rows);
  field("state_rows", e.state_rows)("state_bytes", e.state_bytes)("watermark", e.watermark);
}

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Numbers, which are nearly all of a log, bypass the JSON library's tree.
struct FieldWriter {
  static constexpr bool kReads = false;
  std::string& text;

  template <class T>
  FieldWriter& operator()(const char* key, const T& value) {
    if constexpr (std::is_integral_v<T>) {
      fmt::format_to(std::back_inserter(text), ",\"{}\":{}", key, value);
    } else if constexpr (std::is_floating_point_v<T>) {
      if (!std::isfinite(value)) return put(key, "null");
      fmt::format_to(std::back_inserter(text), ",\"{}\":{:.12g}", key, value);
    } else if constexpr (std::is_same_v<T, TaskOutcome>) {
      fmt::format_to(std::back_inserter(text), R"(,"{}":"{}")", key, name_of(value));
    } else if constexpr (std::is_same_v<T, std::optional<RepeatedDataset>>) {
      if (value) put(key, dump(*value));
    } else if (!value.empty()) {
      put(key, dump(value));
    }
    return *this;
  }

  FieldWriter& put(std::string_view key, std::string_view json) {
    fmt::format_to(std::back_inserter(text), ",\"{}\":{}", key, json);
    return *this;
  }
};

struct FieldReader {
  static constexpr bool kReads = true;
  const Json& object;

  template <class T>
  FieldReader& operator()(const char* key, T& value) {
    const auto found = object.find(key);
    if (found == object.end()) return *this;
    if constexpr (std::is_floating_point_v<T>) {
      value = found->is_null() ? std::numeric_limits<T>::quiet_NaN() : found->template get<T>();
    } else if constexpr (std::is_same_v<T, TaskOutcome>) {
      const auto name = std::ranges::find(kOutcomeNames, found->template get_ref<const std::string&>());
      value =
          name == kOutcomeNames.end() ? TaskOutcome::failed : static_cast<TaskOutcome>(name - kOutcomeNames.begin());
    } else if constexpr (std::is_same_v<T, std::optional<RepeatedDataset>>) {
      found->get_to(value.emplace());
    } else {
      found->get_to(value);
    }
    return *this;
  }
};

}  // namespace

void append_line(std::string& text, std::string_view run, LogEntry entry) {
  fmt::format_to(std::back_inserter(text), R"({{"event":"{}","run":"{}","time":{:.6f})",
                 kEventNames[entry.detail.index()], run, entry.time);
  FieldWriter writer{text};
  std::visit([&writer](auto& detail) { fields(detail, writer); }, entry.detail);
  text += "}\n";
}

std::optional<LogLine> parse_line(std::string_view line) {
  try {
    const Json object = Json::parse(line);
    LogLine parsed{object.at("run").get<std::string>(), {object.at("time").get<double>(), {}}};
    const auto name = std::ranges::find(kEventNames, object.at("event").get_ref<const std::string&>());
    if (name == kEventNames.end()) return parsed;
    FieldReader reader{object};
    boost::mp11::mp_with_index<kEventNames.size()>(
        static_cast<std::size_t>(name - kEventNames.begin()),
        [&](auto index) { fields(parsed.entry.detail.emplace<index>(), reader); });
    return parsed;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string_view name_of(TaskOutcome outcome) { return kOutcomeNames[static_cast<std::size_t>(outcome)]; }

std::string json_string(std::string_view text) { return dump(std::string(text)); }

}  // namespace sluice::monitor
