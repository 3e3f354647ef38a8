// Where streams come from, and how queries over them are started. docs/streaming.md lists the formats and options.
#pragma once
#include <stop_token>

#include "sluice/sql/api/session.hpp"
#include "sluice/streaming/query/streaming_query.hpp"
#include "sluice/streaming/query/trigger.hpp"

namespace sluice::sql {
struct WriteSpec;
}

namespace sluice::streaming {

class DataStreamReader {
 public:
  explicit DataStreamReader(std::shared_ptr<sql::SessionState> session) : session_(std::move(session)) {}

  /// One of files, "rate" or "rate-micro-batch". It is Parquet unless it is set.
  DataStreamReader& format(std::string name);
  DataStreamReader& option(std::string_view name, sql::OptionValue value);
  /// "id BIGINT, name STRING". Without one, the files that are there already must tell it.
  DataStreamReader& schema(std::string_view columns);
  DataStreamReader& schema(sql::Schema columns);

  /// A folder, which must exist, or a glob.
  [[nodiscard]] sql::DataFrame load(const std::string& path = {}) const;
  [[nodiscard]] sql::DataFrame parquet(const std::string& path) { return format("parquet").load(path); }
  [[nodiscard]] sql::DataFrame orc(const std::string& path) { return format("orc").load(path); }
  [[nodiscard]] sql::DataFrame arrow(const std::string& path) { return format("arrow").load(path); }
  [[nodiscard]] sql::DataFrame csv(const std::string& path) { return format("csv").load(path); }
  [[nodiscard]] sql::DataFrame json(const std::string& path) { return format("json").load(path); }
  [[nodiscard]] sql::DataFrame text(const std::string& path) { return format("text").load(path); }
  [[nodiscard]] sql::DataFrame hdf5(const std::string& path, const std::string& dataset) {
    return format("hdf5").option("dataset", dataset).load(path);
  }
  /// The files of a table, or a temporary view that is a stream.
  [[nodiscard]] sql::DataFrame table(const std::string& name) const;

 private:
  std::shared_ptr<sql::SessionState> session_;
  std::string format_ = "parquet";
  sql::SourceOptions options_;
  std::optional<sql::Schema> schema_;
};

class DataStreamWriter {
 public:
  using BatchFunction = std::function<void(const sql::DataFrame& rows, std::int64_t batch_id)>;
  /// For one that may take long, and should return or throw once the query is to stop.
  using StoppableBatchFunction =
      std::function<void(const sql::DataFrame& rows, std::int64_t batch_id, std::stop_token)>;

  explicit DataStreamWriter(sql::DataFrame frame) : frame_(std::move(frame)) {}

  /// One of files, "console", "memory" or "noop". It is Parquet unless it is set.
  DataStreamWriter& format(std::string name);
  /// "append", which is the default, "update" or "complete".
  DataStreamWriter& output_mode(std::string_view name);
  DataStreamWriter& option(std::string_view name, sql::OptionValue value);
  DataStreamWriter& partition_by(sql::DataFrame::Names columns);
  /// No two of a session's active queries share one. It also names a memory sink's view.
  DataStreamWriter& query_name(std::string name);
  DataStreamWriter& trigger(Trigger when);
  /// In place of a format. It is called on the query's thread, with a DataFrame that is good until it returns, of a
  /// copy of the session as it is at the start. After an interruption it gets the last batch again, with the same id
  /// and rows.
  DataStreamWriter& for_each_batch(BatchFunction function);
  DataStreamWriter& for_each_batch(StoppableBatchFunction function);

  /// Throws SqlError if the query cannot run incrementally, or its checkpoint is another query's.
  StreamingQuery start(const std::string& path = {}) const;
  /// Makes the table if there is none. Columns are matched by name.
  StreamingQuery to_table(const std::string& name) const;

 private:
  /// `files` is null for other sinks.
  StreamingQuery launch(const sql::PlanPtr& plan, const sql::WriteSpec* files) const;
  [[nodiscard]] std::optional<std::string> checkpoint_location(const sql::WriteSpec* files) const;

  sql::DataFrame frame_;
  std::string format_;
  OutputMode mode_ = OutputMode::append;
  sql::SourceOptions options_;
  sql::DataFrame::Names partition_columns_;
  std::string name_;
  Trigger trigger_;
  StoppableBatchFunction function_;
};

}  // namespace sluice::streaming
