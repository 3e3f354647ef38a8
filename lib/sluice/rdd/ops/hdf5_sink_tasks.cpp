// The executors' side of writing HDF5.
#include <algorithm>
#include <deque>

#include "sluice/executor/gang_member.hpp"
#include "sluice/io/frame_file.hpp"
#include "sluice/io/hdf5_chunk_codec.hpp"
#include "sluice/io/hdf5_writer.hpp"
#include "sluice/io/output.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/hdf5_sink.hpp"

namespace sluice::rdd {
namespace {

/// Gathers one column's encoded rows, and passes them on whenever the next row's number is a multiple of `every`.
class ColumnBuffer {
 public:
  using Full = FunctionRef<void(std::uint64_t first, std::uint64_t count, ByteSpan)>;

  ColumnBuffer(Call& call, const io::OutputColumn& column, std::uint64_t first, std::uint64_t every)
      : column_(column), memory_(call.task().workspace()), first_(first), every_(every) {
    memory_.cover(3 * every * column.row_bytes);  // with what compressing or HDF5 needs
    bytes_ = Buffer(every * column.row_bytes);
  }

  void add(io::Source records, std::size_t count, Full full) {
    while (count > 0) {
      const std::size_t taken = std::min(count, every_ - (first_ + held_) % every_);
      column_.encode(records, taken, bytes_.data() + held_ * column_.row_bytes, *std::pmr::null_memory_resource());
      held_ += taken;
      count -= taken;
      records.first = records[taken];
      if ((first_ + held_) % every_ == 0) flush(full);
    }
  }

  void flush(Full full) {
    if (held_ > 0) full(first_, held_, {bytes_.data(), held_ * column_.row_bytes});
    first_ += std::exchange(held_, 0);
  }

 private:
  const io::OutputColumn& column_;
  storage::Reservation memory_;
  Buffer bytes_;
  std::uint64_t first_, every_;
  std::uint64_t held_ = 0;
};

class TaskWriter {
 public:
  TaskWriter(Call& call, const Hdf5Task& task, const io::RecordType& type)
      : call_(call),
        task_(task),
        type_(type),
        columns_(io::lay_out(task.name, type, task.output, task.offsets.back())) {}

  [[nodiscard]] io::Stretch leave_rows(EncodeRows encode) const {
    io::FrameFileWriter part(task_.parts_folder(), call_.task().slot());
    serial::Writer writer;
    read_partition(call_.partition(), [&](io::Source records, std::size_t count) {
      constexpr std::size_t kMostInFrame = 4096;
      for (std::size_t done = 0; done < count; done += kMostInFrame, writer.clear()) {
        const auto rows = static_cast<std::uint32_t>(std::min(kMostInFrame, count - done));
        encode(writer, records[done], rows);
        part.write({{0, 0, 0, rows, writer.size()}, writer.bytes().data()});
      }
    });
    return part.finish();
  }

  /// A frame is of one column, and is compressed if it is a whole chunk.
  [[nodiscard]] io::Stretch leave_chunks() const {
    io::FrameFileWriter part(task_.parts_folder(), call_.task().slot());
    io::ChunkEncoder encoder(task_.output.gzip);
    in_pieces(call_.partition(), call_.partition() + 1, 0,
              [&](std::uint32_t column, std::uint64_t /*first*/, std::uint64_t count, ByteSpan bytes) {
                if (count == columns_[column].chunk_rows)
                  bytes = encoder.encode(bytes, io::stored_size(*columns_[column].value));
                part.write({{column, 0, 0, static_cast<std::uint32_t>(count), bytes.size()}, bytes.data()});
              });
    return part.finish();
  }

  void write_in_place() const {
    const std::uint64_t first = task_.offsets[call_.partition()];
    std::deque<io::RangeWriter> ranges;
    for (std::size_t column = 0; column < columns_.size(); ++column)
      ranges.emplace_back(task_.file, task_.addresses[column] + first * columns_[column].row_bytes);
    in_pieces(call_.partition(), call_.partition() + 1, rows_within(512 * kKiB),
              [&](std::uint32_t column, std::uint64_t /*first*/, std::uint64_t /*count*/, ByteSpan bytes) {
                ranges[column].write(bytes);
              });
    call_.task().check_cancelled();
    for (io::RangeWriter& range : ranges) range.finish();
  }

