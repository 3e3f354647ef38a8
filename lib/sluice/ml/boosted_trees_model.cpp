// Applying, saving and loading fitted trees.
#include "sluice/ml/boosted_trees.hpp"

namespace sluice::ml {
namespace {

/// Several rows descend side by side, so that their loads overlap and no branch depends on a feature.
void add_tree(const Tree& tree, MatrixView rows, MatrixRef scores, std::size_t score) {
  constexpr std::size_t kAbreast = 8;
  for (std::size_t first = 0; first < rows.rows; first += kAbreast) {
    const std::size_t count = std::min(kAbreast, rows.rows - first);
    std::array<std::uint32_t, kAbreast> at{};
    for (std::uint32_t descending = 1; descending != 0;) {
      descending = 0;
      for (std::size_t r = 0; r < count; ++r) {
        const TreeNode& node = tree[at[r]];
        const std::uint32_t child = node.left + (rows(first + r, node.feature) > node.value ? 1 : 0);
        at[r] = node.left == 0 ? at[r] : child;
        descending |= node.left;
      }
    }
    for (std::size_t r = 0; r < count; ++r) scores(first + r, score) += tree[at[r]].value;
  }
}

}  // namespace

Matrix BoostedTrees::scores(const BlockView& rows) const {
  Matrix all = Matrix::zeros(rows.rows, baseline.size());
  for (std::size_t r = 0; r < rows.rows; ++r) std::ranges::copy(baseline, all.row(r).begin());
  const std::size_t rows_in_cache = std::max<std::size_t>(8, 16 * kKiB / (width * sizeof(double)) / 8 * 8);
  Matrix scratch;
  for (std::size_t first = 0; first < rows.rows; first += rows_in_cache) {
    const MatrixView some = rows.slice(first, std::min(rows_in_cache, rows.rows - first)).as_dense(width, scratch);
    for (std::size_t t = 0; t < trees.size(); ++t)
      add_tree(trees[t], some, all.ref().slice(first, some.rows), t % baseline.size());
  }
  return all;
}

void BoostedTrees::write(ModelWriter& file) const {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> features;
  std::vector<std::int64_t> lefts;
  std::vector<double> values;
  for (const Tree& tree : trees) {
    sizes.push_back(std::ssize(tree));
    for (const TreeNode& node : tree) {
      features.push_back(node.feature);
      lefts.push_back(node.left);
      values.push_back(node.value);
    }
  }
  objective.write(file);
  file.integer("columns", static_cast<std::int64_t>(width));
  file.numbers("baseline", baseline);
  file.integers("tree_sizes", sizes);
  file.integers("node_features", features);
  file.integers("node_lefts", lefts);
  file.numbers("node_values", values);
}

BoostedTrees BoostedTrees::read(const ModelReader& file) {
  const std::int64_t columns = file.integer("columns");
  BoostedTrees model{Objective::read(file), static_cast<std::size_t>(columns), file.numbers("baseline")};
  const std::vector<std::int64_t> features = file.integers("node_features");
  const std::vector<std::int64_t> lefts = file.integers("node_lefts");
  const std::vector<double> values = file.numbers("node_values");
  file.require(columns > 0 && std::in_range<std::uint32_t>(columns) &&
                   model.baseline.size() == model.objective.scores() && features.size() == values.size() &&
                   lefts.size() == values.size(),
               "its arrays do not fit together");
  std::int64_t next = 0;
  for (const std::int64_t size : file.integers("tree_sizes")) {
    file.require(size > 0 && size <= std::ssize(values) - next, "its trees have more nodes than it holds");
    Tree& tree = model.trees.emplace_back();
    for (std::int64_t node = 0; node < size; ++node, ++next) {
      file.require(features[next] >= 0 && features[next] < columns &&
                       (lefts[next] == 0 || (lefts[next] > node && lefts[next] < size - 1)),
                   "a node refers to a feature or a child that is not there");
      tree.push_back(
          {static_cast<std::uint32_t>(features[next]), static_cast<std::uint32_t>(lefts[next]), values[next]});
    }
  }
  return model;
}

}  // namespace sluice::ml
