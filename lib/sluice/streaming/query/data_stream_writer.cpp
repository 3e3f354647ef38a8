#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "sluice/base/hash.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/run_folder.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/streaming/query/data_stream.hpp"
#include "sluice/streaming/query/execution.hpp"

namespace sluice::streaming {
namespace {

std::shared_ptr<sql::SessionState> copy_of(sql::SessionState& session) {
  auto copy = std::make_shared<sql::SessionState>(session.context());
  copy->config = session.config;
  copy->database = session.database;
  copy->functions = session.functions;
  copy->streams = Registry::of(session);
  for (const sql::TableRecord& record : session.temporaries())
    if (record.database.empty()) copy->update(record);
  return copy;
}

/// The plan's columns in the table's order and types.
sql::PlanPtr fitted_to(const sql::TableRecord& table, const sql::PlanPtr& plan) {
  const sql::Schema given = sql::schema_of(*plan);
  const sql::Schema wanted = table.schema();
  for (const sql::Field& field : given) (void)sql::position_in(wanted, field.name);
  sql::node::Project project;
  for (const sql::Field& field : wanted) {
    const sql::Attribute& column = plan->output[sql::position_in(given, field.name)];
    if (!sql::can_store(column.type, field.type)) {
      sql::fail("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
                fmt::format("The column `{}` is {} in the stream, and {} in the table `{}`.", field.name,
                            column.type.sql(), field.type.sql(), table.full_name()));
    }
    project.columns.push_back(sql::named(field.name, sql::cast_to(sql::reference(column), field.type)));
  }
  return sql::make_plan(std::move(project), {plan});
}

void require_stream(const sql::DataFrame& frame) {
  if (!frame.is_streaming()) sql::fail("WRITE_STREAM_NOT_ALLOWED", "Only a stream can be written as one; use write.");
}

}  // namespace

DataStreamWriter& DataStreamWriter::format(std::string name) {
  format_ = std::move(name);
  return *this;
}

DataStreamWriter& DataStreamWriter::output_mode(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>({"append", "update", "complete"});
  const auto found = std::ranges::find(kNames, sql::lower_case(name));
  if (found == kNames.end())
    sql::fail("STREAMING_OUTPUT_MODE.INVALID",
              fmt::format("There is no output mode '{}'. Use append, update or complete.", name));
  mode_ = static_cast<OutputMode>(found - kNames.begin());
  return *this;
}

DataStreamWriter& DataStreamWriter::option(std::string_view name, sql::OptionValue value) {
  options_.set(name, std::move(value.text));
  return *this;
}

DataStreamWriter& DataStreamWriter::partition_by(sql::DataFrame::Names columns) {
  partition_columns_ = std::move(columns);
  return *this;
}

DataStreamWriter& DataStreamWriter::query_name(std::string name) {
  name_ = std::move(name);
  return *this;
}

DataStreamWriter& DataStreamWriter::trigger(Trigger when) {
  trigger_ = when;
  return *this;
}

DataStreamWriter& DataStreamWriter::for_each_batch(BatchFunction function) {
  return for_each_batch([call = std::move(function)](const sql::DataFrame& rows, std::int64_t batch_id,
                                                     const std::stop_token& /*stop*/) { call(rows, batch_id); });
}

DataStreamWriter& DataStreamWriter::for_each_batch(StoppableBatchFunction function) {
  function_ = std::move(function);
  return *this;
}

StreamingQuery DataStreamWriter::start(const std::string& path) const {
  require_stream(frame_);
  if (function_ || sql::same_name(format_, "console") || sql::same_name(format_, "memory") ||
      sql::same_name(format_, "noop")) {
    if (!partition_columns_.empty()) sql::refuse("partitioning a stream's output that is not files");
    return launch(frame_.analyzed()->plan, nullptr);
  }
  const sql::WriteSpec files{format_.empty() ? "parquet" : sql::lower_case(format_),
                             path.empty() ? options_.text("path") : path, options_, sql::SaveMode::append,
                             partition_columns_};
  if (!sql::find_format(files.format)) {
    sql::fail("DATA_SOURCE_NOT_FOUND",
              fmt::format("There is no sink for streams '{}'. Use parquet, orc, arrow, csv, json, "
                          "text, hdf5, console, memory or noop.",
                          format_));
  }
  if (files.path.empty()) sql::fail("PATH_NOT_FOUND", "A stream that is written to files needs the path of a folder.");
  return launch(frame_.analyzed()->plan, &files);
}

StreamingQuery DataStreamWriter::to_table(const std::string& name) const {
  require_stream(frame_);
  if (function_) sql::refuse("writing a stream to a table and to a function");
  sql::SessionState& session = *frame_.session();
  const sql::TableRecord wanted = session.record_for(sql::parse_name(name), false);
  const bool is_new = !session.existing(wanted);
  if (is_new) {
    sql::statement::TableDefinition definition{.format = format_.empty() ? "parquet" : sql::lower_case(format_),
                                               .options = options_,
                                               .partition_columns = partition_columns_,
                                               .location = options_.find("path")};
    for (const char* own : {"path", "checkpointlocation"}) definition.options.entries.erase(own);
    for (const sql::Field& field : frame_.schema()) definition.columns.push_back({{field.name, field.type}});
    sql::run(session, sql::statement::CreateTable{.name = {wanted.database, wanted.name}, .definition = definition});
  }
  const sql::TableRecord table = session.existing(wanted).value();
  try {
    if (table.is_view() || table.definition.bucketing.buckets > 0)
      sql::refuse("writing a stream to a view or a bucketed table");
    if (!format_.empty() && !sql::same_name(format_, table.definition.format))
      sql::refuse(fmt::format("writing {} to a table of {}", format_, table.definition.format));
    if (!partition_columns_.empty() &&
        !std::ranges::equal(partition_columns_, table.definition.partition_columns, sql::same_name))
      sql::refuse("partitioning a stream by other columns than its table");
    sql::WriteSpec files = sql::write_spec_of(session, table, sql::SaveMode::append);
    files.options.entries.insert_range(options_.entries);
    return launch(fitted_to(table, frame_.analyzed()->plan), &files);
  } catch (...) {
    if (is_new) session.remove(table);
    throw;
  }
}

std::optional<std::string> DataStreamWriter::checkpoint_location(const sql::WriteSpec* files) const {
  namespace fs = std::filesystem;
  if (const auto given = options_.find("checkpointLocation"); given && !given->empty()) return given;
  const sql::SessionState& session = *frame_.session();
  std::string parent = session.config.find("spark.sql.streaming.checkpointLocation").value_or("");
  if (const std::string& runs = session.context().settings().checkpoint_dir; parent.empty() && !runs.empty())
    parent = fs::path(runs) / "streams";
  if (files == nullptr) {
    // A memory sink's rows go with the process, so a later run has to start over.
    if (parent.empty() || name_.empty() || (!function_ && sql::same_name(format_, "memory"))) return std::nullopt;
    return fs::path(parent) / scheduler::as_file_name(name_);
  }
  if (parent.empty()) {
    sql::fail("STREAMING_CHECKPOINT_LOCATION_NOT_SPECIFIED",
              "A stream that is written to files needs a checkpoint: set the option `checkpointLocation`, or "
              "--checkpoint-dir.");
  }
  const std::string output = (fs::absolute(sql::local_path(files->path)) / "").lexically_normal();
  return fs::path(parent) / fmt::format("{:016x}", hash_bytes(output.data(), output.size()));
}

StreamingQuery DataStreamWriter::launch(const sql::PlanPtr& plan, const sql::WriteSpec* files) const try {
  sql::SessionState& session = *frame_.session();
  const std::shared_ptr<Registry> registry = Registry::of(session);
  if (!name_.empty() && std::ranges::contains(StreamingQueryManager(registry).active(), name_, &StreamingQuery::name))
    throw UsageError(fmt::format("a query named '{}' is already active in this session", name_));
  const sql::QueryOptions options = session.config.query_options();
  auto incremental = std::make_unique<IncrementalPlan>(session.context(), plan, mode_);

  MemorySink made;
  if (files != nullptr) {
    if (mode_ != OutputMode::append) {
      sql::fail("STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE",
                "Files are only added to, so they take the output mode append. Use a function for each batch.");
    }
    made.sink = file_sink(*files, plan, options.environment);
  } else if (function_) {
    made.sink = function_sink([function = function_, copy = copy_of(session)](const Delivery& delivery) {
      function(sql::DataFrame(copy, sql::analyzed_of(delivery.rows)), delivery.batch, delivery.stop);
    });
  } else if (sql::same_name(format_, "memory")) {
    if (name_.empty())
      sql::fail("STREAMING_QUERY_NAME_NOT_SPECIFIED", "A memory sink needs a query name, for its view.");
    made = memory_sink(name_, sql::schema_of(*plan), mode_);
  } else {
    made.sink = sql::same_name(format_, "console") ? console_sink(options_) : noop_sink();
  }
  auto batches = std::make_unique<MicroBatches>(session.context(), std::move(incremental), std::move(made.sink),
                                                options, checkpoint_location(files));
  if (made.table) sql::create_view(session, name_, sql::scan_of(made.table), sql::statement::IfExists::replace);
  return Execution::start(
      {std::move(batches), registry, name_, trigger_, "== Analyzed Logical Plan ==\n" + sql::describe(*plan)});
} catch (const std::filesystem::filesystem_error& error) {
  io::throw_file_error("start a stream with", error.path1().native(), error.code().value());
}

}  // namespace sluice::streaming
