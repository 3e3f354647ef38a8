#include "sluice/ml/row_choice.hpp"

namespace sluice::ml {
namespace {

/// Lesser is better. No two rows have the same.
struct RowStanding {
  double negated_key;
  std::uint64_t partition;
  std::uint64_t row;
  friend auto operator<=>(const RowStanding&, const RowStanding&) = default;
};

/// This member's best, in no order.
std::vector<RowStanding> best_standings(const MemberBlocks& blocks, std::size_t count,
                                        FunctionRef<std::span<const double>(const FeatureBlock&)> keys_of) {
  std::vector<RowStanding> heap;
  for (const FeatureBlock& block : blocks) {
    const std::span<const double> keys = keys_of(block);
    for (std::size_t r = 0; r < block.rows; ++r) {
      if (heap.size() == count) {
        if (-keys[r] >= heap.front().negated_key) continue;
        std::ranges::pop_heap(heap);
        heap.pop_back();
      }
      heap.push_back({-keys[r], block.partition, block.first_row + r});
      std::ranges::push_heap(heap);
    }
  }
  return heap;
}

}  // namespace

FeatureBlock gather_rows(Gang& gang, const FeatureBlock& own) {
  FeatureBlock all;
  for (const FeatureBlock& part : gang.all_gather(own))
    for (std::size_t r = 0; r < part.rows; ++r) all.append(part.view(), r);
  return all;
}

FeatureBlock top_rows(Gang& gang, const MemberBlocks& blocks, std::size_t count,
                      FunctionRef<std::span<const double>(const FeatureBlock&)> keys_of) {
  std::vector<RowStanding> winners;
  for (const auto& part : gang.all_gather(best_standings(blocks, count, keys_of)))
    winners.insert(winners.end(), part.begin(), part.end());
  count = std::min(count, winners.size());
  std::ranges::nth_element(winners, winners.begin() + static_cast<std::ptrdiff_t>(count));
  winners.resize(count);

  const auto place = [](const RowStanding& standing) { return std::pair(standing.partition, standing.row); };
  std::ranges::sort(winners, {}, place);
  FeatureBlock own;
  for (const FeatureBlock& block : blocks) {
    const auto from = [&](std::uint64_t row) {
      return std::ranges::lower_bound(winners, std::pair(block.partition, row), {}, place);
    };
    for (const RowStanding& winner : std::span(from(block.first_row), from(block.first_row + block.rows)))
      own.append(block.view(), winner.row - block.first_row);
  }
  return gather_rows(gang, own);
}

FeatureBlock random_rows(Gang& gang, const MemberBlocks& blocks, std::size_t count, std::uint64_t seed) {
  std::vector<double> keys;
  return top_rows(gang, blocks, count, [&](const FeatureBlock& block) {
    keys.resize(block.rows);
    std::ranges::generate(keys, [random = random_for(block, seed)]() mutable { return random.uniform(); });
    return std::span<const double>(keys);
  });
}

Matrix to_matrix(const BlockView& rows, std::size_t columns) {
  Matrix matrix = Matrix::zeros(rows.rows, columns);
  for (std::size_t r = 0; r < rows.rows; ++r) rows.copy_row(r, matrix.row(r));
  return matrix;
}

}  // namespace sluice::ml
