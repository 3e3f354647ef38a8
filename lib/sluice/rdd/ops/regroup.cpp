#include "sluice/rdd/ops/regroup.hpp"

namespace sluice::rdd {
namespace {

class Forward final : public executor::Kernel {
 public:
  static std::unique_ptr<Kernel> build(const executor::Step& /*step*/) { return std::make_unique<Forward>(); }
  static Recipe recipe() { return {serial::function_id<&build>(), {}}; }

  void compute(Call& call, executor::RawSink sink) const override {
    for_each_source(call.step(), call.partition(),
                    [&](std::size_t input, PartitionId partition) { call.read_raw(input, partition, sink); });
  }
};

}  // namespace

DatasetPtr concatenate(std::vector<DatasetPtr> inputs) {
  std::uint64_t partitions = 0;
  for (const DatasetPtr& input : inputs) partitions += input->partitions;
  return add({.name = "union",
              .partitions = Partitions{partitions}.count(),
              .recipe = Forward::recipe(),
              .parents = std::move(inputs),
              .layout = executor::Layout::concatenated});
}

DatasetPtr coalesce(const DatasetPtr& input, Partitions partitions) {
  if (partitions.count() >= input->partitions) return input;
  DatasetSpec spec = step_after(input, "coalesce", Forward::recipe());
  spec.partitions = partitions.count();
  spec.layout = executor::Layout::coalesced;
  return add(std::move(spec));
}

DatasetPtr with_task_cores(const DatasetPtr& input, unsigned cores) {
  if (cores == 0) throw UsageError("a task needs one core at least");
  DatasetSpec spec = step_after(input, "with_task_cores", Forward::recipe(), {.keeps_rows = true, .keeps_count = true});
  spec.cores = cores;
  return add(std::move(spec));
}

}  // namespace sluice::rdd
