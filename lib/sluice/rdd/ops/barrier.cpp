#include "sluice/rdd/ops/barrier.hpp"

#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/regroup.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {

PartitionId gang_size(const DatasetPtr& input, Members members) {
  return std::max<PartitionId>(
      1, static_cast<PartitionId>(scheduler::seats_of_gang(members, scheduler::driver_of(*input)->slots(), 1).size()));
}

DatasetPtr computed_by_all_slots(const DatasetPtr& input, serial::FunctionId persist_kernel) {
  if (input->cache) return input;
  DatasetPtr cached = with_task_cores(input, 1);
  persist(cached, Storage::memory, persist_kernel);
  return cached;
}

DatasetPtr run_as_gang(const DatasetPtr& input, scheduler::GangSpec gang, PartitionId outputs, Recipe member,
                       Recipe reader) {
  DatasetSpec members = step_after(input, "barrier", std::move(member));
  if (gang.members == Members::per_rank && input->cache)
    members = with_survey(std::move(members), counter(input, "barrier"),
                          [](const auto& /*counts*/) { return SharedBytes(); });
  members.partitions = outputs;
  members.layout = executor::Layout::fitted;
  const DatasetPtr lanes = gather(add(std::move(members)), outputs, 1);
  lanes->shuffle->writer->gang = std::make_unique<scheduler::GangSpec>(std::move(gang));
  return after_shuffle({lanes}, "barrier's rows", std::move(reader), {}, true);
}

}  // namespace sluice::rdd
