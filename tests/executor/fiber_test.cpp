#include "sluice/executor/fiber.hpp"

#include <stdexcept>

#include "sluice/base/units.hpp"
#include "support/catch.hpp"

namespace sluice::test {
namespace {
using executor::Fiber;

TEST_CASE("a fiber runs only when resumed, also from another fiber") {
  std::string trace;
  Fiber inner(kMiB, [&] {
    trace += 'a';
    inner.yield();
    trace += 'c';
  });
  Fiber outer(kMiB, [&] {
    while (inner.resume()) outer.yield();
  });
  CHECK(trace.empty());
  while (outer.resume()) trace += 'b';
  CHECK(trace == "abc");
}

TEST_CASE("what a fiber throws reaches whoever resumed it") {
  Fiber fiber(kMiB, [] { throw std::runtime_error("from inside"); });
  CHECK(error_of([&] { return fiber.resume(); }) == "from inside");
}

TEST_CASE("destroying a fiber unwinds its body without running the rest") {
  std::weak_ptr<int> local;
  bool went_on = false;
  {
    const Fiber unstarted(kMiB, [&] { went_on = true; });
    Fiber fiber(kMiB, [&] {
      const auto owned = std::make_shared<int>();
      local = owned;
      fiber.yield();
      went_on = true;
    });
    CHECK(fiber.resume());
    CHECK_FALSE(local.expired());
  }
  CHECK(local.expired());
  CHECK_FALSE(went_on);
}

}  // namespace
}  // namespace sluice::test
