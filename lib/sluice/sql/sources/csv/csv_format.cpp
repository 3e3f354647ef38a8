// CSV files: their headers, the inference of their schema, and what becomes of bad records.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/sources/csv/csv_part.hpp"
#include "sluice/sql/sources/csv/csv_values.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kNoColumn = ~std::size_t{0};
constexpr std::size_t kMostColumns = 20'480;

struct CsvSettings {
  CsvSettings(const SourceOptions& given, const Environment& environment, const std::string& encoding)
      : options(given),
        layout{CsvDialect(given), encoding, given.flag("header"),
               static_cast<std::uint64_t>(std::max<std::int64_t>(given.integer("skipRows", 0), 0))},
        bad_records(given, ParseMode::fail_fast),
        is_inferred(given.flag(kInferredOption)),
        parser(given, environment, is_inferred ? Spelling::exact : Spelling::usual) {}

  const SourceOptions& options;
  CsvLayout layout;
  BadRecords bad_records;
  bool is_inferred;
  ValueParser parser;
};

[[noreturn]] void fail_start(const CsvPart& part, std::string_view cause) {
  fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
       fmt::format("The first record of '{}', {}, {}", part.stream().file().path, excerpt(part.first_text()), cause));
}

/// Unless the user has named a separator, refuses a first record that another one plainly splits.
void check_separator(const CsvSettings& settings, const CsvPart& part) {
  if (part.first_text().starts_with("sep=") && part.first_text().size() == 5)
    fail_start(part, "is a spreadsheet's note of the separator. Set the option `sep` to that, and `skipRows` to 1.");
  if (settings.options.find("sep") || settings.options.find("delimiter")) return;
  if (!settings.layout.has_header && part.first_fields().size() > 1) return;
  std::map<char, std::size_t> counts;
  bool is_quoted = false;
  for (const char c : part.first_text()) {
    is_quoted = is_quoted != (c == settings.layout.dialect.quote);
    if (!is_quoted) ++counts[c];
  }
  for (const char other : {'\t', ';', '|'}) {
    if (counts[other] <= counts[',']) continue;
    fail_start(
        part,
        fmt::format("seems to be split by {:?}. Set the option `sep` to that, or to ',' if commas are meant.", other));
  }
}

/// As Spark makes them: a column with no name is _c and its position, and equal names get their positions too.
std::vector<std::string> column_names(const CsvSettings& settings, const CsvPart& part) {
  std::vector<std::string> names = part.first_fields();
  if (names.size() > kMostColumns) fail_start(part, fmt::format("has more than {} fields.", kMostColumns));
  if (settings.layout.has_header && !part.first_is_sound())
    fail_start(part, "has a misplaced quote. Check the options `sep`, `quote` and `escape`.");
  std::map<std::string, std::size_t> uses;
  for (const std::string& name : names) ++uses[lower_case(name)];
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!settings.layout.has_header || names[i].empty() || names[i] == settings.layout.dialect.null_text)
      names[i] = fmt::format("_c{}", i);
    else if (uses[lower_case(names[i])] > 1)
      names[i] += std::to_string(i);
  }
  return names;
}

/// Whether a record is well formed. If not, it throws unless the mode allows for that.
bool check_record(const CsvSettings& settings, const CsvPart& part, const CsvRecord& record, std::size_t width) {
  if (record.fields == width && record.fault == QuoteFault::none) [[likely]]
    return true;
  const std::string_view text = part.tokens().text_of(record);
  const bool has_backslash =
      !settings.options.find("escape") && text.contains(std::string{'\\', settings.layout.dialect.quote});
  if (has_backslash && (record.fault != QuoteFault::none || settings.bad_records.mode == ParseMode::fail_fast)) {
    fail(
        "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
        fmt::format("At {}: {} seems to have a backslash before each quote within quotes, as Spark writes them. If so, "
                    "set the option `escape` to a backslash, and otherwise to a quote.",
                    part.describe(record), excerpt(text)));
  }
  // It would swallow all the records after it.
  const bool is_runaway = record.fault == QuoteFault::unclosed && text.find_first_of("\r\n") < text.size() - 2;
  if (is_runaway) {
    fail(
        "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
        fmt::format("At {}: a quote in {} is never closed. If quotes mean nothing in this file, set the option `quote` "
                    "to ''.",
                    part.describe(record), excerpt(text)));
  }
  if (settings.bad_records.mode != ParseMode::fail_fast) return false;
  if (record.fault != QuoteFault::none) {
    fail_record(part.describe(record),
                fmt::format("{} has {}.", excerpt(text),
                            record.fault == QuoteFault::stray ? "text after a closing quote" : "an unclosed quote"));
  }
  fail_record(part.describe(record),
              fmt::format("{} has {} fields, not {}.{}", excerpt(text), record.fields, width,
                          part.first_fields().size() < record.fields
                              ? " If the file starts with a title or notes, set `skipRows` or `comment`."
                              : ""));
}

