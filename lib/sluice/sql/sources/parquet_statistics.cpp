#include "sluice/sql/sources/parquet_statistics.hpp"

#include <parquet/metadata.h>
#include <parquet/size_statistics.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <cmath>

#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/parquet_pages.hpp"
#include "sluice/sql/sources/stored_schema.hpp"

namespace sluice::sql {
namespace {

constexpr int kSampledGroups = 256;  // of all the sampled files together

/// Before files declared an order, writers compared everything as signed, and arrays byte by byte.
bool has_sound_bounds(const parquet::ColumnDescriptor& leaf) {
  const bool is_array =
      leaf.physical_type() == parquet::Type::BYTE_ARRAY || leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  if (leaf.physical_type() == parquet::Type::INT96) return false;
  return leaf.column_order().get_order() == parquet::ColumnOrder::TYPE_DEFINED_ORDER ||
         (!is_array && leaf.sort_order() == parquet::SortOrder::SIGNED);
}

/// A writer whose dictionary fills up goes on with plain pages.
bool is_all_indices(const parquet::ColumnChunkMetaData& chunk) {
  return std::ranges::none_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != parquet::Encoding::RLE_DICTIONARY && pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
  });
}

/// How many equally likely values would give `seen` distinct ones in `draws` draws, and at most `most`.
double population(double seen, double draws, double most) {
  double low = seen;
  double high = std::max(most, seen);
  while (high > low * 1.001) {
    const double middle = std::sqrt(low * high);
    (-middle * std::expm1(-draws / middle) < seen ? low : high) = middle;
  }
  return low;
}

/// Gathers one column's chunks.
class ColumnEstimate {
 public:
  explicit ColumnEstimate(Type type) : type_(std::move(type)) {}

  void add_absent(double rows) {
    rows_ += rows;
    nulls_ += rows;
  }

  void add(const io::InputFile& file, const ParquetColumn& column, const parquet::RowGroupMetaData& group) {
    const ColumnStatistics chunk = chunk_statistics(column, group, type_);
    const auto rows = static_cast<double>(group.num_rows());
    const double values = rows - static_cast<double>(chunk.nulls.value_or(0));
    rows_ += rows;
    nulls_ += rows - values;
    knows_nulls_ = knows_nulls_ && chunk.nulls;
    if (values <= 0) return;
    add_bounds(chunk, values);
    if (!column.plain) return;
    const auto stored = group.ColumnChunk(column.leaves.front());
    // Each dictionary that is counted costs a read.
    if (values > 2 * draws_) count_distinct(file, *stored, values);
    if (type_.physical() == Physical::text) text_bytes_ += values * mean_length(*stored, values);
  }

  /// For a table of `rows` rows.
  [[nodiscard]] ColumnStatistics finish(double rows) const {
    ColumnStatistics result;
    if (rows_ == 0) return result;
    const double values = rows_ - nulls_;
    if (knows_bounds_) {
      result.least = least_;
      result.greatest = greatest_;
    }
    if (knows_nulls_) result.nulls = static_cast<std::uint64_t>(std::clamp(nulls_ / rows_, 0.0, 1.0) * rows);
    if (values <= 0) return result;
    if (text_bytes_ > 0) result.mean_bytes = text_bytes_ / values;
    result.distinct = distinct(values / rows_ * rows);
    return result;
  }

 private:
  [[nodiscard]] bool is_counted() const { return knows_bounds_ && type_.physical() <= Physical::int128; }

  static double range(const Value& least, const Value& greatest) {
    return std::max(static_cast<double>(greatest.wide()) - static_cast<double>(least.wide()), 0.0) + 1;
  }

  void add_bounds(const ColumnStatistics& chunk, double values) {
    knows_bounds_ = knows_bounds_ && !chunk.least.is_null();
    if (!knows_bounds_) return;
    if (least_.is_null() || compare(chunk.least, least_) < 0) least_ = chunk.least;
    if (greatest_.is_null() || compare(chunk.greatest, greatest_) > 0) greatest_ = chunk.greatest;
    if (is_counted()) weighted_ranges_ += values * range(chunk.least, chunk.greatest);
  }

  void count_distinct(const io::InputFile& file, const parquet::ColumnChunkMetaData& chunk, double values) {
    draws_ = values;
    seen_.reset();
    if (!chunk.has_dictionary_page()) return;
    const auto entries = is_all_indices(chunk) ? count_dictionary(io::FileReader(file), chunk) : std::nullopt;
    seen_ = entries ? std::clamp(static_cast<double>(*entries), 1.0, values) : values;
  }

