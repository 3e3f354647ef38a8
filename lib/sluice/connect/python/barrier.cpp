// A Python function with barrier=True, on a gang.
//
// A gang has a member for each slot, and Spark's stage a task for each partition. So members that get no partition only
// keep the others company. Each meeting, the last included, is one all_gather of what every member is doing, from which
// all of them can tell when their calls differ.
#include "sluice/rdd/ops/barrier.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/python/partition_function.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect::python {
namespace {

void check_room(PartitionId partitions, std::size_t slots) {
  if (partitions <= slots) return;
  sql::fail("BARRIER_STAGE_TOO_LARGE",
            fmt::format("a barrier stage runs all of its {} partitions at once, and there are only {} slots; call "
                        "repartition({}) first, or start more ranks or slots",
                        partitions, slots, slots));
}

struct Attendance {
  Packet call = Packet::done;
  std::string message;
};

/// One member's part in the meetings.
class Meetings {
 public:
  Meetings(Gang gang, const executor::Step& step) : gang_(gang) {
    for (PartitionId member = 0; member < step.partitions; ++member)
      if (step.cuts[member] < step.cuts[member + 1]) working_.push_back(member);
  }

  [[nodiscard]] std::vector<std::string> hosts() const {
    const std::vector<std::string> all = gang_.hosts();
    std::vector<std::string> own;
    own.reserve(working_.size());
    for (const PartitionId member : working_) own.push_back(all[member]);
    return own;
  }

  /// Each partition's message. Nothing once all their functions have returned.
  std::optional<std::vector<std::string>> attend(Packet call, std::string_view message = {}) {
    std::vector<Attendance> all = gang_.all_gather(Attendance{call, std::string(message)});
    const Packet first = all[working_.front()].call;
    std::vector<std::string> messages;
    for (const PartitionId member : working_) {
      if (all[member].call != first) {
        sql::fail(
            "BARRIER_CALLS_DIFFER",
            fmt::format("in a barrier stage, partition 0 has {} while partition {} has {}; all must make the same "
                        "calls in the same order",
                        deed(first), messages.size(), deed(all[member].call)));
      }
      messages.push_back(std::move(all[member].message));
    }
    return first == Packet::done ? std::nullopt : std::optional(std::move(messages));
  }

 private:
  static std::string_view deed(Packet call) {
    return call == Packet::done ? "returned" : call == Packet::barrier ? "called barrier()" : "called allGather()";
  }

  Gang gang_;
  std::vector<PartitionId> working_;  // the member that has each partition
};

struct RunPythonMember {
  using Row = storage::Frame;
  PartitionFunction function;
  PartitionId partitions;

  void operator()(rdd::Call& call, rdd::Sink<storage::Frame> sink) const {
    check_room(partitions, call.step().partitions);  // ranks may have been lost
    executor::Task& task = call.task();
    executor::GangMember member(task);
    shuffle::BucketWriter writer(partitions, call.partition(), task.spec().attempt_id, task.workspace(), sink);
    member.run([&] {
      Meetings meetings(Gang(member), call.step());
      for_each_source(call.step(), call.partition(), [&](std::size_t /*input*/, PartitionId partition) {
        run_partition(call, partition, meetings, writer);
      });
      while (meetings.attend(Packet::done)) {
      }
    });
    writer.flush();
  }

  void run_partition(rdd::Call& call, PartitionId partition, Meetings& meetings, shuffle::BucketWriter& writer) const {
    const BarrierPeers peers{meetings.hosts(), partition, [&meetings](Packet kind, std::string_view message) {
                               return meetings.attend(kind, message).value();
                             }};
    Job job = function.job();
    job.barrier = &peers;
    const auto input = [&](sql::BatchSink each) {
      rdd::read<sql::Batch>(call, 0, partition,
                            [each](std::span<const sql::Batch> batches) { std::ranges::for_each(batches, each); });
    };
    run_job(job, input, [&](const sql::Batch& batch) {
      writer.write(std::span(&batch, 1), [partition](const sql::Batch& /*batch*/) { return partition; });
    });
  }
};

}  // namespace

scheduler::DatasetPtr map_partitions_as_gang(const scheduler::DatasetPtr& input, const PartitionFunction& function) {
  check_room(input->partitions, rdd::gang_size(input, Members::per_slot));
  return rdd::run_as_gang(input, {Members::per_slot}, input->partitions,
                          rdd::recipe<RunPythonMember>(function, input->partitions),
                          rdd::recipe<rdd::ReadLanes<sql::Batch>>());
}

}  // namespace sluice::connect::python
