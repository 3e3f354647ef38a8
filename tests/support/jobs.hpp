// What the tests that run jobs include.
#pragma once
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sluice/sluice.hpp>
#include <vector>

#include "support/catch.hpp"

namespace sluice::test {

using Numbers = std::vector<std::int64_t>;
using Pair = std::pair<std::int64_t, std::int64_t>;
using Catch::Matchers::ContainsSubstring;

Context& context();

template <class T>
[[nodiscard]] std::vector<T> sorted(std::vector<T> rows) {
  std::sort(rows.begin(), rows.end());
  return rows;
}

[[nodiscard]] inline Numbers numbers(std::int64_t start, std::int64_t end) {
  Numbers all(static_cast<std::size_t>(end - start));
  std::iota(all.begin(), all.end(), start);
  return all;
}

/// The tasks in each stage of the last job.
[[nodiscard]] inline std::vector<std::size_t> stage_sizes() {
  std::vector<std::size_t> sizes;
  for (const StageInfo& stage : context().last_job().stages) sizes.push_back(stage.tasks);
  return sizes;
}

}  // namespace sluice::test
