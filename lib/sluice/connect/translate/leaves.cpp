// The relations that have no input: the client's own rows, ranges, stored DataFrames and SQL text.
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/scope/scope_exit.hpp>
#include <random>
#include <ranges>

#include "sluice/base/hash.hpp"
#include "sluice/base/units.hpp"
#include "sluice/connect/translate/literals.hpp"
#include "sluice/connect/translate/translator.hpp"
#include "sluice/connect/translate/types.hpp"
#include "sluice/connect/translate/uploaded_rows.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

void require_valid_arrow(const arrow::Status& status) {
  if (!status.ok()) throw UsageError("the DataFrame's rows are not valid Arrow data: " + status.message());
}

/// Gathers the batches of Arrow streams, in the types of a schema that the client states or that the first one has.
class LocalRows {
 public:
  LocalRows(ClientSession& session, const std::string* schema)
      : session_(session), environment_(session.sql->config.environment()) {
    if (schema != nullptr) schema_ = described_schema_of(*schema);
  }

  void add(std::string_view stream) {
    const auto bytes = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(stream));
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    const auto reader = arrow::ipc::RecordBatchStreamReader::Open(bytes, options);
    require_valid_arrow(reader.status());
    const sql::Schema own = sql::from_arrow(*(*reader)->schema());
    if (!schema_) schema_ = DescribedSchema{own};
    if (own.size() != schema_->fields.size())
      sql::fail("ASSIGNMENT_ARITY_MISMATCH",
                fmt::format("the rows have {} column(s), and their schema has {}", own.size(), schema_->fields.size()));
    for (const auto& batch : **reader) {
      require_valid_arrow(batch.status());
      require_valid_arrow((*batch)->ValidateFull());
      for (std::int64_t first = 0; first < (*batch)->num_rows(); first += sql::kBatchRows)
        add_batch(sql::from_arrow(*(*batch)->Slice(first, sql::kBatchRows)));
    }
  }

  [[nodiscard]] sql::DataFrame finish() {
    if (!schema_) throw UsageError("a DataFrame with no rows needs a schema");
    sql::DataFrame frame = frame_of_table(session_, sql::local_table(schema_->fields, std::move(batches_)));
    if (std::ranges::all_of(schema_->metadata, &std::string::empty)) return frame;
    sql::Columns described;
    for (const auto& [field, metadata] : std::views::zip(schema_->fields, schema_->metadata))
      described.emplace_back(sql::syntax::make_expression(sql::syntax::expr::Alias{{field.name}, metadata},
                                                          {frame.column_at(described.size()).expression()}));
    return frame.select(described);
  }

 private:
  void add_batch(sql::Batch batch) {
    for (auto [column, field] : std::views::zip(batch.columns, schema_->fields)) {
      if (column->type != field.type) column = sql::cast_vector(column, field.type, environment_);
      for (std::size_t row = 0; !field.nullable && row < batch.rows; ++row)
        if (column->is_null(row))
          sql::fail("NULLABLE_COLUMN_OR_FIELD",
                    fmt::format("the column `{}` has a null, which its schema forbids", field.name));
    }
    batches_.push_back(std::move(batch));
  }

  ClientSession& session_;
  sql::Environment environment_;
  std::optional<DescribedSchema> schema_;
  std::vector<sql::Batch> batches_;
};

sql::Parameters parameters_of(Translator& translator, Message query) {
  sql::Parameters parameters;
  std::size_t position = 0;
  for (const Message literal : query.list("pos_args"))
    parameters[std::to_string(++position)] = literal_column(literal).expression();
  for (const Message value : query.list("pos_arguments"))
    parameters[std::to_string(++position)] = translator.expression(value);
  for (const Message entry : query.list("args"))
    parameters[entry.text("key")] = literal_column(entry["value"]).expression();
  for (const Message entry : query.list("named_arguments"))
    parameters[entry.text("key")] = translator.expression(entry["value"]);
  return parameters;
}

