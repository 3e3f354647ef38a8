// Programs with one fault each, or none. Their work is sleep, which takes as long on any machine.
#include <chrono>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using Pair = std::pair<std::int64_t, std::int64_t>;

void work(std::int64_t milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

/// 240 rows that take 10 ms each. The first `heavy` have one key.
Rdd<Pair> costly_pairs(Context& context, Partitions partitions, std::int64_t heavy = 0) {
  return context.range(0, 240, partitions).map([heavy](std::int64_t n) {
    work(10);
    return Pair{n < heavy ? 0 : n, n};
  });
}

void sum_groups(const Rdd<Pair>& pairs) {
  pairs.group_by_key(Partitions{12}).for_each([](const auto& group) { work(5 * std::ssize(group.second)); });
}

const Scenario kHealthy("healthy", [](Context& context, const Arguments& /*arguments*/) {
  const auto pairs = costly_pairs(context, Partitions{24}).cache();
  pairs.count();
  sum_groups(pairs);
});

const Scenario kSkewed("skewed", [](Context& context, const Arguments& /*arguments*/) {
  sum_groups(costly_pairs(context, Partitions{24}, 180));
});

const Scenario kUncached("uncached", [](Context& context, const Arguments& /*arguments*/) {
  const auto pairs = costly_pairs(context, Partitions{24});
  pairs.count();
  pairs.keys().count();
});

const Scenario kCachedLate("cached-late", [](Context& context, const Arguments& /*arguments*/) {
  const auto pairs = costly_pairs(context, Partitions{24});
  pairs.count();
  pairs.cache().count();
  pairs.keys().count();
});

const Scenario kOneTask("one-task", [](Context& context, const Arguments& /*arguments*/) {
  costly_pairs(context, Partitions{1}).count();
});

const Scenario kSpilling("spilling", [](Context& context, const Arguments& /*arguments*/) {
  context.range(0, 12'000'000).repartition(Partitions{64}).count();
});

/// many-tasks JOBS TASKS_IN_EACH
const Scenario kManyTasks("many-tasks", [](Context& context, const Arguments& arguments) {
  const int tasks = std::stoi(arguments.at(1));
  for (int job = 0; job < std::stoi(arguments.at(0)); ++job) context.range(0, tasks, Partitions{tasks}).count();
});

/// Its last task waits for the file `go`.
const Scenario kWaiting("waiting", [](Context& context, const Arguments& /*arguments*/) {
  context.set_job_description("waiting for go");
  context.range(0, 4, Partitions{4}).for_each([](std::int64_t n) {
    while (n == 3 && !std::filesystem::exists("go")) work(20);
  });
  std::cout << "done\n";
});

struct Round {
  int round;
  double loss;
};

/// A cache, a retry and a training curve, with the argument as every name. With a second argument, rank 1 dies too.
const Scenario kEventful("eventful", [](Context& context, const Arguments& arguments) {
  context.set_job_group(arguments.at(0), arguments.at(0));
  const auto rows = context.range(0, 24, Partitions{24}).cache();
  const auto stumble = [dies = arguments.size() > 1](std::int64_t n, const std::string& text) {
    work(20);
    if (dies && this_task().rank() == 1) (void)std::raise(SIGKILL);
    if (n == 23 && this_task().attempt() == 0) throw std::runtime_error(text);
    return n;
  };
  rows.map(stumble, arguments.at(0)).repartition(Partitions{6}).count();
  work(50);
  const auto train = [](Gang& gang, auto& /*rows*/, auto /*emit*/) {
    for (int round = 1; round <= 20; ++round) {
      work(5);
      if (gang.rank() == 0) gang.tell_driver(Round{round, 10.0 / round});
    }
  };
  rows.barrier().on_message<Round>({}).map_partitions<int>(train).count();
});

}  // namespace
}  // namespace sluice::test
