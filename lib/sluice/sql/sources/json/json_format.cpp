// JSON Lines: each line is an object, or an array of objects. With `multiLine`, each file is.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/json/json_values.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

/// About what parsing takes, for each byte of a line.
constexpr std::size_t kBytesPerByte = 12;

std::optional<std::string> separator_of(const SourceOptions& options) {
  return options.flag("multiLine") ? "" : odd_line_separator(options);
}

/// The objects in a part of a file.
class JsonRecords {
 public:
  JsonRecords(const SourceOptions& options, const std::string& encoding, const io::InputFile& file, FilePart part,
              executor::Task* task)
      : reader_(file, part, encoding, separator_of(options), task),
        parser_(options),
        bad_records_(options, ParseMode::fail_fast),
        is_by_line_(!separator_of(options)) {
    if (task != nullptr) memory_.emplace(task->workspace());
  }

  /// Gives `visit` each record of the next lines, or null for a bad one that the mode keeps. False at the end.
  bool next(FunctionRef<void(const JsonNode*)> visit) {
    const std::span<const std::string_view> lines = reader_.next();
    for (const std::string_view line : lines) {
      line_ = line;
      if (trim_blanks(line).empty()) continue;
      if (memory_) memory_->cover(kBytesPerByte * line.size());
      const JsonNode* const root = parser_.parse(line);
      if (root != nullptr && root->kind == JsonNode::Kind::object) {
        visit(root);
      } else if (root != nullptr && is_array_of_objects(*root)) {
        root->for_each_child([&visit](const JsonNode& record) { visit(&record); });
      } else if (bad_records_.mode == ParseMode::permissive) {
        reader_.stream().check_utf8(line);
        visit(nullptr);
      } else if (bad_records_.mode == ParseMode::fail_fast) {
        const bool may_go_on = is_by_line_ && root == nullptr && !trim_blanks(line).ends_with('}');
        fail_record(place(),
                    fmt::format("{} {}.{}", excerpt(line), root == nullptr ? parser_.fault() : "is not an object",
                                may_go_on ? " If a value takes several lines, set the option `multiLine`." : ""));
      }
    }
    return !lines.empty();
  }

  [[nodiscard]] const BadRecords& bad_records() const { return bad_records_; }
  // Of the record being visited.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::string place() const { return reader_.stream().describe(line_.data()); }

 private:
  static bool is_array_of_objects(const JsonNode& node) {
    bool all = node.kind == JsonNode::Kind::array;
    node.for_each_child([&all](const JsonNode& child) { all = all && child.kind == JsonNode::Kind::object; });
    return all;
  }

  LineReader reader_;
  JsonParser parser_;
  BadRecords bad_records_;
  bool is_by_line_;
  std::string_view line_;
  std::optional<storage::Reservation> memory_;
};

class JsonReader final : public Reader {
 public:
  JsonReader(const SourceOptions& options, const std::string& encoding, const Environment& environment,
             const PartContext& context)
      : context_(context),
        records_(options, encoding, context.file, context.part, &context.task),
        is_inferred_(options.flag(kInferredOption)),
        converter_(options, environment, is_inferred_ ? Spelling::exact : Spelling::usual),
        corrupt_(records_.bad_records().column_in(context.schema)),
        converted_(context.fields.begin(), context.fields.end()),
        row_(context.schema.size()) {
    for (const std::size_t field : context.fields) builders_.emplace_back(context.schema[field].type);
    // Which records are bad does not depend on which columns a query reads.
    if (records_.bad_records().mode == ParseMode::drop_malformed || std::ranges::count(converted_, corrupt_) > 0) {
      converted_.resize(row_.size());
      std::iota(converted_.begin(), converted_.end(), std::size_t{0});
    }
  }

