#include "sluice/sql/sources/text/text_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/io/file_format.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::uint64_t kLargestReadWhole = 32 * kMiB;
constexpr std::uint64_t kStretchBytes = 128 * kKiB;
constexpr std::uint64_t kStretches = 32;
/// How many times larger than a compressed file its text is taken to be.
constexpr std::uint64_t kExpansion = 4;

std::uint64_t text_bytes(const io::InputFile& file) {
  return file.size * (io::is_named_as_compressed(file.path) ? kExpansion : 1);
}

class LineSink final : public FileSink {
 public:
  LineSink(const std::string& path, Compression compression, std::string line_end,
           const std::optional<std::string>& header, RowFormatter format)
      : file_(io::FileWriter::create(path)),
        codec_(compression == Compression::none ? nullptr : io::make_compressor(compression)),
        line_end_(std::move(line_end)),
        format_(std::move(format)),
        text_(header ? *header + line_end_ : "") {}

  void write(const Batch& batch) override {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      format_(text_, batch, row);
      text_ += line_end_;
      if (text_.size() >= io::kPieceSize) flush(false);
    }
  }

  void finish() override {
    flush(true);
    file_.hand_over();
  }

 private:
  void flush(bool last) {
    std::string_view bytes = text_;
    if (!codec_) file_.write(bytes);
    for (bool complete = false; codec_ && (last ? !complete : !bytes.empty());) {
      packed_.resize(io::kPieceSize);
      std::span<char> room = packed_;
      complete = codec_->step(bytes, room, last);
      file_.write({packed_.data(), room.data()});
    }
    text_.clear();
  }

  io::FileWriter file_;
  std::unique_ptr<io::Codec> codec_;
  std::string line_end_;
  RowFormatter format_;
  std::string text_;
  std::string packed_;
};

}  // namespace

BadRecords::BadRecords(const SourceOptions& options, ParseMode usual)
    : mode(usual), column(options.text("columnNameOfCorruptRecord", "_corrupt_record")) {
  const std::optional<std::string> name = options.find("mode");
  if (!name) return;
  if (same_name(*name, "FAILFAST"))
    mode = ParseMode::fail_fast;
  else if (same_name(*name, "PERMISSIVE"))
    mode = ParseMode::permissive;
  else if (same_name(*name, "DROPMALFORMED"))
    mode = ParseMode::drop_malformed;
  else
    fail_option("mode", *name, "FAILFAST, PERMISSIVE or DROPMALFORMED");
}

std::optional<std::size_t> BadRecords::column_in(std::span<const Field> schema) const {
  const std::optional<std::size_t> field = find_field(schema, column);
  if (field && !schema[*field].type.is(TypeId::string))
    fail("INVALID_CORRUPT_RECORD_TYPE", fmt::format("The column `{}` must be a STRING.", column));
  return field;
}

void fail_record(std::string_view place, std::string_view cause) {
  fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
       fmt::format("At {}: {} To read on past bad records, set the option `mode` to PERMISSIVE or DROPMALFORMED.",
                   place, cause));
}

void fail_sample(std::string_view place, std::string_view cause) {
  fail("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
       fmt::format("At {}: {} The schema was inferred from a sample. Give a schema, or set the option `samplingRatio` "
                   "to 1 to infer it from every record.",
                   place, cause));
}

void fail_column_type(std::string_view format, const Field& field) {
  fail("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
       fmt::format("The {} format cannot hold the column `{}`, which is {}.", format, field.name, field.type.sql()));
}

std::string excerpt(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // not within a character
  std::string shown = "'";
  for (const char c : text.substr(0, size)) {
    const std::string escaped = static_cast<unsigned char>(c) < ' ' ? fmt::format("{:?}", c) : "";
    shown += escaped.empty() ? std::string(1, c) : escaped.substr(1, escaped.size() - 2);
  }
  return shown + (size < text.size() ? "'..." : "'");
}

