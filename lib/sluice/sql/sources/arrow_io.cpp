#include "sluice/sql/sources/arrow_io.hpp"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/future.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include <algorithm>

#include "sluice/executor/task.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/stored_schema.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  ArrowInput(const io::InputFile& file, std::uint64_t* bytes_read) : reader_(file), bytes_read_(bytes_read) {}

  using RandomAccessFile::ReadAt;

  arrow::Result<std::int64_t> ReadAt(std::int64_t position, std::int64_t wanted, void* out) override {
    if (position < 0 || wanted < 0 || position > size())
      return arrow::Status::IOError("it refers to bytes outside itself");
    const std::int64_t count = std::min(wanted, size() - position);
    reader_.read_at(static_cast<std::uint64_t>(position), {static_cast<char*>(out), static_cast<std::size_t>(count)});
    if (bytes_read_ != nullptr) *bytes_read_ += static_cast<std::uint64_t>(count);
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t position, std::int64_t wanted) override {
    std::shared_ptr<arrow::Buffer> buffer = checked(arrow::AllocateBuffer(std::min(wanted, size())));
    return arrow::SliceBuffer(buffer, 0, checked(ReadAt(position, wanted, buffer->mutable_data())));
  }
  /// At once, since the library's own threads would be beyond the rank's slots.
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(const arrow::io::IOContext& /*context*/,
                                                          std::int64_t position, std::int64_t wanted) override {
    return ReadAt(position, wanted);
  }
  arrow::Result<std::int64_t> Read(std::int64_t wanted, void* out) override {
    const std::int64_t count = checked(ReadAt(position_, wanted, out));
    position_ += count;
    return count;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t wanted) override {
    auto buffer = checked(ReadAt(position_, wanted));
    position_ += buffer->size();
    return buffer;
  }
  arrow::Status Seek(std::int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Result<std::int64_t> GetSize() override { return size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(reader_.file().size); }

  io::FileReader reader_;
  std::uint64_t* bytes_read_;
  std::int64_t position_ = 0;
};

/// The libraries' writers write from their destructors too, so it reports failures and never throws them.
class ArrowOutput final : public arrow::io::OutputStream {
 public:
  explicit ArrowOutput(const std::string& path) : writer_(io::FileWriter::create(path)) {}

  using OutputStream::Write;

  arrow::Status Write(const void* bytes, std::int64_t size) override {
    return attempt([&] { writer_.write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)}); });
  }
  arrow::Status Close() override {
    return std::exchange(closed_, true) ? arrow::Status::OK() : attempt([&] { writer_.hand_over(); });
  }
  arrow::Result<std::int64_t> Tell() const override { return static_cast<std::int64_t>(writer_.offset()); }
  [[nodiscard]] bool closed() const override { return closed_; }

 private:
  static arrow::Status attempt(FunctionRef<void()> work) {
    try {
      work();
      return arrow::Status::OK();
    } catch (const FileError& error) {
      return arrow::Status::IOError(error.what());
    }
  }

  io::FileWriter writer_;
  bool closed_ = false;
};

class RecordBatchReader final : public Reader {
 public:
  RecordBatchReader(const PartContext& context, std::string_view format, std::unique_ptr<RecordBatches> batches)
      : context_(context), format_(format), batches_(std::move(batches)), reservation_(context.task.workspace()) {
    const Schema stored = batches_->schema();
    std::vector<std::optional<std::size_t>> matches;
    std::vector<int> selected;
    for (const std::size_t field : context.fields)
      if (const auto match = matches.emplace_back(match_column(stored, context.schema[field], context.file)))
        selected.push_back(static_cast<int>(*match));
    if (selected.empty() && !stored.empty()) selected.push_back(0);  // no columns would mean all of them
    std::ranges::sort(selected);
    selected.erase(std::ranges::unique(selected).begin(), selected.end());
    for (const auto& match : matches)
      places_.push_back(
          match ? static_cast<int>(std::ranges::find(selected, static_cast<int>(*match)) - selected.begin()) : kAbsent);
    batches_->select(selected, context.part);
  }

