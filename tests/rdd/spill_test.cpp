// These also run with a budget far smaller than their data.
#include "support/jobs.hpp"

namespace sluice::test {
namespace {

constexpr std::int64_t kRows = 600'000;
constexpr std::int64_t kRowSum = kRows / 2 * (kRows - 1);
using Named = std::pair<std::string, std::int64_t>;

bool tight() { return context().settings().memory.has_value(); }

/// With this many partitions each is a single lane, and all rows go to the first.
Partitioner<std::string> one_lane() {
  return Partitioner<std::string>::custom(Partitions{256}, [](const std::string& /*key*/) { return 0; });
}

Rdd<Named> named_rows(std::int64_t keys) {
  return context().range(0, kRows, Partitions{6}).map([keys](std::int64_t i) {
    return Named{"a key that is on the heap " + std::to_string(i * 7919 % keys), i};
  });
}

void check_spilled() {
  std::uint64_t spilled = 0;
  for (const StageInfo& stage : context().last_job().stages) spilled += stage.metrics.spill_bytes;
  CHECK((spilled > 0) == tight());
}

TEST_CASE("combining outgrows its table", "[spill]") {
  const auto sums = named_rows(kRows / 2).reduce_by_key(std::plus<>(), one_lane());
  CHECK(sums.count() == kRows / 2);
  check_spilled();
  CHECK(sums.values().sum() == kRowSum);
  CHECK(named_rows(kRows / 2).keys().distinct(one_lane()).count() == kRows / 2);
}

TEST_CASE("grouping outgrows its table, and keeps each group in order", "[spill]") {
  const auto in_order = [](const auto& group) {
    return group.second.size() == 3 && std::ranges::is_sorted(group.second);
  };
  CHECK(named_rows(kRows / 3).group_by_key(one_lane()).filter(in_order).count() == kRows / 3);
  check_spilled();
  const auto both = [](const auto& group) { return group.second.first.size() == 2 && group.second.second.size() == 3; };
  CHECK(named_rows(kRows / 2).cogroup(named_rows(kRows / 3), one_lane()).filter(both).count() == kRows / 3);
}

TEST_CASE("a join survives one key with most of the rows, on either side", "[spill]") {
  const auto skewed = named_rows(kRows).map(
      [](const Named& row) { return row.second % 10 > 0 ? Named{"a key that is on the heap 5", row.second} : row; });
  const auto unique = named_rows(kRows);
  CHECK(skewed.join(unique, one_lane()).map([](const auto& row) { return row.second.first; }).sum() == kRowSum);
  check_spilled();
  CHECK(unique.join(skewed, one_lane()).count() == kRows);
  CHECK(unique.subtract_by_key(skewed, one_lane()).count() == kRows / 10 * 9 - 1);
}

TEST_CASE("a sort outgrows its buffer, and stays stable", "[spill]") {
  const auto keys = GENERATE(as<std::int64_t>(), 1, 50'000);
  const auto disorder = [](auto& rows, auto emit) {
    Named last{"", -1};
    for (const Named& row : rows) emit(std::exchange(last, row) < row ? row.second : -kRowSum);
  };
  CHECK(named_rows(keys)
            .repartition_and_sort_within_partitions(Partitions{1})
            .map_partitions<std::int64_t>(disorder)
            .sum() == kRowSum);
  check_spilled();
}

TEST_CASE("a cache that does not fit is computed again, or read from disk", "[spill]") {
  const auto level = GENERATE(Storage::memory, Storage::memory_and_disk, Storage::disk);
  const auto computed = context().accumulator<std::int64_t>();
  const auto rows =
      named_rows(kRows).filter([computed](const Named& /*row*/) { return computed.add(1), true; }).persist(level);
  for (int pass = 0; pass < 2; ++pass) CHECK(rows.values().sum() == kRowSum);
  CHECK((computed.value() > kRows) == (tight() && level == Storage::memory));
}

TEST_CASE("groups that each need most of the budget are made one at a time", "[spill]") {
  const auto rows = context().range(0, 2'000'000).map([](std::int64_t i) { return Pair{i % 4, i}; });
  CHECK(rows.group_by_key().map([](const auto& group) { return group.second.size(); }).collect() ==
        std::vector<std::size_t>(4, 500'000));
}

TEST_CASE("a group or a result that cannot fit is a clear error", "[spill]") {
  if (!tight()) return;
  const auto one_key = context().range(0, 4'000'000).map([](std::int64_t i) { return Pair{0, i}; });
  CHECK_THROWS_WITH(one_key.group_by_key().count(), ContainsSubstring("single key") && ContainsSubstring("--memory"));
  CHECK_THROWS_WITH(one_key.collect(), ContainsSubstring("limit on results"));
}

}  // namespace
}  // namespace sluice::test
