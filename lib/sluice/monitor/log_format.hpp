// The event log's lines, which docs/monitoring.md describes.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sluice/base/events.hpp"

namespace sluice::monitor {

/// Raised when a field changes its meaning. New events and fields do not raise it, as readers pass over them.
inline constexpr unsigned kLogFormat = 1;
/// Every log begins with this.
inline constexpr std::string_view kLogOpening = R"({"event":"run_started")";

struct RunStarted {
  unsigned format = kLogFormat;
  std::vector<std::string> command;
  std::string date;  ///< ISO 8601, in UTC
  std::string slurm_job;
  // Of each rank.
  std::vector<std::string> hosts;
  std::vector<unsigned> slots;
  std::vector<std::uint64_t> memory;
  std::map<std::string, std::string> settings;  ///< as given; empty for a default
};

/// Written when nothing else has been for a while, to tell how long a killed run lasted.
struct Alive {};

struct RunEnded {
  int status = 0;
};

/// An event of a later version of Sluice.
struct Unknown {};

struct LogEntry {
  double time = 0;
  std::variant<Unknown, RunStarted, Alive, RunEnded, event::JobStarted, event::StageStarted, event::ExchangeEnded,
               event::TaskEnded, event::RoundEnded, event::CacheChanged, event::StageEnded, event::RanksLost,
               event::JobEnded, event::QueryEnded, event::BatchEnded>
      detail;
};

struct LogLine {
  std::string run;  ///< tells apart the runs that share a file
  LogEntry entry;
};

void append_line(std::string& text, std::string_view run, LogEntry entry);
/// Nothing if the line is damaged.
[[nodiscard]] std::optional<LogLine> parse_line(std::string_view line);

[[nodiscard]] std::string_view name_of(TaskOutcome outcome);
/// In quotes, with any bytes that are not UTF-8 replaced.
[[nodiscard]] std::string json_string(std::string_view text);

}  // namespace sluice::monitor
