// Keys and rows of awkward types, and how they are partitioned.
#include <boost/serialization/string.hpp>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

struct Padded {
  char tag;
  double weight;
};

class Archived {
 public:
  Archived() = default;
  explicit Archived(std::int64_t count) : text_(static_cast<std::size_t>(count), 'x') {}
  [[nodiscard]] std::int64_t count() const { return std::ssize(text_); }
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & text_;
  }

 private:
  std::string text_;
};

TEST_CASE("keys are equal by value, whatever their padding, zeros and NaNs") {
  const auto keys = context().range(0, 600).map([](std::int64_t i) {
    Padded key;  // NOLINT(*-member-init)
    std::memset(&key, static_cast<int>(i), sizeof key);
    key.tag = 'a';
    key.weight = std::copysign(i % 3 == 0 ? std::nan("") : 0.0, i % 2 == 0 ? 1 : -1);
    return key;
  });
  const auto counts = keys.count_by_value();
  REQUIRE(counts.size() == 2);
  CHECK(counts.begin()->second == 400);
}

TEST_CASE("a class with a serialize function crosses a shuffle and enters the cache") {
  const auto rows =
      context().range(0, 3000, Partitions{5}).map([](std::int64_t i) { return std::pair(i % 7, Archived(i % 100)); });
  const auto moved = rows.partition_by(Partitions{3}).persist(Storage::serialised);
  const auto length = [](const auto& row) { return row.second.count(); };
  for (int pass = 0; pass < 2; ++pass) CHECK(moved.map(length).sum() == 30 * 4950);
}

TEST_CASE("views may pass between narrow steps") {
  const auto lengths = context().range(0, 5000).flat_map<std::string_view>([](std::int64_t i, auto emit) {
    const std::string local = "a string that is on the heap: " + std::to_string(i);
    emit(local);
  });
  CHECK(lengths.map([](std::string_view text) { return std::stoll(std::string(text.substr(30))); }).sum() ==
        4999 * 2500);
}

TEST_CASE("strings sort stably, with long shared prefixes and zero bytes") {
  std::mt19937 random(1);
  std::vector<std::pair<std::string, int>> rows;
  for (int i = 0; i < 6000; ++i) {
    std::string key(std::array<std::size_t, 4>{0, 7, 16, 200}[random() % 4], 'p');
    for (auto more = random() % 4; more > 0; --more) key += std::array{'\0', 'a', '\xff'}[random() % 3];
    rows.emplace_back(key, i);
  }
  const auto dataset = context().parallelize(rows, Partitions{5});
  CHECK((dataset.sort_by_key().collect() == sorted(rows)));
  const auto tied =
      dataset.sort_by([](const auto& row) { return std::tie(row.first, row.second); }, Order::descending).collect();
  CHECK(std::ranges::equal(tied, std::views::reverse(rows = sorted(rows))));
}

TEST_CASE("NaN sorts after every number") {
  const auto rows = context().parallelize({std::nan(""), 1.5, -HUGE_VAL, HUGE_VAL, -2.0});
  const auto result = rows.sort_by([](double value) { return value; }).collect();
  CHECK(std::vector(result.begin(), result.end() - 1) == std::vector{-HUGE_VAL, -2.0, 1.5, HUGE_VAL});
  CHECK(std::isnan(rows.max()));
}

TEST_CASE("a sort spreads one very frequent key over the partitions") {
  const auto rows =
      context().range(0, 80'000, Partitions{5}).map([](std::int64_t i) { return Pair{i % 10 == 0 ? i : 777, i}; });
  const auto ordered = rows.sort_by_key(Partitions{8});
  for (const auto& part : ordered.glom().collect()) CHECK(std::abs(std::ssize(part) - 10'000) < 1000);
  CHECK(std::ranges::is_sorted(ordered.collect()));
  CHECK(ordered.reduce_by_key(std::plus<>()).count() == 8001);

  const auto ranged = rows.partition_by(rows.range_partitioner(Partitions{8}));
  CHECK(ranged.lookup(777).size() == 72'000);
  CHECK(stage_sizes().back() == 1);
}

TEST_CASE("co-partitioned inputs are joined without a shuffle") {
  const auto keyed = [](std::int64_t rows) {
    return context()
        .range(0, rows, Partitions{3})
        .map([](std::int64_t i) { return Pair{i % 50, i}; })
        .partition_by(Partitions{4});
  };
  const auto left = keyed(100).cache();
  const auto right = keyed(50);
  CHECK(left.count() + right.count() == 150);
  CHECK(left.map_values(std::negate<>()).join(right).count() == 100);
  CHECK(stage_sizes() == std::vector<std::size_t>{4});
  CHECK(left.map([](const Pair& row) { return row; }).join(right).count() == 100);
  CHECK(stage_sizes() == std::vector<std::size_t>{4, 4});
  const auto wrong = Partitioner<std::int64_t>::custom(Partitions{2}, [](std::int64_t key) { return key; });
  CHECK_THROWS_WITH(left.partition_by(wrong).count(), ContainsSubstring("custom partitioner returned"));
}

TEST_CASE("the map side combines keys that repeat, however far apart, and keeps their order") {
  const auto keys = GENERATE(as<std::int64_t>(), 10, 20'000);
  const auto rows =
      context().range(0, 1'000'000, Partitions{2}).map([keys](std::int64_t i) { return Pair{i % keys, i}; });
  const auto lasts = rows.reduce_by_key([](std::int64_t /*earlier*/, std::int64_t later) { return later; });
  CHECK((sorted(lasts.values().collect()) == numbers(1'000'000 - keys, 1'000'000)));
  CHECK(context().last_job().stages.front().metrics.shuffle_write_rows <= 5 * static_cast<std::uint64_t>(keys));
}

}  // namespace
}  // namespace sluice::test