  std::size_t next() override {
    rows_ = 0;
    while (rows_ == 0 && records_.next([this](const JsonNode* record) { add(record); })) continue;
    columns_.clear();
    for (VectorBuilder& builder : builders_) columns_.push_back(builder.finish());
    return rows_;
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    return rows.size() == rows_ ? columns_[position] : take(columns_[position], rows);
  }

 private:
  void add(const JsonNode* record) {
    const Schema& schema = context_.schema;
    if (record == nullptr)
      members_.assign(schema.size(), nullptr);
    else
      converter_.find_members(*record, schema, members_);
    for (const std::size_t field : converted_) {
      const JsonNode* const member = members_[field];
      row_[field] = member == nullptr ? Value() : converter_.convert(*member, schema[field].type, member->key);
    }
    const std::string fault = converter_.take_fault();
    if (!fault.empty()) {
      if (is_inferred_) fail_sample(records_.place(), fault);
      if (records_.bad_records().mode == ParseMode::fail_fast) fail_record(records_.place(), fault);
      if (records_.bad_records().mode == ParseMode::drop_malformed) return;
    }
    if (corrupt_ && (record == nullptr || !fault.empty()))
      row_[*corrupt_] = Value::of_text(std::string(records_.line()));
    for (std::size_t i = 0; i < builders_.size(); ++i) builders_[i].add_value(row_[context_.fields[i]]);
    ++rows_;
  }

  const PartContext& context_;
  JsonRecords records_;
  bool is_inferred_;
  JsonConverter converter_;
  std::optional<std::size_t> corrupt_;
  std::vector<std::size_t> converted_;
  std::vector<const JsonNode*> members_;
  std::vector<Value> row_;
  std::vector<VectorBuilder> builders_;
  std::vector<VectorPtr> columns_;
  std::size_t rows_ = 0;
};

class JsonFormat final : public TextFileFormat {
 public:
  JsonFormat(const SourceOptions& options, const Environment& environment)
      : TextFileFormat(options, ".json", !separator_of(options)), environment_(environment) {}

  Schema infer_schema(std::span<const io::InputFile> files) override {
    JsonTypeGuess guess(options(), environment_, Spelling::exact);
    bool has_bad_records = false;
    for (const auto& [file, part, most_bytes] : sample(files).parts) {
      JsonRecords records(options(), encoding(), *file, part, nullptr);
      std::uint64_t bytes = 0;
      const auto add = [&](const JsonNode* record) {
        has_bad_records = has_bad_records || record == nullptr;
        if (record != nullptr) guess.add(*record);
        bytes += records.line().size();
      };
      while (bytes < most_bytes && records.next(add)) continue;
    }
    const Type type = guess.type().value_or(Type());
    Schema schema(type.fields().begin(), type.fields().end());
    const std::string corrupt = BadRecords(options(), ParseMode::fail_fast).column;
    if (has_bad_records && !find_field(schema, corrupt))
      schema.insert(std::ranges::lower_bound(schema, corrupt, {}, &Field::name), {corrupt, TypeId::string});
    return schema;
  }

  void check_schema(const Schema& schema, bool writing) override {
    for (const Field& field : schema)
      if (field.type.is(TypeId::interval) || (!writing && !has_only_string_keys(field.type)))
        fail_column_type("JSON", field);
    if (writing)
      (void)JsonFormatter(options(), environment_, true);
    else
      (void)BadRecords(options(), ParseMode::fail_fast).column_in(schema);
  }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return std::make_unique<JsonReader>(options(), encoding(), environment_, context);
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& /*task*/) override {
    return write_lines(path, {},
                       [schema, formatter = JsonFormatter(options(), environment_, true)](
                           std::string& out, const Batch& batch, std::size_t row) mutable {
                         formatter.format_object(out, schema, batch.columns, row);
                       });
  }

 private:
  const Environment& environment_;
};

}  // namespace

std::unique_ptr<FileFormat> make_json_format(const SourceOptions& options, const Environment& environment) {
  return std::make_unique<JsonFormat>(options, environment);
}

}  // namespace sluice::sql
