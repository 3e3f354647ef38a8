// LIBSVM's and SVMlight's format as sparse rows.
#include <fmt/format.h>

#include <cmath>

#include "sluice/ml/readers.hpp"
#include "sluice/ml/spread.hpp"
#include "sluice/ml/text_source.hpp"

namespace sluice::ml {
namespace {

/// One line. Indices are as the file has them.
class LibsvmLine {
 public:
  /// Throws BadLine.
  void split(std::string_view line) {
    split_fields(line.substr(0, line.find('#')), Delimiter::blanks, fields_);
    const bool is_labelled = !fields_.empty() && !fields_.front().contains(':');
    label_ = is_labelled ? fields_.front() : std::string_view();
    entries_.clear();
    for (const std::string_view field : std::span(fields_).subspan(is_labelled ? 1 : 0)) {
      if (field.starts_with("qid:")) continue;
      const std::size_t colon = field.find(':');
      const auto index = colon == std::string_view::npos ? std::nullopt : parse_integer(field.substr(0, colon));
      if (!index || *index < 0 || *index >= std::numeric_limits<std::int32_t>::max())
        throw BadLine(fmt::format("{} is not index:value, with an index from 0 to 2^31 - 2", excerpt(field)));
      entries_.emplace_back(*index, field.substr(colon + 1));
    }
    if (!std::ranges::is_sorted(entries_, {}, &Entry::first)) std::ranges::sort(entries_);
    if (const auto twice = std::ranges::adjacent_find(entries_, {}, &Entry::first); twice != entries_.end())
      throw BadLine(fmt::format("index {} occurs twice", twice->first));
  }

  using Entry = std::pair<std::uint32_t, std::string_view>;
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] std::string_view label() const { return label_; }

 private:
  std::vector<std::string_view> fields_;
  std::string_view label_;
  std::vector<Entry> entries_;
};

struct IndexRange {
  std::uint32_t least = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t greatest = 0;

  void include(std::uint32_t low, std::uint32_t high) {
    least = std::min(least, low);
    greatest = std::max(greatest, high);
  }
};

struct FindIndexRange {
  using Row = IndexRange;
  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    IndexRange range;
    LibsvmLine parsed;
    read_text_rows(call, [&](std::string_view line, Delimiter /*delimiter*/) {
      parsed.split(line);
      if (!parsed.entries().empty()) range.include(parsed.entries().front().first, parsed.entries().back().first);
    });
    sink({&range, 1});
  }
};

struct ReadLibsvm {
  using Row = FeatureBlock;
  unsigned first_index;
  std::optional<std::size_t> features;
  Labels labels;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    BlockBuilder builder(call.partition(), [sink](FeatureBlock&& block) { sink({&block, 1}); });
    LibsvmLine parsed;
    SparseVector row;
    read_text_rows(call, [&](std::string_view line, Delimiter /*delimiter*/) {
      parsed.split(line);
      row.indices.clear();
      row.values.clear();
      for (const auto& [index, text] : parsed.entries()) {
        const std::optional<double> value = parse_number(text);
        if (!value) throw BadLine(fmt::format("the value at index {}, {}, is not a number", index, excerpt(text)));
        if (!std::isfinite(*value)) refuse_number(text, fmt::format("the value at index {}", index));
        row.indices.push_back(column_of(index));
        row.values.push_back(*value);
      }
      builder.add(SparseRow{row.indices, row.values},
                  reads(labels) ? std::optional(parse_label(parsed.label(), labels)) : std::nullopt);
    });
    builder.finish();
  }

  [[nodiscard]] std::uint32_t column_of(std::uint32_t index) const {
    if (index < first_index)
      throw BadLine("there is an index 0, though indices are to start at 1; if these start at 0, pass --first-index 0");
    if (features && index - first_index >= *features)
      throw BadLine(fmt::format(
          "index {} is beyond the model's {} features, which count from {}; a fit with --features can take more", index,
          *features, first_index));
    return index - first_index;
  }
};

/// Rows for a model that exists must show where their indices start: a guess would shift every feature.
unsigned first_index_of(IndexRange range, const std::string& pattern, std::optional<std::size_t> features) {
  if (range.least == 0) return 0;
  if (!features || range.greatest >= *features || range.least > range.greatest) return 1;
  throw FileError(
      fmt::format("{}: its indices run from {} to {}, so for a model of {} features they may count from 0 "
                  "or from 1; say which with --first-index",
                  pattern, range.least, range.greatest, *features));
}

}  // namespace

Features read_libsvm(const Context& context, const std::string& pattern, const ReadOptions& options, Schema* found,
                     Caller caller) {
  const CallScope scope(caller);
  if (!options.label_column.empty() || !options.ignored_columns.empty())
    throw UsageError(
        fmt::format("{} is a LIBSVM file, which has no columns to choose with --label or --ignore", pattern));
  if (options.first_index > 1U) throw UsageError("LIBSVM indices start at 0 or 1");
  const std::vector<io::InputFile> files = list_inputs(pattern);
  std::vector<TextLayout> layouts;
  layouts.reserve(files.size());
  for (const io::InputFile& file : files)
    layouts.push_back(
        TextLayout::after(first_lines(file, options.skip_lines, 1), options.skip_lines, Delimiter::blanks));
  const auto source = [&](rdd::Recipe reader) {
    return text_rows_source(context, "read_libsvm", std::move(reader), files, layouts, options.partitions);
  };

  std::optional<unsigned> first_index = options.first_index ? options.first_index : options.schema.first_index;
  if (!first_index) {
    IndexRange all;
    for (const IndexRange& range : Rdd<IndexRange>(source(rdd::recipe<FindIndexRange>())).collect())
      all.include(range.least, range.greatest);
    first_index = first_index_of(all, pattern, options.features);
  }
  if (found != nullptr) *found = {.first_index = first_index};
  const Rdd<FeatureBlock> blocks(source(rdd::recipe<ReadLibsvm>(*first_index, options.features, options.labels)));
  return spread_evenly(context, Features(blocks, options.features.value_or(0)), options.partitions);
}

}  // namespace sluice::ml
