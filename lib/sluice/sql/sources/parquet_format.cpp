// Parquet as a format of files: its options, and writing it.
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>
#include <parquet/metadata.h>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/parquet_reader.hpp"
#include "sluice/sql/sources/parquet_statistics.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/sources/stored_schema.hpp"

namespace sluice::sql {
namespace {

constexpr std::array kCodecs = std::to_array<NamedCodec>({{"snappy", arrow::Compression::SNAPPY, ".snappy"},
                                                          {"none", arrow::Compression::UNCOMPRESSED, ""},
                                                          {"uncompressed", arrow::Compression::UNCOMPRESSED, ""},
                                                          {"gzip", arrow::Compression::GZIP, ".gz"},
                                                          {"brotli", arrow::Compression::BROTLI, ".br"},
                                                          {"lz4", arrow::Compression::LZ4_HADOOP, ".lz4hadoop"},
                                                          {"lz4_raw", arrow::Compression::LZ4, ".lz4raw"},
                                                          {"zstd", arrow::Compression::ZSTD, ".zstd"}});

/// A row group is the least that a task can read, so a large file should have many.
constexpr std::size_t kMostGroupRows = 128 * kBatchRows;

struct WriteOptions {
  NamedCodec codec;
  std::size_t group_bytes;
  std::size_t page_bytes;
  bool uses_dictionaries;
};

class ParquetSink final : public ArrowSink<parquet::arrow::FileWriter> {
 public:
  ParquetSink(std::string path, const Schema& schema, const WriteOptions& options, executor::Task& task)
      : ArrowSink(std::move(path)),
        schema_(to_arrow(map_leaves(schema, [](const Type& type) { return interval_as_integer(type); }))),
        group_bytes_(affordable_buffer(options.group_bytes, task)),
        reservation_(task.workspace()) {
    parquet::WriterProperties::Builder builder;
    builder.compression(options.codec.codec)->data_pagesize(static_cast<std::int64_t>(options.page_bytes));
    builder.enable_store_decimal_as_integer()->enable_page_checksum();
    if (!options.uses_dictionaries) builder.disable_dictionary();
    writer_ = checked(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(), file_, builder.build()));
    checked(writer_->AddKeyValueMetadata(
        arrow::key_value_metadata({std::string(kSparkSchemaKey)}, {to_spark_json(schema)})));
  }

  void write(const Batch& batch) override {
    writing(path_, [&] {
      if (bytes_ >= group_bytes_ || rows_ >= kMostGroupRows) {
        checked(writer_->NewBufferedRowGroup());
        bytes_ = rows_ = 0;
      }
      bytes_ += bytes_of(batch);
      rows_ += batch.rows;
      reservation_.cover(bytes_);
      checked(writer_->WriteRecordBatch(*to_arrow(batch, schema_)));
    });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t group_bytes_;
  storage::Reservation reservation_;
  // In the open row group, before they are encoded.
  std::size_t bytes_ = 0;
  std::size_t rows_ = 0;
};

class ParquetFormat final : public FileFormat {
 public:
  explicit ParquetFormat(const SourceOptions& options)
      : options_(options),
        verify_checksums_(options.flag("parquet.page.verify-checksum.enabled", true)),
        read_once_(options.flag(kReadOnceOption)),
        write_{choose_codec(options, "parquet.compression", kCodecs),
               size_option(options, "parquet.block.size", 128 * kMiB), size_option(options, "parquet.page.size", kMiB),
               options.flag("parquet.enable.dictionary", true)} {}

  Schema infer_schema(std::span<const io::InputFile> files) override {
    const Schema schema =
        infer_from_files(files, options_, [](const io::InputFile& file) { return read_footer(file)->schema; });
    const bool as_string = options_.flag("binaryAsString");
    return map_leaves(schema,
                      [&](const Type& type) { return as_string && type.is(TypeId::binary) ? TypeId::string : type; });
  }

  void check_schema(const Schema& schema, bool is_writing) override {
    if (is_writing)
      check_types(schema, kParquet,
                  [](const Type& type) { return type.is(TypeId::interval) || is_empty_struct(type); });
  }

  TableStatistics statistics(std::span<const io::InputFile> files, const Schema& schema) override {
    return estimate_parquet(files, schema, read_once_);
  }

  std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) override {
    if (file.size <= bytes) return whole_file(file);
    const auto metadata = read_footer(file, read_once_)->metadata;
    std::vector<std::uint64_t> sizes(static_cast<std::size_t>(metadata->num_row_groups()));
    // Not every writer records a row group's bytes.
    const double row_bytes = static_cast<double>(file.size) / std::max(static_cast<double>(metadata->num_rows()), 1.0);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto group = reading(file, kParquet, [&] { return metadata->RowGroup(static_cast<int>(i)); });
      sizes[i] = static_cast<std::uint64_t>(
          std::clamp(row_bytes * static_cast<double>(group->num_rows()), 0.0, static_cast<double>(file.size)));
    }
    return group_into_parts(sizes, bytes);
  }

  std::string extension() override { return std::string(write_.codec.extension) + ".parquet"; }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return read_parquet(context, verify_checksums_, read_once_);
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& task) override {
    return writing(path, [&] { return std::make_unique<ParquetSink>(path, schema, write_, task); });
  }

 private:
  const SourceOptions& options_;
  bool verify_checksums_;
  bool read_once_;
  WriteOptions write_;
};

}  // namespace

std::unique_ptr<FileFormat> make_parquet_format(const SourceOptions& options, const Environment& /*environment*/) {
  return std::make_unique<ParquetFormat>(options);
}

}  // namespace sluice::sql
