#include "sluice/rdd/ops/save.hpp"

#include "sluice/rdd/ops/collect.hpp"

namespace sluice::rdd {
namespace {

struct WriteText {
  using Row = SharedBytes;
  std::string folder;
  Compression compression;
  void operator()(Call& call, Sink<Row> /*sink*/) const {
    io::PartWriter part(folder, call.partition(), compression);
    read<std::string_view>(call, [&part](std::span<const std::string_view> chunks) {
      for (const std::string_view chunk : chunks) part.write(chunk);
    });
    part.finish();
  }
};

struct WriteRecords {
  using Row = SharedBytes;
  std::string file;
  std::size_t record_size;
  std::vector<std::uint64_t> offsets;
  void operator()(Call& call, Sink<Row> /*sink*/) const {
    std::uint64_t next = offsets[call.partition()];
    io::RangeWriter range(file, next * record_size);
    read<std::byte>(call, [&](std::span<const std::byte> bytes) {
      next += bytes.size() / record_size;
      if (next <= offsets[call.partition() + 1]) range.write(bytes);
    });
    check_recount(call, offsets, next);
    range.finish();
  }
};

}  // namespace

void save_text(const DatasetPtr& lines, const std::string& folder, TextOutput options) {
  io::StagedOutput output(folder, io::StagedOutput::Kind::folder, options.if_exists);
  (void)run_action(
      derive(lines, "save_as_text_file", recipe<WriteText>(output.path(), options.compression), {.internal = true}));
  output.commit();
}

void save_records(const DatasetPtr& input, Recipe record_bytes, std::size_t record_size, const std::string& path,
                  IfExists if_exists) {
  constexpr std::string_view kName = "save_as_binary_file";
  io::StagedOutput output(path, io::StagedOutput::Kind::file, if_exists);
  const DatasetPtr bytes = derive(input, kName, std::move(record_bytes), {.internal = true});
  (void)run_action(derive(bytes, kName, recipe<WriteRecords>(output.path(), record_size, partition_offsets(input)),
                          {.internal = true}));
  output.commit();
}

}  // namespace sluice::rdd
