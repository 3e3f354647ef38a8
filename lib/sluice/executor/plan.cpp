#include "sluice/executor/plan.hpp"

#include <algorithm>

namespace sluice::executor {

void for_each_source(const Step& step, PartitionId partition, FunctionRef<void(std::size_t, PartitionId)> visit) {
  const auto& inputs = step.inputs;
  switch (step.layout) {
    case Layout::aligned:
      for (std::size_t input = 0; input + step.shared_inputs < inputs.size(); ++input) visit(input, partition);
      break;
    case Layout::concatenated: {
      const auto input = std::ranges::upper_bound(inputs, partition, {}, &StepInput::first) - 1;
      visit(static_cast<std::size_t>(input - inputs.begin()), partition - input->first);
      break;
    }
    case Layout::coalesced: {
      const auto cut = [&](PartitionId at) {
        return static_cast<PartitionId>(even_cut(inputs[0].partitions, step.partitions, at));
      };
      for (PartitionId source = cut(partition); source < cut(partition + 1); ++source) visit(0, source);
      break;
    }
    case Layout::fitted:
      for (PartitionId source = step.cuts[partition]; source < step.cuts[partition + 1]; ++source) visit(0, source);
      break;
    case Layout::listed:
      for (PartitionId at = step.cuts[partition]; at < step.cuts[partition + 1]; ++at)
        visit(step.sources[at].input, step.sources[at].partition);
      break;
    case Layout::crossed:
      visit(0, partition / inputs[1].partitions);
      visit(1, partition % inputs[1].partitions);
      break;
  }
}

}  // namespace sluice::executor
