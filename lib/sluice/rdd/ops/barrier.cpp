#include "sluice/rdd/ops/barrier.hpp"

#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {

PartitionId gang_size(const DatasetPtr& input, Members members) {
  return std::max<PartitionId>(
      1, static_cast<PartitionId>(scheduler::seats_of_gang(members, scheduler::driver_of(*input)->slots(), 1).size()));
}

DatasetPtr run_as_gang(const DatasetPtr& input, scheduler::GangSpec gang, PartitionId outputs, Recipe member,
                       Recipe reader) {
  DatasetSpec members = step_after(input, "barrier", std::move(member));
  members.partitions = outputs;
  members.layout = executor::Layout::fitted;
  const DatasetPtr lanes = gather(add(std::move(members)), outputs, 1);
  lanes->shuffle->writer->gang = std::make_unique<scheduler::GangSpec>(std::move(gang));
  return after_shuffle({lanes}, "barrier's rows", std::move(reader), {}, true);
}

}  // namespace sluice::rdd
