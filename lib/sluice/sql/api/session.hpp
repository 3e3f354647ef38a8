// Where DataFrames come from, and how they are written.
#pragma once
#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/sources/options.hpp"

namespace sluice {
class Context;
}

namespace sluice::streaming {
class DataStreamReader;
class StreamingQueryManager;
}  // namespace sluice::streaming

namespace sluice::sql {

class Udf;

/// The value of an option or a setting: a string, a bool or a number.
struct OptionValue {
  OptionValue(std::string value) : text(std::move(value)) {}
  OptionValue(const char* value) : text(value) {}
  OptionValue(char value) : text(1, value) {}
  OptionValue(bool value) : text(value ? "true" : "false") {}
  OptionValue(std::integral auto value) : text(std::to_string(value)) {}
  OptionValue(double value);

  std::string text;
};

/// Paths are files, folders or globs.
class DataFrameReader {
 public:
  explicit DataFrameReader(std::shared_ptr<SessionState> session) : session_(std::move(session)) {}

  DataFrameReader& format(std::string name);
  DataFrameReader& option(std::string_view name, OptionValue value);
  /// "id BIGINT, name STRING".
  DataFrameReader& schema(std::string_view columns);
  DataFrameReader& schema(Schema columns);

  /// The files are listed now. The format is Parquet unless it was set.
  [[nodiscard]] DataFrame load(const std::string& path) const { return load_all({path}); }
  [[nodiscard]] DataFrame load_all(const std::vector<std::string>& paths) const;
  [[nodiscard]] DataFrame parquet(const std::string& path) { return format("parquet").load(path); }
  [[nodiscard]] DataFrame orc(const std::string& path) { return format("orc").load(path); }
  [[nodiscard]] DataFrame arrow(const std::string& path) { return format("arrow").load(path); }
  [[nodiscard]] DataFrame csv(const std::string& path) { return format("csv").load(path); }
  [[nodiscard]] DataFrame json(const std::string& path) { return format("json").load(path); }
  [[nodiscard]] DataFrame text(const std::string& path) { return format("text").load(path); }
  [[nodiscard]] DataFrame hdf5(const std::string& path, const std::string& dataset) {
    return format("hdf5").option("dataset", dataset).load(path);
  }

 private:
  std::shared_ptr<SessionState> session_;
  std::string format_ = "parquet";
  SourceOptions options_;
  std::optional<Schema> schema_;
};

/// It writes a folder of files, which readers see whole or not at all.
class DataFrameWriter {
 public:
  explicit DataFrameWriter(DataFrame frame) : frame_(std::move(frame)) {}

  DataFrameWriter& format(std::string name);
  /// "error", which is the default, "append", "overwrite" or "ignore".
  DataFrameWriter& mode(std::string name);
  DataFrameWriter& option(std::string_view name, OptionValue value);
  DataFrameWriter& partition_by(DataFrame::Names columns);
  DataFrameWriter& bucket_by(std::uint32_t buckets, DataFrame::Names columns);
  /// Within each bucket.
  DataFrameWriter& sort_by(DataFrame::Names columns);

  void save(const std::string& path) const;
  void parquet(const std::string& path) { format("parquet").save(path); }
  void orc(const std::string& path) { format("orc").save(path); }
  void arrow(const std::string& path) { format("arrow").save(path); }
  void csv(const std::string& path) { format("csv").save(path); }
  void json(const std::string& path) { format("json").save(path); }
  void text(const std::string& path) { format("text").save(path); }
  void hdf5(const std::string& path) { format("hdf5").save(path); }
  /// In the warehouse. Appending matches the columns by name.
  void save_as_table(const std::string& name) const;
  /// Matches the columns by position.
  void insert_into(const std::string& name) const;

 private:
  DataFrame frame_;
  std::string format_ = "parquet";
  std::string mode_ = "error";
  SourceOptions options_;
  DataFrame::Names partition_columns_;
  std::uint32_t buckets_ = 0;
  DataFrame::Names bucket_columns_;
  DataFrame::Names sort_columns_;
};

/// A cheap handle on settings, temporary views and caches. Neither it nor its DataFrames may outlive the Context.
class Session {
 public:
  explicit Session(Context& context);

  /// A command takes effect at once, and a query when an action asks for its rows. `parameters` are the values of
  /// `:name`, and under "1", "2" and so on those of each `?`; they are never read as SQL.
  // NOLINTNEXTLINE(*-nodiscard)
  DataFrame sql(std::string_view statement, const std::map<std::string, Operand>& parameters = {}) const;
  [[nodiscard]] DataFrame table(const std::string& name) const;
  [[nodiscard]] DataFrameReader read() const { return DataFrameReader(state_); }
  [[nodiscard]] streaming::DataStreamReader read_stream() const;
  [[nodiscard]] streaming::StreamingQueryManager streams() const;

  /// One column, "id", from `start` up to but not including `end`.
  [[nodiscard]] DataFrame range(std::int64_t start, std::int64_t end, std::int64_t step,
                                std::optional<Partitions> partitions = {}) const;
  [[nodiscard]] DataFrame range(std::int64_t start, std::int64_t end, std::optional<Partitions> partitions = {}) const {
    return range(start, end, 1, partitions);
  }
  [[nodiscard]] DataFrame range(std::int64_t end) const { return range(0, end); }

  /// A struct's members give their names to the columns, a tuple's are _1, _2 and so on, and any other row is one
  /// column, "value". `names` replace those.
  template <class T>
  [[nodiscard]] DataFrame create_data_frame(const std::vector<T>& rows, const DataFrame::Names& names = {}) const;
  template <class T>
  [[nodiscard]] DataFrame create_data_frame(const Rdd<T>& rows, const DataFrame::Names& names = {}) const;
  [[nodiscard]] DataFrame create_data_frame(const arrow::Table& table) const;
  [[nodiscard]] DataFrame create_data_frame(Schema schema, std::vector<Batch> batches) const;

  /// SQL can then call it.
  void register_udf(const std::string& name, const Udf& function) const;

  /// As SET.
  void set(const std::string& key, const OptionValue& value) const;
  [[nodiscard]] std::optional<std::string> get(const std::string& key) const;
  /// From any thread: the running action throws JobCancelled.
  void cancel() const;

 private:
  /// The rows of `batches` are Batches.
  [[nodiscard]] DataFrame of_dataset(Schema schema, std::shared_ptr<scheduler::Dataset> batches) const;

  std::shared_ptr<SessionState> state_;
};

}  // namespace sluice::sql