class CsvReader final : public Reader {
 public:
  CsvReader(const CsvSettings& settings, const PartContext& context)
      : settings_(settings),
        context_(context),
        part_(settings.layout, context.file, context.part, &context.task),
        columns_(part_.tokens(), settings.parser) {
    if (!settings.is_inferred) corrupt_ = settings.bad_records.column_in(context.schema);
    match_columns();
  }

  std::size_t next() override {
    while (part_.next()) {
      const std::span<const CsvRecord> records = part_.tokens().records();
      is_bad_.resize(records.size());
      for (std::size_t i = 0; i < records.size(); ++i)
        is_bad_[i] = check_record(settings_, part_, records[i], width_) ? 0 : 1;
      kept_.resize(records.size());
      std::iota(kept_.begin(), kept_.end(), 0U);

      // Which records are bad does not depend on which columns a query reads.
      const bool drops = settings_.bad_records.mode == ParseMode::drop_malformed;
      if (!settings_.is_inferred && (drops || (corrupt_ && std::ranges::count(context_.fields, *corrupt_) > 0))) {
        for (std::size_t field = 0; field < places_.size(); ++field) {
          (void)convert(field, kept_);
          for (const std::uint32_t record : columns_.bad()) is_bad_[record] = 1;
        }
      }
      if (drops) std::erase_if(kept_, [this](std::uint32_t record) { return is_bad_[record] != 0; });
      if (!kept_.empty()) return kept_.size();
    }
    return 0;
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    if (kept_.size() < is_bad_.size()) {
      chosen_.clear();
      for (const std::uint32_t row : rows) chosen_.push_back(kept_[row]);
      rows = chosen_;
    }
    const std::size_t field = context_.fields[position];
    if (field != corrupt_) return convert(field, rows);
    VectorBuilder texts(TypeId::string, rows.size());
    for (const std::uint32_t row : rows)
      is_bad_[row] != 0 ? texts.add_text(part_.tokens().text_of(part_.tokens().records()[row])) : texts.add_null();
    return texts.finish();
  }

 private:
  /// By position, unless the schema came from headers, or is to be checked against them.
  void match_columns() {
    const Schema& schema = context_.schema;
    for (std::size_t field = 0; field < schema.size(); ++field)
      places_.push_back(field == corrupt_ ? kNoColumn : width_++);
    if (part_.first_fields().empty()) return;
    if (width_ > 1) check_separator(settings_, part_);
    if (!settings_.layout.has_header || (!settings_.is_inferred && settings_.options.flag("enforceSchema", true)))
      return;
    const std::vector<std::string> names = column_names(settings_, part_);
    if (settings_.is_inferred) {
      std::ranges::fill(places_, kNoColumn);
      width_ = names.size();
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::optional<std::size_t> field =
          i < schema.size() && schema[i].name == names[i] ? i : find_field(schema, names[i]);
      if (!field && settings_.is_inferred)
        fail_sample(fmt::format("the header of '{}'", context_.file.path), fmt::format("`{}` is new.", names[i]));
      if (!field || (!settings_.is_inferred && places_[*field] != i))
        fail_start(part_, fmt::format("has `{}` where the schema does not.", names[i]));
      places_[*field] = i;
    }
  }

  VectorPtr convert(std::size_t field, Selection records) {
    const Field& wanted = context_.schema[field];
    const NewVector vector = columns_.convert(records, places_[field], wanted.type);
    if (wanted.type.physical() == Physical::text) vector->heaps.push_back(part_.stream().memory());
    if (columns_.bad().empty() || (!settings_.is_inferred && settings_.bad_records.mode != ParseMode::fail_fast))
      return vector;
    const std::uint32_t record = records[columns_.bad().front()];
    const std::string cause = fmt::format("the column `{}` is {}, and cannot hold {}.", wanted.name, wanted.type.sql(),
                                          excerpt(columns_.texts({&record, 1}, places_[field]).front()));
    const std::string place = part_.describe(part_.tokens().records()[record]);
    settings_.is_inferred ? fail_sample(place, cause) : fail_record(place, cause);
    return vector;
  }

  const CsvSettings& settings_;
  const PartContext& context_;
  CsvPart part_;
  CsvColumns columns_;
  std::optional<std::size_t> corrupt_;
  std::vector<std::size_t> places_;  // of the schema's fields in a record
  std::size_t width_ = 0;
  std::vector<std::uint8_t> is_bad_;
  std::vector<std::uint32_t> kept_;
  std::vector<std::uint32_t> chosen_;
};

/// Columns are matched by name, so files may have them in any order.
class CsvInference {
 public:
  explicit CsvInference(const CsvSettings& settings) : settings_(settings) {}

