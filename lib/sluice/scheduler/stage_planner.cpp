#include "sluice/scheduler/stage_planner.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "sluice/base/error.hpp"
#include "sluice/scheduler/digests.hpp"
#include "sluice/scheduler/provenance.hpp"

namespace sluice::scheduler {
namespace {

using executor::Layout;

bool wholly_cached(const Dataset& dataset) { return dataset.cache && dataset.cache->held == dataset.partitions; }

/// The datasets that a step reads. Unions of unions are flattened, or a task of one that was built up in a loop would
/// have to pass through all the others.
std::vector<Dataset*> sources_of(Dataset& dataset) {
  std::vector<Dataset*> sources;
  if (wholly_cached(dataset)) return sources;
  for (std::vector<Dataset*> open{&dataset}; !open.empty();) {
    Dataset* const next = open.back();
    open.pop_back();
    const bool nested = dataset.layout == Layout::concatenated && next->layout == Layout::concatenated &&
                        !next->cache && next->cores == 1;
    if (next != &dataset && !nested) {
      sources.push_back(next);
      continue;
    }
    for (auto parent = next->parents.rbegin(); parent != next->parents.rend(); ++parent) open.push_back(parent->get());
  }
  return sources;
}

}  // namespace

void forget_cached(std::span<const Need> needs) {
  if (std::ranges::none_of(needs, &Need::cached)) throw InternalError("a task lost its input");
  for (const Need& need : needs)
    if (need.cached && need.dataset->cache) need.dataset->cache->set(need.partition, {});
}

std::vector<Dataset*> unshuffled_in(std::span<const TaskInputs> tasks) {
  std::map<DatasetId, Dataset*> readers;
  for (const TaskInputs& task : tasks)
    for (const Need& need : task.needs)
      if (!need.cached && need.dataset->shuffle->sizes.empty()) readers.emplace(need.dataset->id, need.dataset);
  std::vector<Dataset*> in_order;
  in_order.reserve(readers.size());
  for (const auto& [id, reader] : readers) in_order.push_back(reader);
  return in_order;
}

StagePlanner::StagePlanner(Dataset& last) {
  struct Visit {
    Dataset* dataset;
    std::vector<Dataset*> sources;
    std::size_t next = 0;
  };
  boost::unordered_flat_map<const Dataset*, std::uint32_t> step_of;
  std::vector<Visit> path;
  for (path.push_back({&last, sources_of(last)}); !path.empty();) {
    Visit& visit = path.back();
    if (visit.next < visit.sources.size()) {
      Dataset* const source = visit.sources[visit.next++];
      if (!step_of.contains(source)) path.push_back({source, sources_of(*source)});
      continue;
    }
    std::vector<executor::StepInput> inputs;
    inputs.reserve(visit.sources.size());
    PartitionId first = 0;
    for (const Dataset* source : visit.sources)
      inputs.push_back({step_of.at(source), source->partitions, std::exchange(first, first + source->partitions)});
    step_of[visit.dataset] = add_steps(*visit.dataset, std::move(inputs));
    path.pop_back();
  }

  plan_.subject = static_cast<std::uint32_t>(plan_.steps.size() - 1);
  while (origins_[plan_.subject].dataset->internal && !plan_.steps[plan_.subject].inputs.empty())
    plan_.subject = plan_.steps[plan_.subject].inputs.front().step;
}

std::uint32_t StagePlanner::add_steps(Dataset& dataset, std::vector<executor::StepInput> inputs) {
  if (!wholly_cached(dataset)) {
    executor::Step step;
    step.recipe = dataset.recipe;
    step.layout = dataset.layout;
    step.inputs = std::exchange(inputs, {});
    step.lanes = dataset.lanes;
    step.seed = dataset.seed;
    step.pulls = dataset.pulls;
    step.cuts = dataset.cuts;
    step.sources = dataset.sources;
    step.shared_inputs = dataset.shared_parents;
    step.digest = dataset.digest;
    if (dataset.survey && dataset.survey->result) step.survey = *dataset.survey->result;
    if (dataset.survey && !dataset.survey->result) unsurveyed_.push_back(&dataset);
    plan_.cores = std::max(plan_.cores, dataset.cores);
    std::uint64_t basis = dataset.shuffle ? dataset.shuffle->fingerprint : 0;
    if (dataset.survey) basis = mix(basis, dataset.survey->fingerprint);
    for (const executor::StepInput& input : step.inputs) basis = mix(basis, origins_[input.step].basis);
    const std::uint32_t index = add_step(dataset, std::move(step), basis);
    if (!dataset.cache) return index;
    dataset.cache->basis = basis;
    inputs.push_back({index, dataset.partitions, 0});
    fills_cache_ = true;
  }
  executor::Step step;
  step.recipe.function = dataset.cache->kernel;
  step.storage = dataset.cache->level;
  step.inputs = std::move(inputs);
  step.digest = cache_digest(dataset);
  persisted_.push_back(&dataset);
  return add_step(dataset, std::move(step), dataset.cache->basis);
}

std::uint32_t StagePlanner::add_step(Dataset& dataset, executor::Step step, std::uint64_t basis) {
  step.dataset = dataset.id;
  step.partitions = dataset.partitions;
  const bool has_inputs =
      step.storage != Storage::none || dataset.shuffle || !dataset.slices.empty() ||
      std::ranges::any_of(step.inputs, [this](const auto& in) { return origins_[in.step].has_inputs; });
  origins_.push_back({&dataset, has_inputs, basis});
  plan_.steps.push_back(std::move(step));
  return static_cast<std::uint32_t>(plan_.steps.size() - 1);
}

bool StagePlanner::reads_valuable() const {
  return std::ranges::any_of(origins_, [](const Origin& origin) { return origin.dataset->valuable; });
}

std::string StagePlanner::name() const {
  const Dataset& last = *origins_.back().dataset;
  return last.gang ? title_of(last) : origins_[plan_.subject].dataset->name + " > " + title_of(last);
}

TaskInputs StagePlanner::inputs_of(PartitionId partition) {
  TaskInputs inputs;
  for (walk_.emplace_back(plan_.steps.size() - 1, partition); !walk_.empty();) {
    const auto [index, part] = walk_.back();
    walk_.pop_back();
    const executor::Step& step = plan_.steps[index];
    Dataset& dataset = *origins_[index].dataset;
    if (!origins_[index].has_inputs) continue;
    if (step.storage != Storage::none) {
      if (dataset.cache->partitions[part].rank != kNoRank) {
        inputs.needs.push_back({&dataset, part, true});
        continue;
      }
    } else if (dataset.shuffle) {
      inputs.needs.push_back({&dataset, part, false});
    } else if (!dataset.slices.empty()) {
      inputs.slices.push_back({dataset.id, part, dataset.slices[part]});
      if (!dataset.homes.empty()) inputs.home = dataset.homes[part];
    }
    for (const executor::StepInput& shared : std::span(step.inputs).last(step.shared_inputs))
      inputs.needs.push_back({origins_[shared.step].dataset, kEveryPartition, false});
    for_each_source(step, part, [&](std::size_t input, PartitionId source) {
      walk_.emplace_back(step.inputs[input].step, source);
    });
  }
  const auto identity = [](const executor::Slice& slice) { return std::pair(slice.dataset, slice.partition); };
  std::ranges::sort(inputs.slices, {}, identity);
  inputs.slices.erase(std::ranges::unique(inputs.slices, {}, identity).begin(), inputs.slices.end());
  return inputs;
}

}  // namespace sluice::scheduler