std::uint64_t stamp_of_files(Message source) {
  std::vector<std::string> paths = source.texts("paths");
  for (const auto& [option, value] : source.text_map("options"))
    if (sql::same_name(option, "path")) paths.push_back(value);
  std::uint64_t stamp = 0;
  try {
    for (const io::InputFile& file : io::list_files(paths))
      stamp = mix(mix(mix(stamp, hash_bytes(file.path.data(), file.path.size())), file.size),
                  static_cast<std::uint64_t>(file.modified_ns));
  } catch (const FileError&) {
    return std::random_device()();  // so they are opened again, which says what is wrong
  }
  return stamp;
}

}  // namespace

sql::DataFrame frame_of_table(ClientSession& session, sql::TablePtr table) {
  return {session.sql, sql::analyzed_of(sql::scan_of(std::move(table)))};
}

sql::DataFrame local_frame(Translator& translator, Message local) {
  LocalRows rows(translator.session, local.text("schema").empty() ? nullptr : &local.text("schema"));
  if (local.has("data")) rows.add(local.text("data"));
  return rows.finish();
}

sql::DataFrame cached_local_frame(Translator& translator, Message cached) {
  const OwnedMessage local("LocalRelation", translator.session.part<UploadedRows>().read(cached.text("hash")));
  return local_frame(translator, local.view());
}

sql::DataFrame chunked_local_frame(Translator& translator, Message chunked) {
  ClientSession& session = translator.session;
  const UploadedRows& uploaded = session.part<UploadedRows>();
  const std::vector<std::string> hashes = chunked.texts("dataHashes");
  std::uint64_t bytes = 0;
  for (const std::string& hash : hashes) bytes += uploaded.size_of(hash);
  if (bytes > room_for_uploads(session))
    throw UsageError(
        fmt::format("the rows of createDataFrame take {}, and the driver has room for {}; put them in a file that the "
                    "ranks can read, or raise --memory",
                    format_size(bytes), format_size(room_for_uploads(session))));
  const std::string schema = chunked.has("schemaHash") ? uploaded.read(chunked.text("schemaHash")) : "";
  LocalRows rows(session, schema.empty() ? nullptr : &schema);
  for (const std::string& hash : hashes) rows.add(uploaded.read(hash));
  return rows.finish();
}

sql::DataFrame remote_frame(Translator& translator, Message remote) {
  const auto found = translator.session.frames.find(remote.text("relation_id"));
  if (found == translator.session.frames.end())
    throw UsageError(fmt::format("the session no longer has the DataFrame {}", remote.text("relation_id")));
  return found->second;
}

sql::DataFrame range_frame(Translator& translator, Message range) {
  std::optional<std::uint32_t> partitions;
  if (range.has("num_partitions"))
    partitions = static_cast<std::uint32_t>(std::max<std::int64_t>(range.integer("num_partitions"), 0));
  return frame_of_table(translator.session, sql::range_table(range.integer("start"), range.integer("end"),
                                                             range.integer("step"), partitions));
}

sql::DataFrame sql_frame(Translator& translator, Message query, const std::vector<Message>& references) {
  sql::SessionState& state = *translator.session.sql;
  std::vector<sql::TableRecord> views;
  const boost::scope::scope_exit forget([&] {
    for (const sql::TableRecord& view : views) state.remove(view);
  });
  for (const Message reference : references) {
    if (!reference.has("subquery_alias")) continue;
    sql::TableRecord view = state.record_for({reference["subquery_alias"].text("alias")}, true);
    if (state.existing(view))
      sql::fail("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS",
                fmt::format("a DataFrame argument has the name of the view `{}`", view.name));
    view.plan = translator.frame(reference).analyzed()->plan;
    state.update(views.emplace_back(std::move(view)));
  }
  const std::string& text = query.text("query");
  return {translator.session.sql, sql::execute(state, text, parameters_of(translator, query)), text};
}

std::uint64_t stamp_of(const ClientSession& session, Message relation) {
  if (relation.has("read")) return stamp_of_files(relation["read"]["data_source"]);
  if (!relation.has("cached_remote_relation")) return 0;
  const auto found = session.frames.find(relation["cached_remote_relation"].text("relation_id"));
  return found == session.frames.end() ? 0 : std::bit_cast<std::uintptr_t>(found->second.analyzed()->plan.get());
}

}  // namespace sluice::connect