  [[nodiscard]] double mean_length(const parquet::ColumnChunkMetaData& chunk, double values) const {
    if (const auto sizes = chunk.size_statistics(); sizes && sizes->unencoded_byte_array_data_bytes)
      return static_cast<double>(*sizes->unencoded_byte_array_data_bytes) / values;
    const auto bytes = static_cast<double>(chunk.total_uncompressed_size());
    if (!seen_ || !is_all_indices(chunk)) return std::max(bytes / values - 4, 1.0);
    const auto dictionary = static_cast<double>(chunk.data_page_offset() - chunk.dictionary_page_offset());
    return std::max(dictionary / *seen_ - 4, 1.0);
  }

  /// Row groups whose ranges are each a tenth of the whole are taken to see a tenth of the values.
  [[nodiscard]] std::optional<double> distinct(double values) const {
    const double whole_range = is_counted() ? range(least_, greatest_) : values;
    const double most = std::min(values, whole_range);
    if (!seen_) return is_counted() ? std::optional(most) : std::nullopt;
    const double stretches = is_counted() ? whole_range / (weighted_ranges_ / (rows_ - nulls_)) : 1;
    const double in_stretch = population(*seen_, draws_, 100 * values);
    return std::min(most, -stretches * in_stretch * std::expm1(-values / stretches / in_stretch));
  }

  Type type_;
  double rows_ = 0;
  double nulls_ = 0;
  bool knows_nulls_ = true;
  bool knows_bounds_ = true;
  Value least_;
  Value greatest_;
  double weighted_ranges_ = 0;
  double text_bytes_ = 0;
  // One large chunk's values, and how many of them are distinct.
  double draws_ = 0;
  std::optional<double> seen_;
};

/// A column that does not fit is an error only for a query that reads it.
const ParquetColumn* find_column(const ParquetFooter& footer, const Field& field) {
  const auto index = find_field(footer.schema, field.name);
  return index ? &footer.columns[*index] : nullptr;
}

}  // namespace

ColumnStatistics chunk_statistics(const ParquetColumn& column, const parquet::RowGroupMetaData& group,
                                  const Type& type) {
  ColumnStatistics result;
  if (!column.plain) return result;
  const parquet::ColumnDescriptor& leaf = *group.schema()->Column(column.leaves.front());
  if (leaf.max_definition_level() == 0) result.nulls = 0;
  const auto stored = group.ColumnChunk(column.leaves.front())->statistics();
  if (!stored) return result;
  if (!result.nulls && stored->HasNullCount() && stored->null_count() >= 0) {
    result.nulls = stored->null_count();
    result.all_null = stored->null_count() == group.num_rows();
  }
  if (!stored->HasMinMax() || !has_sound_bounds(leaf) || column.plain->type() != type) return result;
  Value least = column.plain->bound(stored->EncodeMin());
  Value greatest = column.plain->bound(stored->EncodeMax());
  if (least.is_null() || greatest.is_null() || compare(least, greatest) > 0) return result;
  result.least = std::move(least);
  result.greatest = std::move(greatest);
  return result;
}

TableStatistics estimate_parquet(std::span<const io::InputFile> files, const Schema& schema, bool read_once) {
  const FileSample sample = sample_files(files);
  std::vector<ColumnEstimate> estimates;
  estimates.reserve(schema.size());
  for (const Field& field : schema) estimates.emplace_back(field.type);

  TableStatistics result;
  for (const io::InputFile* file : sample.files) {
    const auto footer = read_footer(*file, read_once);
    result.rows += sample.scale * static_cast<double>(std::max<std::int64_t>(footer->metadata->num_rows(), 0));
    const std::int64_t groups = footer->metadata->num_row_groups();
    const std::int64_t count = std::min(groups, kSampledGroups / std::ssize(sample.files));
    for (std::size_t field = 0; field < schema.size(); ++field) {
      const ParquetColumn* column = find_column(*footer, schema[field]);
      reading(*file, kParquet, [&] {
        for (std::int64_t i = 0; i < count; ++i) {
          const auto group =
              footer->metadata->RowGroup(static_cast<int>(i * (groups - 1) / std::max<std::int64_t>(count - 1, 1)));
          if (column != nullptr)
            estimates[field].add(*file, *column, *group);
          else
            estimates[field].add_absent(static_cast<double>(group->num_rows()));
        }
      });
    }
  }
  result.columns.reserve(schema.size());
  for (const ColumnEstimate& estimate : estimates) result.columns.push_back(estimate.finish(result.rows));
  return result;
}

}  // namespace sluice::sql
