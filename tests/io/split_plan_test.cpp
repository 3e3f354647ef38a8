#include "io/helpers.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"

namespace sluice::test {
namespace {

std::vector<io::Split> plan(std::size_t files, std::uint64_t size, const char* name, io::SplitCount count = {}) {
  return io::plan_text_splits(std::vector<io::InputFile>(files, {name, size, 0}), count);
}

TEST_CASE("the number of splits follows the amount of data") {
  CHECK(plan(0, 0, "a").size() == 1);
  CHECK(plan(3, 0, "a").size() == 1);
  CHECK(plan(1, 2 * kMiB - 1, "a").size() == 1);
  CHECK(plan(1, 10 * kMiB, "a").size() == 10);
  CHECK(plan(1024, 4 * kKiB, "a").size() == 4);
  CHECK(plan(1, kGiB, "a").size() == 64);
  CHECK(plan(1, kGiB, "a", {.usual = 20}).size() == 20);
  CHECK(plan(1, 100 * kGiB, "a").size() == 800);
}

TEST_CASE("an exact number of splits is met whatever the data") {
  CHECK(plan(0, 0, "a", {.exactly = 5}).size() == 5);
  CHECK(plan(1, 2, "a", {.exactly = 5}).size() == 5);
  CHECK(plan(1, kGiB, "a.gz", {.exactly = 5}).size() == 5);
  CHECK(plan(1, 100 * kGiB, "a", {.exactly = 1}).size() == 1);
  CHECK_THROWS_AS(plan(1, 1, "a", {.exactly = 0}), UsageError);
}

TEST_CASE("large compressed files get one whole split each") {
  const auto splits = plan(7, 100 * kMiB, "a.zst");
  REQUIRE(splits.size() == 7);
  for (const io::Split& split : splits) {
    REQUIRE(split.size() == 1);
    CHECK(split[0].end - split[0].begin == 100 * kMiB);
  }
}

}  // namespace
}  // namespace sluice::test
