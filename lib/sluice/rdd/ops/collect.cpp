#include "sluice/rdd/ops/collect.hpp"

#include <fmt/format.h>

#include <numeric>

#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

struct Count {
  using Row = SharedBytes;
  void operator()(Call& call, Sink<Row> sink) const {
    std::uint64_t total = 0;
    call.read_raw(0, call.partition(), [&total](const void* /*rows*/, std::size_t count) { total += count; });
    sink.one(serial::to_bytes(total));
  }
};

std::vector<std::uint64_t> running_totals(std::vector<std::uint64_t> counts) {
  counts.push_back(0);
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), std::uint64_t{0});
  return counts;
}

}  // namespace

std::vector<SharedBytes> scan_for_rows(const DatasetPtr& input, std::uint64_t count,
                                       FunctionRef<DatasetPtr(std::uint64_t most)> make_collector) {
  constexpr double kMostGrowth = 4;
  constexpr std::uint64_t kRowsAlwaysAllowed = 1024;
  const unsigned rollbacks = rollbacks_of(input);
  std::vector<SharedBytes> blocks;
  std::size_t wave_base = 0;
  for (std::uint64_t found = 0; found < count && blocks.size() < input->partitions;) {
    const auto scanned = static_cast<PartitionId>(blocks.size());
    const std::uint64_t missing = count - found;
    const double growth =
        found == 0 ? kMostGrowth : std::min(kMostGrowth, static_cast<double>(missing) / static_cast<double>(found));
    const auto more =
        std::clamp<PartitionId>(static_cast<PartitionId>(std::ceil(static_cast<double>(scanned - wave_base) * growth)),
                                1, input->partitions - scanned);
    // Any of them may have all the missing rows, but together they should not bring many times that.
    const std::uint64_t quota =
        more <= 4 ? missing : std::min(missing, std::max(kRowsAlwaysAllowed, missing / (more / 4)));
    for (SharedBytes& block : run_action(make_collector(quota), scanned, more)) {
      if (packed_count(block) == quota && found + quota < count) {
        wave_base = blocks.size();  // it has more, so the scan starts again from there
        break;
      }
      found += packed_count(block);
      blocks.push_back(std::move(block));
      if (found >= count) break;
    }
  }
  return rollbacks_of(input) == rollbacks ? blocks : scan_for_rows(input, count, make_collector);
}

unsigned rollbacks_of(const DatasetPtr& dataset) {
  unsigned rollbacks = 0;
  scheduler::driver_of(*dataset)->exclusively([&] { rollbacks = dataset->rollbacks; });
  return rollbacks;
}

void refuse_changed_rows() {
  throw Error(
      "rows that were lost with a rank came out differently when they were computed again, so the rest do not fit "
      "with those that to_local_iterator has given; make the steps before it repeatable, or checkpoint their result");
}

DatasetPtr counter(const DatasetPtr& input, std::string_view name, bool rehearsal) {
  return derive(input, name, recipe<Count>(), {.internal = true, .rehearsal = rehearsal});
}

std::vector<std::uint64_t> offsets_from(const std::vector<SharedBytes>& counts) {
  std::vector<std::uint64_t> decoded(counts.size());
  std::ranges::transform(counts, decoded.begin(), serial::from_bytes<std::uint64_t>);
  return running_totals(std::move(decoded));
}

std::vector<std::uint64_t> partition_offsets(const DatasetPtr& input) {
  if (input->sizes) return running_totals(*input->sizes);
  const DatasetPtr shuffled = input->sized_like;
  if (!shuffled) return offsets_from(run_action(counter(input, "count", true)));
  return running_totals(scheduler::driver_of(*input)->shuffled_rows(*shuffled));
}

void check_recount(PartitionId partition, std::span<const std::uint64_t> offsets, std::uint64_t end) {
  const std::uint64_t start = offsets[partition];
  if (end == offsets[partition + 1]) return;
  throw UsageError(
      fmt::format("the partition had {} rows when it was counted and {} when it was computed again; make "
                  "the steps before this one repeatable, or checkpoint their result",
                  offsets[partition + 1] - start, end - start));
}

void refuse_empty(std::string_view action) {
  throw UsageError(fmt::format("{}() needs a row, and the dataset has none", action));
}

}  // namespace sluice::rdd
