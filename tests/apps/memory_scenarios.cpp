// Jobs on more data than the budget.
#include <fmt/format.h>

#include <sluice/base/clock.hpp>
#include <sluice/base/resources.hpp>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

/// About 100 bytes, most of them on the heap.
using Row = std::pair<std::int64_t, std::string>;
constexpr std::int64_t kRowBytes = 100;
constexpr std::size_t kTextBytes = 92;

/// Each key below `keys` comes up as often as any other, if `keys` divides `count`.
Rdd<Row> rows_of(Context& context, std::int64_t count, std::int64_t keys, Partitions partitions) {
  return context.range(0, count, partitions).map([keys](std::int64_t i) {
    const std::int64_t key = i * 2'147'483'647 % keys;
    return Row{key, std::string(kTextBytes, static_cast<char>('a' + key % 26))};
  });
}

bool is_right(Context& context, const std::string& operation, std::int64_t count, Partitions partitions) {
  const auto key_sum = [](std::int64_t keys) { return keys / 2 * (keys - 1); };
  const auto fits = [](std::int64_t key, const std::string& text) {
    return text.size() == kTextBytes && text.back() == 'a' + key % 26;
  };
  if (operation == "sort") {
    const auto ends = [](auto& rows, auto emit) {
      std::optional<std::pair<std::int64_t, std::int64_t>> run;
      for (const Row& row : rows) {
        if (!run) run.emplace(row.first, row.first);
        if (row.first != run->second++) throw UsageError("the rows are out of order");
      }
      if (run) emit(*run);
    };
    std::int64_t next = 0;
    for (const auto& [first, end] : rows_of(context, count, count, partitions)
                                        .sort_by_key()
                                        .map_partitions<std::pair<std::int64_t, std::int64_t>>(ends)
                                        .collect())
      if (std::exchange(next, end) != first) return false;
    return next == count;
  }
  if (operation == "reduce") {
    const auto greater = [](const std::string& a, const std::string& b) { return std::max(a, b); };
    const auto key_if_right = [fits](const Row& row) { return fits(row.first, row.second) ? row.first : -1; };
    return rows_of(context, count, count / 2, partitions).reduce_by_key(greater).map(key_if_right).sum() ==
           key_sum(count / 2);
  }
  if (operation == "group") {
    const auto key_if_right = [fits](const auto& group) {
      return group.second.size() == 10 && fits(group.first, group.second.back()) ? group.first : -1;
    };
    return rows_of(context, count, count / 10, partitions).group_by_key().map(key_if_right).sum() ==
           key_sum(count / 10);
  }
  // One key has a tenth of all rows.
  const std::int64_t half = count / 2;
  const auto skewed = rows_of(context, half, half, partitions).map([](const Row& row) {
    return row.first % 5 == 0 ? Row{0, std::string(kTextBytes, 'a')} : row;
  });
  const auto matches = [](const auto& row) { return row.second.first == row.second.second; };
  return skewed.join(rows_of(context, half, half, partitions)).filter(matches).count() == half;
}

/// Takes sort, reduce, group or join, the megabytes and the partitions. Prints the seconds, the megabytes spilled, and
/// the most megabytes that any rank has had resident.
const Scenario kOutgrow("outgrow", [](Context& context, const Arguments& arguments) {
  const auto start = Clock::now();
  const std::int64_t count = std::stol(arguments.at(1)) * static_cast<std::int64_t>(kMiB) / kRowBytes / 20 * 20;
  if (!is_right(context, arguments.at(0), count, Partitions{std::stoi(arguments.at(2))}))
    throw std::runtime_error("WRONG ANSWER");
  const double seconds = seconds_since(start);
  std::uint64_t spilled = 0;
  for (const StageInfo& stage : context.last_job().stages) spilled += stage.metrics.spill_bytes;
  const auto peaks = context.range(0, static_cast<std::int64_t>(context.slots()), Partitions{context.slots()})
                         .map([](std::int64_t /*row*/) { return peak_resident_bytes(); });
  fmt::print("{:.2f} {} {}\n", seconds, spilled / kMiB, peaks.max() / kMiB);
});

}  // namespace
}  // namespace sluice::test
