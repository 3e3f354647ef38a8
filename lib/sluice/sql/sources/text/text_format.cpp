// Plain text: one column, with a row for each line.
#include <fmt/format.h>

#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

std::optional<std::string> separator_of(const SourceOptions& options) {
  return options.flag("wholetext") ? "" : odd_line_separator(options);
}

class TextReader final : public Reader {
 public:
  TextReader(const PartContext& context, const std::string& encoding, std::optional<std::string> separator)
      : reader_(context.file, context.part, encoding, std::move(separator), &context.task) {}

  std::size_t next() override {
    lines_ = reader_.next();
    return lines_.size();
  }

  VectorPtr column(std::size_t /*position*/, Selection rows) override {
    const NewVector texts = make_vector(TypeId::string, rows.size());
    texts->heaps.push_back(reader_.stream().memory());
    Text* out = texts->values<Text>();
    for (const std::uint32_t row : rows) *out++ = Text(lines_[row]);
    return texts;
  }

 private:
  LineReader reader_;
  std::span<const std::string_view> lines_;
};

class TextFormat final : public TextFileFormat {
 public:
  explicit TextFormat(const SourceOptions& options) : TextFileFormat(options, ".txt", !separator_of(options)) {}

  Schema infer_schema(std::span<const io::InputFile> /*files*/) override { return {{"value", TypeId::string}}; }

  void check_schema(const Schema& schema, bool /*writing*/) override {
    for (const Field& field : schema)
      if (!field.type.is(TypeId::string)) fail_column_type("text", field);
    if (schema.size() != 1) {
      fail("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
           fmt::format("The text format has one column, and there are {}.", schema.size()));
    }
  }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return std::make_unique<TextReader>(context, encoding(), separator_of(options()));
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& /*schema*/,
                                   executor::Task& /*task*/) override {
    return write_lines(path, {}, [](std::string& out, const Batch& batch, std::size_t row) {
      if (!batch.columns[0]->is_null(row)) out += batch.columns[0]->at<Text>(row).view();
    });
  }
};

}  // namespace

std::unique_ptr<FileFormat> make_text_format(const SourceOptions& options, const Environment& /*environment*/) {
  return std::make_unique<TextFormat>(options);
}

}  // namespace sluice::sql
