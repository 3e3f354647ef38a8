#include "sluice/connect/server/arrow_results.hpp"

#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/error.hpp"
#include "sluice/connect/server/paging.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::connect {
namespace {

constexpr std::size_t kResponseBytes = 4 << 20;
/// For a row that is larger than clients let a message be.
constexpr std::int64_t kMostChunkBytes = 32 << 20;
constexpr std::int64_t kLeastChunkBytes = 1 << 10;

void check_written(const arrow::Status& status) {
  if (!status.ok()) throw Error("cannot write the result for Arrow: " + status.message());
}

template <class T>
T written(arrow::Result<T> result) {
  check_written(result.status());
  return result.MoveValueUnsafe();
}

/// Python makes a dict of a struct, so the client expects repeated names to be numbered, and restores them.
std::shared_ptr<arrow::Field> with_distinct_names(const std::shared_ptr<arrow::Field>& field) {
  const arrow::DataType& type = *field->type();
  arrow::FieldVector children = type.fields();
  std::ranges::transform(children, children.begin(), with_distinct_names);
  if (type.id() == arrow::Type::LIST) return field->WithType(arrow::list(children[0]));
  if (type.id() == arrow::Type::MAP) return field->WithType(std::make_shared<arrow::MapType>(children[0]));
  if (type.id() != arrow::Type::STRUCT) return field;
  std::map<std::string, int> uses;
  std::map<std::string, int> numbered;
  for (const auto& child : children) ++uses[child->name()];
  for (auto& child : children)
    if (uses[child->name()] > 1)
      child = child->WithName(fmt::format("{}_{}", child->name(), numbered[child->name()]++));
  return field->WithType(arrow::struct_(children));
}

void write_stream(const arrow::RecordBatch& batch, arrow::io::OutputStream& output) {
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.max_recursion_depth = kMostNesting;
  const auto writer = written(arrow::ipc::MakeStreamWriter(&output, batch.schema(), options));
  check_written(writer->WriteRecordBatch(batch));
  check_written(writer->Close());
}

/// Appends to a string, which protobuf can then take over.
class StringOutput final : public arrow::io::OutputStream {
 public:
  std::string bytes;

  using OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    bytes.append(static_cast<const char*>(data), static_cast<std::size_t>(size));
    return arrow::Status::OK();
  }
  arrow::Result<std::int64_t> Tell() const override { return std::ssize(bytes); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
};

}  // namespace

ArrowResults::ArrowResults(Operation& operation, Message request, const sql::DataFrame& frame,
                           const std::string& time_zone)
    : operation_(operation) {
  arrow::FieldVector fields = sql::to_arrow(frame.schema(), time_zone)->fields();
  std::ranges::transform(fields, fields.begin(), with_distinct_names);
  schema_ = arrow::schema(std::move(fields));
  write_schema(frame, response_.draft()["schema"]);
  for (const Message option : request.list("request_options")) {
    const Message chunking = option["result_chunking_options"];
    if (!chunking.flag("allow_arrow_batch_chunking")) continue;
    const std::int64_t preferred = chunking.integer("preferred_arrow_chunk_size");
    chunk_bytes_ = preferred > 0 ? std::clamp(preferred, kLeastChunkBytes, kMostChunkBytes) : kMostChunkBytes;
  }
}

void ArrowResults::add(const sql::Batch& batch) {
  in_slices(batch, kResponseBytes, [this](const sql::Batch& slice, std::size_t bytes) {
    bytes += slice.rows;  // there may be no columns
    if (!waiting_.empty() && waiting_bytes_ + bytes > kResponseBytes) {
      flush();
      start_response();
    }
    waiting_.push_back(slice);
    waiting_bytes_ += bytes;
  });
}

OwnedMessage ArrowResults::finish() {
  flush();
  return response_;
}

void ArrowResults::start_response() {
  operation_.respond(std::exchange(response_, OwnedMessage("ExecutePlanResponse")));
}

void ArrowResults::flush() {
  const auto batch = waiting_.empty()
                         ? written(arrow::RecordBatch::MakeEmpty(schema_))
                         : sql::to_arrow(waiting_.size() == 1 ? waiting_.front() : sql::concatenate(waiting_), schema_);
  StringOutput output;
  output.bytes.reserve(waiting_bytes_ + (waiting_bytes_ / 8) + 1024);
  write_stream(*batch, output);
  const std::size_t chunks = ((output.bytes.size() - 1) / chunk_bytes_) + 1;
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) {
    if (chunk > 0) start_response();
    const Draft part = response_.draft()["arrow_batch"];
    part.set("row_count", batch->num_rows()).set("start_offset", rows_sent_);
    if (chunks > 1) part.set("chunk_index", chunk).set("num_chunks_in_batch", chunks);
    part.set("data", chunks > 1 ? output.bytes.substr(chunk * chunk_bytes_, chunk_bytes_) : std::move(output.bytes));
  }
  rows_sent_ += batch->num_rows();
  waiting_.clear();
  waiting_bytes_ = 0;
}

}  // namespace sluice::connect
