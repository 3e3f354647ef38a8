// Datasets that are written to the checkpoint folder, and read from there from then on.
#pragma once

#include "sluice/io/frame_file.hpp"
#include "sluice/rdd/shuffle.hpp"
#include "sluice/serial/type_tag.hpp"

namespace sluice::rdd {

template <class T>
struct EncodeFrames {
  using Row = Frame;
  void operator()(Call& call, Sink<Frame> sink) const {
    scatter<T>(call, 1, sink, [](const T& /*row*/) { return 0U; });
  }
};

void read_checkpoint_part(Call& call, FunctionRef<void(const Frame&)> consume);

template <class T>
struct ReadCheckpoint {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    Decoder<T> decoder;
    read_checkpoint_part(call, [&](const Frame& frame) { decoder.decode(frame.bytes(), frame.header.rows, sink); });
  }
};

/// What the untyped code needs to know of the rows.
struct CheckpointRows {
  std::uint64_t type;
  Recipe encoder;
  Recipe reader;

  template <class T>
  [[nodiscard]] static CheckpointRows of() {
    return {serial::type_tag<T>(), recipe<EncodeFrames<T>>(), recipe<ReadCheckpoint<T>>()};
  }
};

/// Writes each partition as a stretch of the files in `folder`, which io::sync_files() then makes durable. If `salt` is
/// unique, no task that an earlier run saved stands in for these.
[[nodiscard]] std::vector<io::Stretch> write_checkpoint_parts(const DatasetPtr& dataset, const Recipe& encoder,
                                                              const std::string& folder, const std::string& salt = {});
/// The slice of a partition that a CheckpointRows::reader makes of these stretches.
[[nodiscard]] SharedBytes checkpoint_slice(const std::string& folder, std::span<const io::Stretch> stretches);

/// `persist_kernel` is for want of a checkpoint folder.
[[nodiscard]] DatasetPtr checkpoint(const DatasetPtr& dataset, const std::string& name, const CheckpointRows& rows,
                                    serial::FunctionId persist_kernel);
/// Null if there is none that can be used.
[[nodiscard]] DatasetPtr restore_checkpoint(scheduler::Driver& driver, const std::string& name,
                                            const CheckpointRows& rows);
void remove_checkpoint(scheduler::Driver& driver, const std::string& name);

/// Says once that nothing is kept for a later run.
void mention_no_checkpoint_folder();

}  // namespace sluice::rdd
