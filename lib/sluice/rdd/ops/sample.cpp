#include "sluice/rdd/ops/sample.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>

namespace sluice::rdd {
namespace {

std::vector<std::uint64_t> draw_places(std::uint64_t total, std::uint64_t count, bool with_replacement,
                                       Random& random) {
  std::vector<std::uint64_t> places;
  if (with_replacement) {
    while (total > 0 && places.size() < count) places.push_back(random.below(total));
  } else {
    // Floyd's algorithm: one draw for each place.
    boost::unordered_flat_set<std::uint64_t> chosen;
    for (std::uint64_t last = total - std::min(count, total); last < total; ++last)
      if (!chosen.insert(random.below(last + 1)).second) chosen.insert(last);
    places.assign(chosen.begin(), chosen.end());
  }
  std::ranges::sort(places);
  return places;
}

}  // namespace

void check_fraction(double fraction, bool with_replacement) {
  if (std::isfinite(fraction) && fraction >= 0 && (with_replacement || fraction <= 1)) return;
  throw UsageError(
      fmt::format("sample needs a fraction {}, not {}", with_replacement ? "of 0 or more" : "from 0 to 1", fraction));
}

std::vector<double> split_points(const std::vector<double>& weights) {
  std::vector<double> points{0};
  std::partial_sum(weights.begin(), weights.end(), std::back_inserter(points));
  const double total = points.back();
  if (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0)
    throw UsageError("random_split needs weights that are not negative and not all zero");
  for (double& point : points) point /= total;
  return points;
}

DatasetPtr draw_rows(const DatasetPtr& input, Recipe pick, bool with_replacement, std::uint64_t count, Random& random) {
  const std::vector<std::uint64_t> offsets = partition_offsets(input);
  const std::vector<std::uint64_t> places = draw_places(offsets.back(), count, with_replacement, random);
  DatasetSpec spec = step_after(input, "take_sample", std::move(pick), {.internal = true});
  auto next = places.begin();
  for (PartitionId partition = 0; partition < input->partitions; ++partition) {
    std::vector<std::uint64_t> own;
    for (; next != places.end() && *next < offsets[partition + 1]; ++next) own.push_back(*next - offsets[partition]);
    spec.slices.push_back(serial::to_bytes(own));
  }
  return add(std::move(spec));
}

}  // namespace sluice::rdd
