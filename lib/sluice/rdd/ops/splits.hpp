// What the file sources share.
#pragma once
#include "sluice/io/split.hpp"
#include "sluice/rdd/ops/sources.hpp"

namespace sluice::rdd {

[[nodiscard]] inline io::SplitCount split_count(SourceCut cut) {
  return {cut.given ? std::optional<std::size_t>(cut.given->count()) : std::nullopt, cut.usual};
}

template <class Split>
[[nodiscard]] DatasetSpec file_source(std::string name, Recipe reader, std::vector<io::InputFile> files,
                                      const std::vector<Split>& splits) {
  DatasetSpec spec{
      .name = std::move(name), .partitions = Partitions{splits.size()}.count(), .recipe = std::move(reader)};
  spec.files = std::move(files);
  for (const Split& split : splits) spec.slices.push_back(serial::to_bytes(split));
  return spec;
}

template <class Split>
[[nodiscard]] Split split_of(const Call& call) {
  return serial::from_bytes<Split>(call.task().slice(call.step().dataset, call.partition()));
}

}  // namespace sluice::rdd
