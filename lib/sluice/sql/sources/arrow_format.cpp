// Arrow IPC as a format of files. It reads both the file format, also called Feather, and the stream format.
#include <arrow/array.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/sources/stored_schema.hpp"

namespace sluice::sql {
namespace {

constexpr std::string_view kArrow = "Arrow IPC";
constexpr std::string_view kFileMagic = "ARROW1";
/// Arrow's intervals have no units, so the schema's metadata holds Spark's schema too.
constexpr std::string_view kSchemaKey = "sluice.schema.v1";

constexpr std::array kIpcCodecs = std::to_array<NamedCodec>({{"none", arrow::Compression::UNCOMPRESSED, ""},
                                                             {"uncompressed", arrow::Compression::UNCOMPRESSED, ""},
                                                             {"lz4", arrow::Compression::LZ4_FRAME, ""},
                                                             {"zstd", arrow::Compression::ZSTD, ""}});

class IpcBatches final : public RecordBatches {
 public:
  explicit IpcBatches(const io::InputFile& file, std::uint64_t* bytes_read = nullptr)
      : file_(open_for_arrow(file, bytes_read)) {
    open({});
  }

  Schema schema() override {
    const auto stored = indexed_ ? indexed_->schema() : stream_->schema();
    return with_recorded_json(from_arrow(*stored), recorded_value(stored->metadata(), kSchemaKey));
  }

  /// Nothing for a stream, which has no index.
  [[nodiscard]] std::optional<std::size_t> batches() const {
    if (!indexed_) return {};
    return indexed_->num_record_batches();
  }

  [[nodiscard]] double estimate_rows() {
    if (indexed_) return static_cast<double>(checked(indexed_->CountRows()));
    const auto first = checked(stream_->Next());
    return first ? static_cast<double>(first->num_rows()) * static_cast<double>(checked(file_->GetSize())) /
                       static_cast<double>(checked(file_->Tell()))
                 : 0;
  }

  void select(const std::vector<int>& columns, FilePart part) override {
    open(columns);
    part_ = part;
  }

  std::shared_ptr<arrow::RecordBatch> next() override {
    if (!indexed_) return checked(stream_->Next());
    if (part_.begin >= std::min<std::uint64_t>(part_.end, indexed_->num_record_batches())) return nullptr;
    return checked(indexed_->ReadRecordBatch(static_cast<int>(part_.begin++)));
  }

  VectorPtr convert(const arrow::Array& array, const arrow::Field& /*field*/) override {
    checked(array.ValidateFull());
    return from_arrow(array);
  }

 private:
  void open(const std::vector<int>& columns) {
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    options.included_fields = columns;
    checked(file_->Seek(0));
    if (checked(file_->ReadAt(0, kFileMagic.size()))->ToString() == kFileMagic)
      indexed_ = checked(arrow::ipc::RecordBatchFileReader::Open(file_, options));
    else
      stream_ = checked(arrow::ipc::RecordBatchStreamReader::Open(file_, options));
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> indexed_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  FilePart part_;
};

class IpcSink final : public ArrowSink<arrow::ipc::RecordBatchWriter> {
 public:
  IpcSink(std::string path, const Schema& schema, arrow::Compression::type codec)
      : ArrowSink(std::move(path)),
        schema_(to_arrow(map_leaves(schema, [](const Type& type) {
                  return type;
                }))->WithMetadata(arrow::key_value_metadata({std::string(kSchemaKey)}, {to_spark_json(schema)}))) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    options.codec = checked(arrow::util::Codec::Create(codec));
    writer_ = checked(arrow::ipc::MakeFileWriter(file_, schema_, options));
  }

  void write(const Batch& batch) override {
    writing(path_, [&] { checked(writer_->WriteRecordBatch(*to_arrow(batch, schema_))); });
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
};

class ArrowFormat final : public FileFormat {
 public:
  explicit ArrowFormat(const SourceOptions& options)
      : options_(options), codec_(choose_codec(options, "compression", kIpcCodecs).codec) {}

  Schema infer_schema(std::span<const io::InputFile> files) override {
    return infer_from_files(files, options_, [](const io::InputFile& file) {
      return reading(file, kArrow, [&] { return IpcBatches(file).schema(); });
    });
  }

  TableStatistics statistics(std::span<const io::InputFile> files, const Schema& /*schema*/) override {
    const FileSample sample = sample_files(files);
    TableStatistics result;
    for (const io::InputFile* file : sample.files)
      result.rows += sample.scale * reading(*file, kArrow, [&] { return IpcBatches(*file).estimate_rows(); });
    return result;
  }

  std::vector<FilePart> cut(const io::InputFile& file, std::uint64_t bytes) override {
    const auto batches =
        file.size > bytes ? reading(file, kArrow, [&] { return IpcBatches(file).batches(); }) : std::nullopt;
    if (!batches || *batches == 0) return whole_file(file);
    return group_into_parts(std::vector<std::uint64_t>(*batches, file.size / *batches), bytes);
  }

  std::string extension() override { return ".arrow"; }

  std::unique_ptr<Reader> open(const PartContext& context) override {
    return reading(context.file, kArrow, [&] {
      return read_record_batches(context, kArrow,
                                 std::make_unique<IpcBatches>(context.file, &context.task.metrics().input_bytes));
    });
  }

  std::unique_ptr<FileSink> create(const std::string& path, const Schema& schema, executor::Task& /*task*/) override {
    return writing(path, [&] { return std::make_unique<IpcSink>(path, schema, codec_); });
  }

 private:
  const SourceOptions& options_;
  arrow::Compression::type codec_;
};

}  // namespace

std::unique_ptr<FileFormat> make_arrow_format(const SourceOptions& options, const Environment& /*environment*/) {
  return std::make_unique<ArrowFormat>(options);
}

}  // namespace sluice::sql
