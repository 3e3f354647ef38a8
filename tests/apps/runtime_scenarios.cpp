// Programs that start, wait and end in unusual ways.
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

/// The first tasks of a stage are spread evenly, so this has a task in every slot.
Rdd<std::int64_t> row_in_each_slot(Context& context) {
  return context.range(0, static_cast<std::int64_t>(context.slots()), Partitions{context.slots()});
}

const Scenario kShape("shape", [](Context& context, const Arguments& /*arguments*/) {
  std::cout << context.ranks() << " ranks, " << context.slots() << " slots\n";
});

const Scenario kDriverThrows("driver-throws", [](Context& context, const Arguments& /*arguments*/) {
  row_in_each_slot(context).count();
  throw std::runtime_error("the driver's own error");
});

const Scenario kDriverExits("driver-exits", [](Context& context, const Arguments& arguments) {
  row_in_each_slot(context).count();
  std::exit(std::stoi(arguments.at(0)));
});

/// The other tasks never return.
const Scenario kTaskThrows("task-throws", [](Context& context, const Arguments& /*arguments*/) {
  row_in_each_slot(context).for_each([](std::int64_t row) {
    if (row == 0) throw std::runtime_error("the task's own error");
    std::this_thread::sleep_for(1h);
  });
});

/// Each task leaves a file named after its process, and never returns.
const Scenario kStuck("stuck", [](Context& context, const Arguments& /*arguments*/) {
  const auto stick = [](std::int64_t row) {
    std::ofstream("rank." + std::to_string(getpid())) << this_task().rank() << std::flush;
    std::this_thread::sleep_for(1h);
    return row;
  };
  row_in_each_slot(context).map(stick).save_as_text_file("output");
});

/// Prints the greatest share of a core, in per cent, that a rank uses while the driver sleeps.
const Scenario kIdle("idle", [](Context& context, const Arguments& /*arguments*/) {
  const auto used = [&] {
    return row_in_each_slot(context)
        .map([](std::int64_t /*row*/) { return std::pair(this_task().rank(), std::clock()); })
        .collect();
  };
  const auto before = used();
  std::this_thread::sleep_for(2s);
  const std::map earlier(before.begin(), before.end());
  std::clock_t most = 0;
  for (const auto& [rank, now] : used()) most = std::max(most, now - earlier.at(rank));
  std::cout << 50 * most / CLOCKS_PER_SEC << '\n';
});

}  // namespace
}  // namespace sluice::test