  std::size_t next() override {
    first_ += rows_;
    while (!batch_ || std::cmp_greater_equal(first_, batch_->num_rows())) {
      columns_.assign(places_.size(), nullptr);
      batch_.reset();
      batch_ = reading(context_.file, format_, [&] { return batches_->next(); });
      first_ = 0;
      if (!batch_) return rows_ = 0;
      reservation_.cover(2 * static_cast<std::size_t>(arrow::util::TotalBufferSize(*batch_)));
    }
    return rows_ = std::min(kBatchRows, static_cast<std::size_t>(batch_->num_rows()) - first_);
  }

  VectorPtr column(std::size_t position, Selection rows) override {
    const Type& type = context_.schema[context_.fields[position]].type;
    const int place = places_[position];
    if (place == kAbsent) return make_constant(type, {}, rows.size());
    VectorPtr& whole = columns_[position];
    if (!whole)
      whole = reading(context_.file, format_,
                      [&] { return batches_->convert(*batch_->column(place), *batch_->schema()->field(place)); });
    const VectorPtr stretch = slice(whole, first_, rows_);
    return conform(rows.size() == rows_ ? stretch : take(stretch, rows), type);
  }

 private:
  static constexpr int kAbsent = -1;

  PartContext context_;
  std::string_view format_;
  std::unique_ptr<RecordBatches> batches_;
  storage::Reservation reservation_;
  std::vector<int> places_;  // of the scan's fields in a record batch
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::vector<VectorPtr> columns_;
  std::size_t first_ = 0;
  std::size_t rows_ = 0;
};

/// Rethrows the current exception if it is one of Sluice's, and otherwise gives its message on one line.
std::string foreign_message() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    return std::string(message.substr(0, message.find('\n')));
  }
}

}  // namespace

void fail_reading(const io::InputFile& file, std::string_view format, std::string_view error_class) {
  fail(error_class, fmt::format("cannot read '{}' as {}: {}", file.path, format, foreign_message()));
}

void fail_writing(const std::string& path) { io::throw_file_error("write", path, foreign_message()); }

std::shared_ptr<arrow::io::RandomAccessFile> open_for_arrow(const io::InputFile& file, std::uint64_t* bytes_read) {
  return std::make_shared<ArrowInput>(file, bytes_read);
}

std::shared_ptr<arrow::io::OutputStream> create_for_arrow(const std::string& path) {
  return checked(arrow::io::BufferedOutputStream::Create(128 * kKiB, arrow::default_memory_pool(),
                                                         std::make_shared<ArrowOutput>(path)));
}

std::string recorded_value(const std::shared_ptr<const arrow::KeyValueMetadata>& metadata, std::string_view key) {
  return metadata ? metadata->Get(key).ValueOr("") : "";
}

NamedCodec choose_codec(const SourceOptions& options, std::string_view other_option,
                        std::span<const NamedCodec> codecs) {
  const std::string name = options.text("compression", options.text(other_option, codecs.front().name));
  std::string names;
  for (const NamedCodec& codec : codecs) {
    if (same_name(codec.name, name)) return codec;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", codec.name);
  }
  fail("CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
       fmt::format("the compression '{}' is not one of {}", name, names));
}

std::size_t size_option(const SourceOptions& options, std::string_view name, std::size_t otherwise) {
  const std::int64_t size = options.integer(name, static_cast<std::int64_t>(otherwise));
  if (size <= 0) fail_option(name, options.text(name), "a positive number of bytes");
  return static_cast<std::size_t>(size);
}

std::vector<FilePart> group_into_parts(std::span<const std::uint64_t> sizes, std::uint64_t bytes) {
  std::vector<FilePart> parts;
  for (std::uint64_t i = 0; i < sizes.size(); ++i) {
    if (parts.empty() || parts.back().bytes + sizes[i] / 2 > bytes) parts.push_back({i, i, 0});
    ++parts.back().end;
    parts.back().bytes += sizes[i];
  }
  return parts;
}

std::vector<FilePart> whole_file(const io::InputFile& file) {
  if (file.size == 0) return {};
  return {{0, UINT64_MAX, file.size}};
}

std::size_t affordable_buffer(std::size_t wanted, const executor::Task& task) {
  const executor::SiteOptions& options = task.site().options;
  return std::min<std::size_t>(wanted, options.memory / options.slots / 8);
}

std::unique_ptr<Reader> read_record_batches(const PartContext& context, std::string_view format,
                                            std::unique_ptr<RecordBatches> batches) {
  return std::make_unique<RecordBatchReader>(context, format, std::move(batches));
}

}  // namespace sluice::sql
