#include "sluice/scheduler/goal.hpp"

#include <numeric>

#include "sluice/serial/codec.hpp"

namespace sluice::scheduler {

std::vector<PartitionId> all_partitions(const Dataset& dataset) {
  std::vector<PartitionId> partitions(dataset.partitions);
  std::iota(partitions.begin(), partitions.end(), 0);
  return partitions;
}

Goal::Goal(Dataset& action, std::vector<PartitionId> partitions)
    : last_(&action), partitions_(std::move(partitions)), results_(partitions_.size()), counted_(partitions_.size()) {}

Goal Goal::for_shuffle(Dataset& reader) {
  Dataset& writer = *reader.shuffle->writer;
  reader.shuffle->outputs.resize(writer.partitions);
  Goal goal(writer, all_partitions(writer));
  goal.reader_ = &reader;
  return goal;
}

Goal Goal::for_survey(Dataset& surveyed) {
  Goal goal(*surveyed.survey->action, all_partitions(*surveyed.survey->action));
  goal.surveyed_ = &surveyed;
  return goal;
}

std::vector<std::size_t> Goal::missing() const {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < partitions_.size(); ++position)
    if (reader_ != nullptr ? reader_->shuffle->outputs[position].rank == kNoRank : !results_[position])
      positions.push_back(position);
  return positions;
}

void Goal::start_over_with(PartitionId members) {
  last_->partitions = members;
  partitions_ = all_partitions(*last_);
  reader_->shuffle->outputs.assign(members, {});
}

TaskHistory Goal::history_or_none(std::size_t position) const {
  const auto found = histories_.find(position);
  return found == histories_.end() ? TaskHistory() : found->second;
}

bool Goal::accept(std::size_t position, int rank, executor::TaskReport& report) {
  if (const auto found = histories_.find(position); found != histories_.end()) found->second.caution = Caution::none;
  if (reader_ == nullptr) {
    result_bytes_ += report.result.size();
    results_[position] = std::move(report.result);
    const bool first = !counted_[position];
    counted_[position] = true;
    return first;
  }
  Shuffle& shuffle = *reader_->shuffle;
  MapOutput& output = shuffle.outputs[position];
  const bool first = !output.fingerprint;
  const std::uint64_t fingerprint = serial::from_bytes<std::uint64_t>(report.result);
  shuffle.changed = shuffle.changed || (!first && output.fingerprint != fingerprint);
  output = {rank, report.attempt_id, fingerprint};
  return first;
}

std::vector<SharedBytes> Goal::take_results() {
  std::vector<SharedBytes> results;
  results.reserve(results_.size());
  for (auto& result : results_) results.push_back(std::move(result).value_or(SharedBytes()));
  discard_results();
  return results;
}

void Goal::discard_results() {
  results_.assign(results_.size(), std::nullopt);
  result_bytes_ = 0;
}

}  // namespace sluice::scheduler
