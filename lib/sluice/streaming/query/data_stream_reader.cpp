// DataStreamReader, and what Session and DataFrame have for streams.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/scope.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/streaming/input/durations.hpp"
#include "sluice/streaming/input/source.hpp"
#include "sluice/streaming/query/data_stream.hpp"
#include "sluice/streaming/query/registry.hpp"

namespace sluice::streaming {

DataStreamReader& DataStreamReader::format(std::string name) {
  format_ = std::move(name);
  return *this;
}

DataStreamReader& DataStreamReader::option(std::string_view name, sql::OptionValue value) {
  options_.set(name, std::move(value.text));
  return *this;
}

DataStreamReader& DataStreamReader::schema(std::string_view columns) { return schema(sql::parse_schema(columns)); }

DataStreamReader& DataStreamReader::schema(sql::Schema columns) {
  schema_ = std::move(columns);
  return *this;
}

sql::DataFrame DataStreamReader::load(const std::string& path) const {
  StreamTablePtr stream;
  if (sql::find_format(format_)) {
    const std::string folder = path.empty() ? options_.text("path") : path;
    if (folder.empty()) sql::fail("PATH_NOT_FOUND", "A stream of files needs the path of a folder.");
    stream = file_stream({format_, {folder}, options_, schema_}, session_->config.environment());
  } else if (sql::same_name(format_, "rate") || sql::same_name(format_, "rate-micro-batch")) {
    if (schema_) sql::refuse(fmt::format("a schema for the source `{}`", format_));
    stream = sql::same_name(format_, "rate") ? rate_stream(options_) : rate_micro_batch_stream(options_);
  } else {
    sql::fail("DATA_SOURCE_NOT_FOUND",
              fmt::format("There is no source of streams '{}'. Use parquet, orc, arrow, csv, json, "
                          "text, hdf5, rate or rate-micro-batch.",
                          format_));
  }
  return {session_, sql::analyzed_of(sql::scan_of(std::move(stream)))};
}

sql::DataFrame DataStreamReader::table(const std::string& name) const {
  const sql::syntax::Name parts = sql::parse_name(name);
  const sql::TableRecord record = session_->get(parts);
  if (record.is_view()) {
    sql::DataFrame view(session_, session_->analyze(sql::syntax::make_relation(sql::syntax::rel::Table{parts})));
    if (!view.is_streaming()) sql::refuse(fmt::format("reading the view `{}`, which is no stream, as one", name));
    return view;
  }
  sql::TableSpec spec{.format = record.definition.format,
                      .paths = {session_->warehouse().location_of(record)},
                      .options = record.definition.options,
                      .schema = session_->open(record)->schema(),
                      .partition_columns = record.definition.partition_columns,
                      .may_be_missing = true};
  for (const auto& [key, value] : options_.entries) spec.options.set(key, value);
  return {session_,
          sql::analyzed_of(sql::scan_of(file_stream(std::move(spec), session_->config.environment())), {record.name})};
}

}  // namespace sluice::streaming

namespace sluice::sql {

streaming::DataStreamReader Session::read_stream() const { return streaming::DataStreamReader(state_); }

streaming::StreamingQueryManager Session::streams() const {
  return streaming::StreamingQueryManager(streaming::Registry::of(*state_));
}

bool DataFrame::is_streaming() const { return streaming::is_streaming(analyzed()->plan); }
streaming::DataStreamWriter DataFrame::write_stream() const { return streaming::DataStreamWriter(*this); }

DataFrame DataFrame::drop_duplicates_within_watermark(const Names& columns) const {
  return derive(syntax::make_relation(syntax::rel::DropDuplicates{columns, true}, {relation()}));
}

DataFrame DataFrame::with_watermark(const std::string& time, std::string_view delay) const {
  const std::int64_t microseconds = streaming::microseconds_in(delay, "The watermark's delay");
  Analyzed marked = *derive(relation()).analyzed();
  const DataFrame input(session(), std::make_shared<const Analyzed>(marked));
  const PlanPtr chosen = input.select({Column(time)}).analyzed()->plan;
  const auto* const project = chosen->as<node::Project>();
  const auto column = std::ranges::find_if(marked.plan->output, [project](const Attribute& each) {
    return project != nullptr && project->columns.size() == 1 && same_expr(*project->columns[0].expr, *reference(each));
  });
  if (column == marked.plan->output.end())
    fail("EVENT_TIME_MUST_BE_TOP_LEVEL_COLUMN", fmt::format("`{}` is not a column of its own; select it first.", time));
  if (!column->type.is(TypeId::timestamp)) {
    fail("EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE",
         fmt::format("The event time `{}` is {}, and must be TIMESTAMP.", time, column->type.sql()));
  }
  marked.plan = make_plan(node::Watermark{reference(*column), microseconds}, {marked.plan});
  marked.scope = analyzer::share({marked.scope->columns});
  return {session(), std::make_shared<const Analyzed>(std::move(marked))};
}

}  // namespace sluice::sql