  /// In each round, every member writes a piece of each column, which may be empty.
  void write_collectively() const {
    executor::GangMember member(call_.task());
    member.run([&] {
      const auto& cuts = call_.step().cuts;
      const std::uint64_t every = rows_within(16 * kMiB);
      const auto pieces_of = [&](std::size_t each) {
        const std::uint64_t first = task_.offsets[cuts[each]], end = task_.offsets[cuts[each + 1]];
        return first == end ? 0 : ceil_div(end, every) - first / every;
      };
      std::uint64_t rounds = 0;
      for (std::size_t each = 0; each + 1 < cuts.size(); ++each) rounds = std::max(rounds, pieces_of(each));

      io::naming_hdf5_errors("write", task_.file, [&] {
        io::Hdf5Writer file(task_.file, member.communicator());
        for (const io::OutputColumn& column : columns_)
          file.create_dataset(column, task_.offsets.back(), task_.output.gzip);
        in_pieces(cuts[call_.partition()], cuts[call_.partition() + 1], every,
                  [&](std::uint32_t column, std::uint64_t first, std::uint64_t count, ByteSpan bytes) {
                    file.write_rows(columns_[column], first, count, bytes.data());
                  });
        const std::byte nothing{};
        for (std::uint64_t round = pieces_of(call_.partition()); round < rounds; ++round)
          for (const io::OutputColumn& column : columns_) file.write_rows(column, 0, 0, &nothing);
        file.close();
      });
    });
  }

 private:
  [[nodiscard]] std::uint64_t rows_within(std::uint64_t bytes) const {
    std::uint64_t record = 0;
    for (const io::OutputColumn& column : columns_) record += column.row_bytes;
    return std::max<std::uint64_t>(1, bytes / record);
  }

  void read_partition(PartitionId partition, FunctionRef<void(io::Source, std::size_t)> consume) const {
    std::uint64_t end = task_.offsets[partition];
    call_.read_raw(0, partition, [&](const void* rows, std::size_t count) {
      end += count;
      if (end <= task_.offsets[partition + 1]) consume({static_cast<const std::byte*>(rows), type_.size}, count);
    });
    check_recount(partition, task_.offsets, end);
  }

  /// Pieces end at multiples of `every` rows, and then come column by column. With 0 they end where chunks do.
  void in_pieces(PartitionId first, PartitionId end, std::uint64_t every,
                 FunctionRef<void(std::uint32_t, std::uint64_t, std::uint64_t, ByteSpan)> write) const {
    std::deque<ColumnBuffer> buffers;
    std::uint64_t next = task_.offsets[first];
    for (const io::OutputColumn& column : columns_)
      buffers.emplace_back(call_, column, next, every > 0 ? every : column.chunk_rows);
    const auto writer_of = [write](std::uint32_t column) {
      return [=](std::uint64_t start, std::uint64_t count, ByteSpan bytes) { write(column, start, count, bytes); };
    };
    for (PartitionId partition = first; partition < end; ++partition) {
      read_partition(partition, [&](io::Source records, std::size_t count) {
        for (std::size_t done = 0; done < count;) {
          const std::size_t taken = std::min(count - done, every > 0 ? every - next % every : count);
          for (std::uint32_t column = 0; column < buffers.size(); ++column)
            buffers[column].add({records[done], records.stride}, taken, writer_of(column));
          done += taken;
          next += taken;
        }
      });
    }
    for (std::uint32_t column = 0; column < buffers.size(); ++column) buffers[column].flush(writer_of(column));
  }

  Call& call_;
  const Hdf5Task& task_;
  const io::RecordType& type_;
  std::vector<io::OutputColumn> columns_;
};

}  // namespace

void run_hdf5_task(Call& call, const Hdf5Task& task, const io::RecordType& type, EncodeRows encode,
                   Sink<SharedBytes> sink) {
  const TaskWriter writer(call, task, type);
  switch (task.way) {
    case Hdf5Task::Way::through_driver:
      return sink.one(serial::to_bytes(writer.leave_rows(encode)));
    case Hdf5Task::Way::collective:
      return writer.write_collectively();
    case Hdf5Task::Way::in_place:
      return writer.write_in_place();
    case Hdf5Task::Way::by_chunks:
      return sink.one(serial::to_bytes(writer.leave_chunks()));
  }
}

}  // namespace sluice::rdd