  void add(const SamplePart& sample) {
    CsvPart part(settings_.layout, *sample.file, sample.part, nullptr);
    if (part.first_fields().empty()) return;
    check_separator(settings_, part);
    std::vector<std::size_t> fields = fields_of(part);
    if (!settings_.layout.has_header) {
      fields.resize(schema_.size());
      std::iota(fields.begin(), fields.end(), std::size_t{0});
    }
    CsvColumns columns(part.tokens(), settings_.parser);
    const bool infers_types = settings_.options.flag("inferSchema");
    for (std::uint64_t bytes = 0; bytes < sample.most_bytes && part.next();) {
      const std::span<const CsvRecord> records = part.tokens().records();
      if (bytes == 0 && sample.part.begin == 0) check_title(part);
      if (!infers_types) break;
      std::vector<std::uint32_t> kept;
      for (std::uint32_t i = 0; i < records.size(); ++i) {
        if (check_record(settings_, part, records[i], fields.size()) ||
            settings_.bad_records.mode == ParseMode::permissive)
          kept.push_back(i);
      }
      for (std::size_t i = 0; i < fields.size(); ++i) guesses_[fields[i]].add(columns.texts(kept, i), settings_.parser);
      bytes += records.back().end - records.front().begin + 1;
    }
  }

  [[nodiscard]] Schema finish(bool saw_everything) {
    for (std::size_t i = 0; i < schema_.size(); ++i) {
      Type& type = schema_[i].type;
      type = guesses_[i].type(settings_.options.flag("preferDate", true));
      if (!saw_everything && type.is(TypeId::int32)) type = TypeId::int64;
      if (!saw_everything && type.is(TypeId::decimal)) type = Type::decimal(kMostDigits, 0);
    }
    return std::move(schema_);
  }

 private:
  std::vector<std::size_t> fields_of(const CsvPart& part) {
    std::vector<std::size_t> fields;
    if (!settings_.layout.has_header && !schema_.empty()) return fields;
    bool shares_a_name = schema_.empty();
    for (std::string& name : column_names(settings_, part)) {
      const auto [entry, is_new] = positions_.emplace(lower_case(name), schema_.size());
      if (!is_new && std::ranges::count(fields, entry->second) > 0)
        fail_start(part, fmt::format("has `{}` twice.", name));
      fields.push_back(entry->second);
      shares_a_name = shares_a_name || !is_new;
      if (is_new) schema_.push_back({std::move(name), TypeId::string});
    }
    if (!shares_a_name) fail_start(part, "has none of the names in the headers of the files before it.");
    guesses_.resize(schema_.size());
    return fields;
  }

  /// A spreadsheet pads a title with separators, so that it has as many fields as the header below it.
  void check_title(const CsvPart& part) const {
    const auto filled = [](const std::vector<std::string>& fields) {
      return fields.size() - static_cast<std::size_t>(std::ranges::count(fields, ""));
    };
    const std::vector<std::string>& first = part.first_fields();
    if (!settings_.layout.has_header || settings_.options.find("skipRows")) return;
    if (first.size() < 2 || filled(first) > (first.front().empty() ? 0 : 1)) return;
    fail_start(part,
               "seems to be a title or an empty row, not a header. Set the option `skipRows` to the number of lines "
               "before the header, or to 0.");
  }

  const CsvSettings& settings_;
  Schema schema_;
  std::map<std::string, std::size_t> positions_;
  std::vector<CsvTypeGuess> guesses_;
};

class CsvFormat final : public TextFileFormat {
 public:
  CsvFormat(const SourceOptions& options, const Environment& environment)
      : TextFileFormat(options, ".csv", !options.flag("multiLine")), environment_(environment) {
    if (odd_line_separator(options)) refuse("a `lineSep` in CSV other than LF, CRLF or CR");
    for (const char* option : {"charToEscapeQuoteEscaping", "unescapedQuoteHandling"})
      if (options.find(option)) refuse(fmt::format("the CSV option `{}`", option));
    if (!options.flag("escapeQuotes", true)) refuse("turning off the CSV option `escapeQuotes`");
  }

  Schema infer_schema(std::span<const io::InputFile> files) override {
    const Sample chosen = sample(files);
    CsvInference inference(settings());
    for (const SamplePart& part : chosen.parts) inference.add(part);
    return inference.finish(chosen.is_everything);
  }

  void check_schema(const Schema& schema, bool writing) override {
    for (const Field& field : schema) {
      if (field.type.is_nested() || field.type.is(TypeId::interval) || (writing && field.type.is(TypeId::binary)))
        fail_column_type("CSV", field);
    }
    if (writing)
      (void)CsvFormatter(options(), environment_, true);
    else
      (void)settings().bad_records.column_in(schema);
  }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return std::make_unique<CsvReader>(settings(), context);
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& /*task*/) override {
    CsvFormatter formatter(options(), environment_, true);
    const auto header = options().flag("header") ? std::optional(formatter.header(schema)) : std::nullopt;
    return write_lines(path, header, [formatter](std::string& out, const Batch& batch, std::size_t row) mutable {
      formatter.format(out, batch.columns, row);
    });
  }

 private:
  /// Made only for reading, as some date patterns serve only for writing.
  const CsvSettings& settings() {
    return settings_ ? *settings_ : settings_.emplace(options(), environment_, encoding());
  }

  const Environment& environment_;
  std::optional<CsvSettings> settings_;
};

}  // namespace

std::unique_ptr<FileFormat> make_csv_format(const SourceOptions& options, const Environment& environment) {
  return std::make_unique<CsvFormat>(options, environment);
}

}  // namespace sluice::sql
