// What a streaming query tells of itself.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sluice/streaming/incremental.hpp"

namespace sluice::streaming {

struct QueryIdentity {
  std::string id;      ///< the same in every run from one checkpoint
  std::string run_id;  ///< never the same
  std::string name;    ///< or empty

  [[nodiscard]] const std::string& title() const { return name.empty() ? id : name; }
};

struct SourceProgress {
  std::string description;
  /// As JSON.
  std::string start_offset;
  std::string end_offset;
  std::uint64_t rows = 0;
};

/// Of one batch. Times are microseconds since 1970.
struct Progress {
  QueryIdentity query = {};
  std::int64_t batch_id = 0;
  std::int64_t timestamp = 0;
  double seconds = 0;
  // Parts of that.
  double finding_seconds = 0;
  double running_seconds = 0;
  double committing_seconds = 0;
  double seconds_since_last_trigger = 0;

  std::uint64_t input_rows = 0;
  std::optional<std::uint64_t> output_rows = {};  ///< unknown for a function
  std::optional<std::int64_t> watermark = {};
  std::optional<std::int64_t> earliest_event = {};
  std::optional<std::int64_t> latest_event = {};
  std::vector<OperatorProgress> state_operators = {};
  std::vector<SourceProgress> sources = {};
  std::string sink = {};

  /// As Spark's StreamingQueryProgress.
  [[nodiscard]] std::string json() const;
};

struct QueryStatus {
  std::string message;
  bool is_data_available = false;
  bool is_trigger_active = false;
};

/// For listeners, with Spark's JSON.
struct QueryEvent {
  enum class Kind : std::uint8_t { started, progress, idle, terminated };

  Kind kind;
  std::string json;

  /// For `started` and `idle`.
  [[nodiscard]] static QueryEvent now(Kind kind, const QueryIdentity& query);
  [[nodiscard]] static QueryEvent of(const Progress& progress);
  [[nodiscard]] static QueryEvent terminated(const QueryIdentity& query, const std::optional<std::string>& error);
};

/// "2024-01-02T03:04:05.678Z"
[[nodiscard]] std::string iso_time(std::int64_t microseconds);

}  // namespace sluice::streaming
