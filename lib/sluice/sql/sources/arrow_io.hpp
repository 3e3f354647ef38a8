// What the formats that use Arrow's libraries share: their files, their errors, and reading their record batches.
#pragma once
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <stdexcept>

#include "sluice/io/file_reader.hpp"
#include "sluice/sql/sources/file_format.hpp"

namespace sluice::sql {

inline void checked(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class T>
[[nodiscard]] T checked(arrow::Result<T> result) {
  checked(result.status());
  return std::move(result).ValueUnsafe();
}

/// Call these in a catch block. Sluice's own errors pass, and the libraries' become errors that name the file.
[[noreturn]] void fail_reading(const io::InputFile& file, std::string_view format,
                               std::string_view error_class = "FAILED_READ_FILE.NO_HINT");
[[noreturn]] void fail_writing(const std::string& path);

template <class Work>
decltype(auto) reading(const io::InputFile& file, std::string_view format, Work&& work) {
  try {
    return work();
  } catch (const std::exception&) {
    fail_reading(file, format);
  }
}

template <class Work>
decltype(auto) writing(const std::string& path, Work&& work) {
  try {
    return work();
  } catch (const std::exception&) {
    fail_writing(path);
  }
}

/// `file` must outlive it, as must `bytes_read` if that is given.
[[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> open_for_arrow(const io::InputFile& file,
                                                                          std::uint64_t* bytes_read = nullptr);
[[nodiscard]] std::shared_ptr<arrow::io::OutputStream> create_for_arrow(const std::string& path);

/// A file that one of Arrow's writers fills.
template <class Writer>
class ArrowSink : public FileSink {
 public:
  void finish() final {
    writing(path_, [this] {
      checked(writer_->Close());
      if (!file_->closed()) checked(file_->Close());
    });
  }

 protected:
  explicit ArrowSink(std::string path) : path_(std::move(path)), file_(create_for_arrow(path_)) {}

  std::string path_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  std::shared_ptr<Writer> writer_;
};

/// Empty if there is none.
[[nodiscard]] std::string recorded_value(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata,
                                         std::string_view key);

struct NamedCodec {
  std::string_view name;
  arrow::Compression::type codec;
  std::string_view extension;
};

/// By the option `compression`, or else by `other_option`, or else the first.
[[nodiscard]] NamedCodec choose_codec(const SourceOptions& options, std::string_view other_option,
                                      std::span<const NamedCodec> codecs);
/// A positive number of bytes.
[[nodiscard]] std::size_t size_option(const SourceOptions& options, std::string_view name, std::size_t otherwise);

/// Groups a file's row groups or stripes, which have these sizes, into even parts of about `bytes`.
[[nodiscard]] std::vector<FilePart> group_into_parts(std::span<const std::uint64_t> sizes, std::uint64_t bytes);
/// For a file that is not worth cutting, whose footer the driver then need not read. An empty file has no part.
[[nodiscard]] std::vector<FilePart> whole_file(const io::InputFile& file);

/// The most that a sink should buffer: `wanted`, unless the task's share of memory is too small for that.
[[nodiscard]] std::size_t affordable_buffer(std::size_t wanted, const executor::Task& task);

/// A file's record batches, with only some of its columns.
class RecordBatches {
 public:
  virtual ~RecordBatches() = default;
  /// All of the file's columns.
  [[nodiscard]] virtual Schema schema() = 0;
  /// Called once, before next(). The `columns` ascend, and there is at least one.
  virtual void select(const std::vector<int>& columns, FilePart part) = 0;
  /// Null at the end.
  [[nodiscard]] virtual std::shared_ptr<arrow::RecordBatch> next() = 0;
  /// One of a batch's columns.
  [[nodiscard]] virtual VectorPtr convert(const arrow::Array& array, const arrow::Field& field) = 0;
};

/// A column of a record batch is converted when it is first asked for.
[[nodiscard]] std::unique_ptr<Reader> read_record_batches(const PartContext& context, std::string_view format,
                                                          std::unique_ptr<RecordBatches> batches);

}  // namespace sluice::sql