std::optional<std::string> odd_line_separator(const SourceOptions& options) {
  std::optional<std::string> separator = options.find("lineSep");
  if (separator == "") fail_option("lineSep", "", "at least one character");
  return separator == "\n" || separator == "\r\n" || separator == "\r" ? std::nullopt : separator;
}

TextFileFormat::TextFileFormat(const SourceOptions& options, std::string extension, bool can_cut)
    : options_(options),
      extension_(std::move(extension)),
      encoding_(options.text("encoding", options.text("charset"))),
      can_cut_(can_cut) {
  if (same_name(encoding_, "UTF-8") || same_name(encoding_, "UTF8")) encoding_.clear();
  check_encoding(encoding_);
}

TableStatistics TextFileFormat::statistics(std::span<const io::InputFile> files, const Schema& /*schema*/) {
  std::uint64_t total = 0;
  for (const io::InputFile& file : files) total += text_bytes(file);
  TextStream start(*std::ranges::max_element(files, {}, &io::InputFile::size), encoding_, nullptr);
  start.advance(0);
  const auto lines = static_cast<double>(std::ranges::count(start.bytes(), '\n') + 1);
  return {static_cast<double>(total) * lines / static_cast<double>(start.bytes().size() + 1)};
}

std::vector<FilePart> TextFileFormat::cut(const io::InputFile& file, std::uint64_t bytes) {
  if (file.size == 0) return {};
  if (!can_cut_ || !encoding_.empty() || io::is_named_as_compressed(file.path))
    return {{0, file.size, text_bytes(file)}};
  std::vector<FilePart> parts(ceil_div(file.size, bytes));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::uint64_t begin = even_cut(file.size, parts.size(), i);
    const std::uint64_t end = even_cut(file.size, parts.size(), i + 1);
    parts[i] = {begin, end, end - begin};
  }
  return parts;
}

Sample TextFileFormat::sample(std::span<const io::InputFile> files) {
  std::uint64_t total = 0;
  for (const io::InputFile& file : files) total += text_bytes(file);
  const std::string ratio = options_.text("samplingRatio");
  Sample chosen{{}, total <= kLargestReadWhole || ratio == "1" || ratio == "1.0"};
  for (const io::InputFile& file : files) {
    // No finer than needed, as a terabyte has millions of stretches.
    const std::uint64_t bytes = chosen.is_everything ? kToTheEnd : std::max(kStretchBytes, total / kStretches / 4);
    for (const FilePart& part : cut(file, bytes))
      chosen.parts.push_back({&file, part, chosen.is_everything ? kToTheEnd : kStretchBytes});
  }
  if (chosen.is_everything) return chosen;

  std::vector<SamplePart> few(std::min<std::size_t>(kStretches, chosen.parts.size()));
  for (std::size_t i = 0; i < few.size(); ++i) {
    few[i] = chosen.parts[i == 0 ? 0 : even_cut(chosen.parts.size() - 1, few.size() - 1, i)];
    few[i].most_bytes = kStretchBytes * kStretches / few.size();
  }
  // Totals and footnotes come last.
  if (FilePart& last = few.back().part; last.begin > 0) last.begin = std::max(last.begin, last.end - kStretchBytes / 2);
  return {std::move(few), false};
}

Compression TextFileFormat::compression() const {
  const std::string name = lower_case(options_.text("compression", options_.text("codec", "none")));
  if (name == "none" || name == "uncompressed") return Compression::none;
  if (name != "gzip" && name != "zstd") fail_option("compression", name, "none, gzip or zstd");
  return name == "gzip" ? Compression::gzip : Compression::zstd;
}

std::string TextFileFormat::extension() {
  if (!encoding_.empty()) refuse("writing text in an encoding other than UTF-8");
  return extension_ + std::string(io::extension_of(compression()));
}

std::unique_ptr<FileSink> TextFileFormat::write_lines(const std::string& path, const std::optional<std::string>& header,
                                                      RowFormatter format) const {
  return std::make_unique<LineSink>(path, compression(), options_.text("lineSep", "\n"), header, std::move(format));
}

}  // namespace sluice::sql
