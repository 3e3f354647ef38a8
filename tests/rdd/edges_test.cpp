// Operations at the edges of what their contracts allow.
#include <cmath>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

struct Job {
  int priority;
  std::string name;
  bool operator<(const Job& other) const { return priority < other.priority; }
};

struct Point {
  double x;
  auto operator<=>(const Point&) const = default;
};

TEST_CASE("keys that tie in their own order are counted apart") {
  CHECK(context().parallelize<Job>({{1, "a"}, {1, "b"}, {1, "b"}, {2, "c"}}).count_by_value().size() == 3);
}

TEST_CASE("a NaN inside a struct with a defaulted order sorts last") {
  const auto points = context().parallelize<Point>({{3}, {NAN}, {1}, {NAN}, {0}}).sort_by(std::identity());
  CHECK(points.map([](const Point& point) { return std::isnan(point.x) ? 9 : point.x; }).collect() ==
        std::vector<double>{0, 1, 3, 9, 9});
}

TEST_CASE("what a function that changes its total returns besides is ignored") {
  const auto add = [](Numbers& all, std::int64_t row) { return all.emplace_back(row); };
  const auto merge = [](Numbers& all, const Numbers& more) { return all.insert(all.end(), more.begin(), more.end()); };
  CHECK(context().range(3, 9, Partitions{2}).aggregate(Numbers(), add, merge) == numbers(3, 9));
}

TEST_CASE("a function that returns a range may have both captures and arguments") {
  const std::size_t copies = context().ranks();
  const auto repeat = [copies](const auto& row, const std::string& /*unused*/) { return Numbers(copies, row); };
  CHECK(context().range(5, 6).flat_map(repeat, std::string()).collect() == Numbers(copies, 5));
}

TEST_CASE("take brings little more than it returns when rows start late") {
  const auto late =
      context().range(0, 4'000'000, Partitions{200}).filter([](std::int64_t row) { return row >= 1'000'000; });
  std::uint64_t brought = 0;
  CHECK(late.take(30'000) == numbers(1'000'000, 1'030'000));
  for (const StageInfo& stage : context().last_job().stages) brought += stage.metrics.result_bytes;
  CHECK(brought < 1'000'000);
}

TEST_CASE("long keys are sampled sparingly", "[spill]") {
  const auto texts = context().range(0, 2000, Partitions{4}).map([](std::int64_t row) {
    return std::to_string(9999 - row) + std::string(4000, 'x');
  });
  CHECK(texts.sort_by(std::identity()).map([](const std::string& text) { return std::stol(text); }).collect() ==
        numbers(8000, 10'000));
}

TEST_CASE("a pass that only samples or counts adds nothing to accumulators") {
  const auto visits = context().accumulator<int>();
  const auto rows = context().range(0, 1000).filter([visits](std::int64_t /*row*/) { return visits.add(1), true; });
  rows.sort_by(std::identity()).count();
  rows.zip_with_index().count();
  CHECK(visits.value() == 2000);
}

TEST_CASE("a join gives a key's matches in their order") {
  const auto many = context().range(0, 5).map([](std::int64_t row) { return Pair{1, row}; });
  const auto joined = context().parallelize<Pair>({{1, 0}}).broadcast_join(many);
  CHECK(joined.map([](const auto& row) { return row.second.second; }).collect() == numbers(0, 5));
}

TEST_CASE("repartition fills all partitions from a run of small ones") {
  const auto front = context().range(0, 640, Partitions{64}).filter([](std::int64_t row) { return row < 320; });
  CHECK(front.repartition(Partitions{64}).glom().map([](const Numbers& rows) { return rows.size(); }).min() >= 3);
}

}  // namespace
}  // namespace sluice::test
