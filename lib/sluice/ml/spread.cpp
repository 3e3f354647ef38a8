#include "sluice/ml/spread.hpp"

#include <numeric>

namespace sluice::ml {

Features spread_evenly(const Context& context, Features features, Context::Count partitions) {
  constexpr std::size_t kSharesAllowed = 4;
  constexpr std::size_t kLeastBytesEach = 2 * kMiB;  // whole blocks move, so each should get a few
  const Features::Shape& shape = features.shape();
  const std::size_t warranted = ceil_div(shape.entries * sizeof(double), kLeastBytesEach);
  const std::size_t count =
      std::min<std::size_t>(partitions ? partitions->count() : context.settings().partitions, warranted);
  if (count <= kSharesAllowed || std::ranges::max(shape.partition_rows) <= kSharesAllowed * shape.rows / count)
    return features;

  std::vector<std::size_t> rows_before(shape.partition_rows.size());
  std::exclusive_scan(shape.partition_rows.begin(), shape.partition_rows.end(), rows_before.begin(), std::size_t{0});
  const auto first_row = [](const FeatureBlock& block, const std::vector<std::size_t>& before) {
    return before[block.partition] + block.first_row;
  };
  const auto partition_of = [each = ceil_div(shape.rows, count)](std::size_t row) { return row / each; };
  const auto add = [](const std::pair<std::size_t, FeatureBlock>& moved, BlockBuilder& builder) {
    const FeatureBlock& block = moved.second;
    for (std::size_t r = 0; r < block.rows; ++r) builder.add(block.view(), r, block.label(r));
  };
  Features even(
      Features::build_blocks(features.blocks()
                                 .key_by(first_row, rows_before)
                                 .partition_by(Partitioner<std::size_t>::custom(Partitions{count}, partition_of)),
                             add),
      features.columns());
  features.blocks().unpersist();
  return even;
}

}  // namespace sluice::ml
