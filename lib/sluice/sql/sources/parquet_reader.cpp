#include "sluice/sql/sources/parquet_reader.hpp"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/parquet_column.hpp"
#include "sluice/sql/sources/parquet_statistics.hpp"
#include "sluice/sql/sources/stored_schema.hpp"
#include "sluice/sql/types/calendar.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Batches of long rows are cut to about this.
constexpr double kBatchBytes = 8 * kMiB;

/// Through the library's Arrow reader, for nested columns and the rarer encodings.
class ArrowChunk final : public ChunkReader {
 public:
  explicit ArrowChunk(std::unique_ptr<arrow::RecordBatchReader> batches) : batches_(std::move(batches)) {}

  VectorPtr read(std::size_t first, Selection rows) override {
    std::vector<VectorPtr> pieces;
    // Its batches are the scan's, unless one holds too many bytes for an Arrow array.
    while (!rows.empty()) {
      while (first + rows.front() >= end_) load_next();
      std::vector<std::uint32_t> here;
      for (; !rows.empty() && first + rows.front() < end_; rows = rows.subspan(1))
        here.push_back(static_cast<std::uint32_t>(first + rows.front() - first_));
      checked(array_->Validate());
      const VectorPtr all = from_arrow(*array_);
      pieces.push_back(here.size() == all->size ? all : take(all, here));
    }
    return pieces.size() == 1 ? pieces.front() : concatenate(pieces.front()->type, pieces);
  }

 private:
  void load_next() {
    const auto batch = checked(batches_->Next());
    if (!batch || batch->num_columns() != 1) throw std::runtime_error("a column has fewer rows than the footer says");
    array_ = batch->column(0);
    first_ = std::exchange(end_, end_ + static_cast<std::size_t>(array_->length()));
  }

  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::Array> array_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

bool is_temporal(const Type& type) { return type.is(TypeId::date) || type.is(TypeId::timestamp); }

/// Whether it has a date before the calendars meet, or a timestamp before Java's two libraries agree on zones.
bool has_ancient_value(const Vector& vector) {
  for (std::size_t row = 0; row < vector.size && is_temporal(vector.type); ++row)
    if (vector.type.is(TypeId::date) ? vector.at<std::int32_t>(row) < days_of({1582, 10, 15})
                                     : vector.at<std::int64_t>(row) < days_of({1900, 1, 1}) * kMicrosPerDay)
      return true;
  return std::ranges::any_of(vector.children, [](const VectorPtr& child) { return has_ancient_value(*child); });
}

/// A count reads no page, so nothing else would notice.
bool has_plausible_rows(const parquet::RowGroupMetaData& group) {
  if (group.num_rows() < 0 || group.num_columns() == 0) return group.num_rows() >= 0;
  const std::int64_t values = group.ColumnChunk(0)->num_values();
  return group.schema()->Column(0)->max_repetition_level() > 0 ? values >= group.num_rows()
                                                               : values == group.num_rows();
}

class ParquetReader final : public Reader {
 public:
  ParquetReader(const PartContext& context, bool verify_checksums, bool read_once)
      : context_(context),
        file_(context.file),
        footer_(read_footer(context.file, read_once)),
        source_{file_, *footer_->metadata, context.task.workspace(), context.task.metrics().input_bytes,
                verify_checksums},
        next_group_(context.part.begin),
        end_group_(std::min<std::uint64_t>(context.part.end, footer_->metadata->num_row_groups())) {
    columns_.reserve(context.fields.size());
    for (const std::size_t field : context.fields) {
      const auto index = match_column(footer_->schema, context.schema[field], context.file);
      columns_.push_back({context.schema[field].type, index ? &footer_->columns[*index] : nullptr, nullptr});
    }
  }

