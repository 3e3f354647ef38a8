#include "sluice/sql/api/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/api/udf.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

DataFrame frame_of(const std::shared_ptr<SessionState>& session, TablePtr table) {
  return {session, analyzed_of(scan_of(std::move(table)))};
}

}  // namespace

OptionValue::OptionValue(double value) : text(fmt::to_string(value)) {}

DataFrameReader& DataFrameReader::format(std::string name) {
  format_ = std::move(name);
  return *this;
}

DataFrameReader& DataFrameReader::option(std::string_view name, OptionValue value) {
  options_.set(name, std::move(value.text));
  return *this;
}

DataFrameReader& DataFrameReader::schema(std::string_view columns) { return schema(parse_schema(columns)); }

DataFrameReader& DataFrameReader::schema(Schema columns) {
  schema_ = std::move(columns);
  return *this;
}

DataFrame DataFrameReader::load_all(const std::vector<std::string>& paths) const {
  return frame_of(session_, open_table({format_, paths, options_, schema_}, session_->config.environment()));
}

DataFrameWriter DataFrame::write() const { return DataFrameWriter(*this); }

DataFrameWriter& DataFrameWriter::format(std::string name) {
  format_ = std::move(name);
  return *this;
}

DataFrameWriter& DataFrameWriter::mode(std::string name) {
  mode_ = std::move(name);
  return *this;
}

DataFrameWriter& DataFrameWriter::option(std::string_view name, OptionValue value) {
  options_.set(name, std::move(value.text));
  return *this;
}

DataFrameWriter& DataFrameWriter::partition_by(DataFrame::Names columns) {
  partition_columns_ = std::move(columns);
  return *this;
}

DataFrameWriter& DataFrameWriter::bucket_by(std::uint32_t buckets, DataFrame::Names columns) {
  if (buckets == 0 || columns.empty())
    fail("INVALID_BUCKET_COUNT", "bucket_by needs at least one bucket and one column");
  buckets_ = buckets;
  bucket_columns_ = std::move(columns);
  return *this;
}

DataFrameWriter& DataFrameWriter::sort_by(DataFrame::Names columns) {
  sort_columns_ = std::move(columns);
  return *this;
}

void DataFrameWriter::save(const std::string& path) const {
  write_files(*frame_.session(), frame_.analyzed()->plan,
              {format_,
               path,
               options_,
               parse_save_mode(mode_),
               partition_columns_,
               {buckets_, bucket_columns_, sort_columns_}});
}

void DataFrameWriter::save_as_table(const std::string& name) const {
  using Existing = statement::IfExists;
  SessionState& session = *frame_.session();
  const SaveMode chosen = parse_save_mode(mode_);
  const TableRecord table = session.record_for(parse_name(name), false);
  const syntax::Name full_name{table.database, table.name};
  if (const auto old = session.existing(table); old && chosen == SaveMode::append) {
    const statement::TableDefinition& defined = old->definition;
    const auto differ = [](const auto& given, const auto& own) {
      return !given.empty() && !std::ranges::equal(given, own, same_name);
    };
    if ((!same_name(format_, "parquet") && !same_name(format_, defined.format)) ||
        differ(partition_columns_, defined.partition_columns) || differ(bucket_columns_, defined.bucketing.columns) ||
        (buckets_ > 0 && buckets_ != defined.bucketing.buckets))
      fail("_LEGACY_ERROR_TEMP_1163",
           fmt::format("`{}` has another format, partitions or buckets; to append, leave those out", old->full_name()));
    return run(session, statement::Insert{.table = full_name, .by_name = true, .query = frame_.relation()}, options_);
  }
  const Existing if_exists = chosen == SaveMode::overwrite ? Existing::replace
                             : chosen == SaveMode::ignore  ? Existing::ignore
                                                           : Existing::fail;
  run(session,
      statement::CreateTable{full_name,
                             if_exists,
                             false,
                             {{}, format_, options_, partition_columns_, {buckets_, bucket_columns_, sort_columns_}},
                             frame_.relation()});
}

void DataFrameWriter::insert_into(const std::string& name) const {
  if (!partition_columns_.empty() || buckets_ > 0)
    throw UsageError(
        "insert_into follows the table's own partitions and buckets; leave out partition_by and bucket_by");
  run(*frame_.session(),
      statement::Insert{.table = parse_name(name),
                        .overwrite = parse_save_mode(mode_) == SaveMode::overwrite,
                        .query = frame_.relation()},
      options_);
}

Session::Session(Context& context) : state_(std::make_shared<SessionState>(context)) {}

DataFrame Session::sql(std::string_view statement, const std::map<std::string, Operand>& parameters) const {
  Parameters values;
  for (const auto& [name, value] : parameters) values.emplace(name, value.column().expression());
  return {state_, execute(*state_, statement, values), std::string(statement)};
}

DataFrame Session::table(const std::string& name) const {
  return {state_, state_->analyze(syntax::make_relation(syntax::rel::Table{parse_name(name)})), name};
}

DataFrame Session::range(std::int64_t start, std::int64_t end, std::int64_t step,
                         std::optional<Partitions> partitions) const {
  return frame_of(state_,
                  range_table(start, end, step, partitions ? std::optional(partitions->count()) : std::nullopt));
}

DataFrame Session::create_data_frame(Schema schema, std::vector<Batch> batches) const {
  return frame_of(state_, local_table(std::move(schema), std::move(batches)));
}

DataFrame Session::of_dataset(Schema schema, std::shared_ptr<scheduler::Dataset> batches) const {
  return frame_of(state_, dataset_table("RDD", std::move(schema), std::move(batches)));
}

void Session::register_udf(const std::string& name, const Udf& function) const {
  state_->functions.insert_or_assign(lower_case(name), function.definition());
}

void Session::set(const std::string& key, const OptionValue& value) const { state_->config.set(key, value.text); }
std::optional<std::string> Session::get(const std::string& key) const { return state_->config.find(key); }
void Session::cancel() const { state_->cancel(); }

}  // namespace sluice::sql
