#include "sluice/rdd/ops/persist.hpp"

#include "sluice/executor/stage.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/storage/compression.hpp"

namespace sluice::rdd {

BlockEncoder::BlockEncoder(storage::Space& space, storage::Workspace& workspace, PartitionId partition, Storage level)
    : partition_(partition), level_(level), store_(space), writer_(1, partition, 0, workspace, *this) {
  const storage::Frame marker{{partition, partition, 0, 0, 0}, nullptr};
  store_.add({&marker, 1});
}

void BlockEncoder::operator()(std::span<const storage::Frame> frames) {
  for (storage::Frame frame : frames) {
    frame.header.bucket = partition_;
    SharedBytes compressed;
    if (level_ == Storage::serialised) {
      compressed = storage::compress(frame.bytes());
      frame.data = compressed.bytes().data();
      frame.header.size = compressed.size();
    }
    store_.add({&frame, 1});
  }
}

storage::FrameSet BlockEncoder::finish() {
  writer_.flush();
  storage::FrameSet frames = store_.seal();
  if (level_ == Storage::disk) frames.move_to_disk();
  return frames;
}

void read_block(const Call& call, const storage::FrameSet& block, FunctionRef<void(ByteSpan, std::size_t)> consume) {
  storage::FrameReader reader(block, call.partition());
  while (const auto frame = reader.next()) {
    if (frame->header.rows == 0) continue;
    if (call.step().storage == Storage::serialised)
      consume(storage::decompress(frame->bytes()).bytes(), frame->header.rows);
    else
      consume(frame->bytes(), frame->header.rows);
  }
}

const storage::FrameSet* brought_block(const Call& call) {
  return call.task().stage().input(call.step().dataset, call.partition());
}

void persist(const DatasetPtr& dataset, Storage level, serial::FunctionId kernel) {
  scheduler::driver_of(*dataset)->persist(*dataset, level, kernel);
}

}  // namespace sluice::rdd