  std::size_t next() override {
    first_ += rows_;
    if (first_ == group_rows_ && !reading(context_.file, kParquet, [&] { return start_next_group(); })) {
      file_.check_unchanged();
      return rows_ = 0;
    }
    return rows_ = std::min(batch_rows_, group_rows_ - first_);
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    Column& column = columns_[position];
    if (column.stored == nullptr) return make_constant(column.type, {}, rows.size());
    const VectorPtr vector = reading(context_.file, kParquet, [&] {
      if (!column.chunk) column.chunk = open_chunk(*column.stored);
      return column.chunk->read(first_, rows);
    });
    VectorPtr result = conform(vector, column.type);
    if (footer_->has_julian_dates && has_ancient_value(*result))
      refuse(fmt::format("dates before 1582 and timestamps before 1900 in Spark's legacy calendar, as in '{}'",
                         context_.file.path));
    return result;
  }

 private:
  struct Column {
    Type type;
    const ParquetColumn* stored;         // null if the file lacks it
    std::unique_ptr<ChunkReader> chunk;  // null until the row group's is first asked for
  };

  bool start_next_group() {
    for (Column& column : columns_) column.chunk.reset();
    while (next_group_ < end_group_) {
      group_ = footer_->metadata->RowGroup(static_cast<int>(next_group_++));
      if (!has_plausible_rows(*group_))
        throw std::runtime_error("a row group and its first column disagree on their rows");
      if (group_->num_rows() == 0 || !may_match()) continue;
      first_ = 0;
      group_rows_ = static_cast<std::size_t>(group_->num_rows());
      batch_rows_ = choose_batch_rows();
      return true;
    }
    return false;
  }

  [[nodiscard]] bool may_match() const {
    std::vector<ColumnStatistics> statistics;
    statistics.reserve(columns_.size());
    for (const Column& column : columns_) {
      statistics.push_back(column.stored != nullptr ? chunk_statistics(*column.stored, *group_, column.type)
                                                    : ColumnStatistics{.nulls = group_->num_rows(), .all_null = true});
      if (footer_->has_julian_dates && is_temporal(column.type)) statistics.back() = {};
    }
    return context_.may_match(statistics);
  }

  [[nodiscard]] std::size_t choose_batch_rows() const {
    double bytes = 1;
    for (const Column& column : columns_)
      if (column.stored != nullptr)
        for (const int leaf : column.stored->leaves)
          bytes += std::abs(static_cast<double>(group_->ColumnChunk(leaf)->total_uncompressed_size()));
    return static_cast<std::size_t>(
        std::clamp<double>(kBatchBytes / bytes * static_cast<double>(group_rows_), 1, kBatchRows));
  }

  std::unique_ptr<ChunkReader> open_chunk(const ParquetColumn& column) {
    if (column.plain) {
      const auto chunk = group_->ColumnChunk(column.leaves.front());
      const bool has_levels = group_->schema()->Column(column.leaves.front())->max_definition_level() > 0;
      if (PageSource::can_read(*chunk, has_levels)) return decode_chunk(source_, *chunk, *column.plain, has_levels);
    }
    if (!library_) {
      parquet::ReaderProperties properties;
      properties.enable_buffered_stream();  // or it would hold each whole chunk
      properties.set_page_checksum_verification(source_.verify_checksums);
      parquet::arrow::FileReaderBuilder builder;
      checked(builder.Open(open_for_arrow(context_.file, &source_.bytes_read), properties, footer_->metadata));
      library_ = checked(builder.properties(arrow_reader_properties())->Build());
    }
    library_->set_batch_size(static_cast<std::int64_t>(batch_rows_));
    return std::make_unique<ArrowChunk>(
        checked(library_->GetRecordBatchReader({static_cast<int>(next_group_ - 1)}, column.leaves)));
  }

  PartContext context_;
  io::FileReader file_;
  std::shared_ptr<const ParquetFooter> footer_;
  ChunkSource source_;
  std::unique_ptr<parquet::arrow::FileReader> library_;
  std::vector<Column> columns_;
  std::uint64_t next_group_;
  std::uint64_t end_group_;
  std::unique_ptr<parquet::RowGroupMetaData> group_;
  std::size_t group_rows_ = 0;
  std::size_t batch_rows_ = 0;
  // The batch, within the row group.
  std::size_t first_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Reader> read_parquet(const PartContext& context, bool verify_checksums, bool read_once) {
  return std::make_unique<ParquetReader>(context, verify_checksums, read_once);
}

}  // namespace sluice::sql
