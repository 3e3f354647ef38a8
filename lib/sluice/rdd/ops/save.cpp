#include "sluice/rdd/ops/save.hpp"

#include "sluice/executor/stage.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/resumable_output.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

struct WriteText {
  using Row = SharedBytes;
  std::string folder;
  Compression compression;
  void operator()(Call& call, Sink<Row> sink) const {
    io::PartWriter part(folder, call.partition(), compression);
    read<std::string_view>(call, [&part](std::span<const std::string_view> chunks) {
      for (const std::string_view chunk : chunks) part.write(chunk);
    });
    sink.one(serial::to_bytes(part.finish()));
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
    check_recount(call.partition(), offsets, next);
    call.task().check_cancelled();
    range.finish(call.task().stage().plan().saving.has_value());  // a later run may count on it
  }
};

}  // namespace

void save_text(const DatasetPtr& lines, const std::string& folder, TextOutput options) {
  write_output(
      *scheduler::driver_of(*lines), lines->digest, folder, io::StagedOutput::Kind::folder, options.if_exists,
      [&](io::StagedOutput& output) {
        const Recipe writer = recipe<WriteText>(output.path(), options.compression);
        for (const SharedBytes& attempt : run_action(derive(lines, "save_as_text_file", writer, {.internal = true})))
          output.accept_part(serial::from_bytes<std::string>(attempt));
      });
}

void save_records(const DatasetPtr& input, Recipe record_bytes, std::size_t record_size, const std::string& path,
                  IfExists if_exists) {
  constexpr std::string_view kName = "save_as_binary_file";
  const DatasetPtr bytes = derive(input, kName, std::move(record_bytes), {.internal = true});
  write_output(*scheduler::driver_of(*bytes), bytes->digest, path, io::StagedOutput::Kind::file, if_exists,
               [&](io::StagedOutput& output) {
                 const std::vector<std::uint64_t> offsets = partition_offsets(input);
                 DatasetSpec writer = step_after(
                     bytes, kName, recipe<WriteRecords>(output.path(), record_size, offsets), {.internal = true});
                 writer.writes_in_place = true;
                 (void)run_action(add(std::move(writer)));
                 output.set_size(offsets.back() * record_size);
               });
}

}  // namespace sluice::rdd
