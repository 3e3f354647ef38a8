// The driver's side of writing HDF5.
#include "sluice/rdd/ops/hdf5_sink.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "sluice/io/frame_file.hpp"
#include "sluice/io/hdf5_chunk_codec.hpp"
#include "sluice/io/hdf5_writer.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/rdd/ops/barrier.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/regroup.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

using Way = Hdf5Task::Way;
using Columns = std::vector<io::OutputColumn>;
constexpr std::string_view kName = "save_as_hdf5";

Way choose_way(const Hdf5Source& source, const scheduler::Driver& driver) {
  if (std::ranges::any_of(io::lay_out(source.name, *source.type.type, source.output, 0), &io::OutputColumn::has_heap))
    return Way::through_driver;
  // Open MPI's MPI-IO is not made to outlive a rank.
  const auto& hosts = driver.options().hosts;
  const bool suits = !driver.options().recoverable && std::ranges::count(hosts, hosts.front()) < std::ssize(hosts);
  if (io::Hdf5Writer::kCanBeCollective && source.output.collective.value_or(suits)) return Way::collective;
  return source.output.gzip == 0 ? Way::in_place : Way::by_chunks;
}

/// Joins the pieces of chunks that straddle partitions, and compresses several of those at a time.
class ChunkAssembler {
 public:
  ChunkAssembler(const io::Hdf5Writer& file, const Columns& columns, const Hdf5Task& task, unsigned threads)
      : file_(file), columns_(columns), task_(task), threads_(threads), next_(columns.size()), open_(columns.size()) {}

  void add(const storage::Frame& frame) {
    const std::size_t index = frame.header.bucket;
    const io::OutputColumn& column = columns_[index];
    const std::uint64_t first = std::exchange(next_[index], next_[index] + frame.header.rows);
    if (frame.header.rows == column.chunk_rows) return file_.write_chunk(column, first, frame.bytes());

    std::vector<std::byte>& chunk = open_[index];
    chunk.insert(chunk.end(), frame.data, frame.data + frame.header.size);
    if (next_[index] % column.chunk_rows != 0 && next_[index] != task_.offsets.back()) return;
    chunk.resize(column.chunk_rows * column.row_bytes);
    drain(threads_ - 1);
    compressing_.push_back(
        {&column, first - first % column.chunk_rows,
         std::async(std::launch::async, [&column, level = task_.output.gzip, bytes = std::exchange(chunk, {})] {
           io::ChunkEncoder encoder(level);
           const ByteSpan compressed = encoder.encode(bytes, io::stored_size(*column.value));
           return std::vector(compressed.begin(), compressed.end());
         })});
  }

  void drain(std::size_t left) {
    for (; compressing_.size() > left; compressing_.pop_front())
      file_.write_chunk(*compressing_.front().column, compressing_.front().first, compressing_.front().bytes.get());
  }

 private:
  struct Compressing {
    const io::OutputColumn* column;
    std::uint64_t first;
    std::future<std::vector<std::byte>> bytes;
  };

  const io::Hdf5Writer& file_;
  const Columns& columns_;
  const Hdf5Task& task_;
  unsigned threads_;
  std::vector<std::uint64_t> next_;
  std::vector<std::vector<std::byte>> open_;
  std::deque<Compressing> compressing_;
};

void write_decoded(const io::Hdf5Writer& file, const Columns& columns, const Hdf5Rows& rows,
                   const storage::Frame& frame, std::uint64_t& next) {
  rows.decode(frame.bytes(), frame.header.rows, [&](const void* records, std::size_t count) {
    std::pmr::monotonic_buffer_resource heap;
    for (const io::OutputColumn& column : columns) {
      auto* const encoded = static_cast<std::byte*>(heap.allocate(count * column.row_bytes));
      column.encode({static_cast<const std::byte*>(records), rows.type->size}, count, encoded, heap);
      file.write_rows(column, next, count, encoded);
    }
    next += count;
  });
}

void write_collectively(const Hdf5Source& source, scheduler::Driver& driver, Hdf5Task task) {
  scheduler::Catalog::Position before{};
  driver.with_catalog([&before](scheduler::Catalog& catalog) { before = catalog.position(); });
  // The rows are computed first, by all slots, and where a failure is only a task's.
  const DatasetPtr rows = with_task_cores(source.rows, 1);
  persist(rows, Storage::memory_and_disk, source.type.persist_kernel);
  task.offsets = offsets_from(run_action(counter(rows, kName)));
  const DatasetPtr written =
      run_as_gang(rows, {Members::per_rank}, 1, source.type.writer(task), recipe<ReadLanes<char>>());
  // The random streams of the program's later datasets must not depend on how this one was written.
  driver.with_catalog([&before](scheduler::Catalog& catalog) { catalog.go_to(before); });
  (void)run_action(counter(written, kName));
}

}  // namespace

void write_hdf5_dataset(const Hdf5Source& source, const std::string& file) {
  const auto driver = scheduler::driver_of(*source.rows);
  Hdf5Task task{choose_way(source, *driver), file, source.name, source.output, {}};
  if (task.way == Way::collective) return write_collectively(source, *driver, std::move(task));

  task.offsets = partition_offsets(source.rows);
  const std::uint64_t rows = task.offsets.back();
  const Columns columns = io::lay_out(source.name, *source.type.type, source.output, rows);
  io::Hdf5Writer writer(file);
  for (const io::OutputColumn& column : columns) writer.create_dataset(column, rows, source.output.gzip);
  if (task.way == Way::in_place) {
    for (const io::OutputColumn& column : columns)
      task.addresses.push_back(rows == 0 ? 0 : writer.address_of_rows(column, rows));
    task.salt = io::unique_suffix();
    writer.close();
  }
  DatasetSpec tasks = step_after(source.rows, kName, source.type.writer(task), {.internal = true});
  tasks.writes_in_place = task.way == Way::in_place;
  const std::vector<SharedBytes> results = run_action(add(std::move(tasks)));
  if (task.way == Way::in_place) return;

  ChunkAssembler chunks(writer, columns, task, std::max(1U, driver->slots().front()));
  std::uint64_t next = 0;
  for (const SharedBytes& result : results) {
    io::read_frames(task.parts_folder(), serial::from_bytes<io::Stretch>(result), [&](const storage::Frame& frame) {
      task.way == Way::by_chunks ? chunks.add(frame) : write_decoded(writer, columns, source.type, frame, next);
    });
  }
  chunks.drain(0);
  writer.close();
}

}  // namespace sluice::rdd
