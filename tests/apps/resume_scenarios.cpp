// Programs that are interrupted, and started again.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using Pair = std::pair<std::int64_t, std::int64_t>;

/// Adds a line to the file `computed`, and sends the process SIGTERM if a file `stop-at-STEP-PARTITION` is there.
void note_task(const std::string& step) {
  const std::string task = step + '-' + std::to_string(this_task().partition());
  if (std::filesystem::remove("stop-at-" + task)) {
    ::kill(getpid(), SIGTERM);
    std::this_thread::sleep_for(1h);
  }
  std::ofstream("computed", std::ios::app) << task + '\n';
}

template <class T>
Rdd<T> noted(const Rdd<T>& rows, const std::string& step) {
  return rows.template map_partitions<T>(
      [](auto& all, auto emit, const std::string& name) {
        note_task(name);
        for (const T& row : all) emit(row);
      },
      step);
}

Rdd<std::int64_t> numbers_in(Context& context, const std::string& input, Accumulator<std::int64_t> lines) {
  return context.text_file(input, Partitions{8}).map([lines](const std::string& line) {
    lines.add(1);
    return std::int64_t{std::stol(line)};
  });
}

/// Takes a file of numbers.
const Scenario kCheckpoint("checkpoint", [](Context& context, const Arguments& arguments) {
  const auto lines = context.accumulator<std::int64_t>();
  const auto numbers = noted(numbers_in(context, arguments.at(0), lines), "read");
  numbers.checkpoint("the numbers/1");
  std::cout << numbers.sum() << ' ' << lines.value() << '\n' << numbers.to_debug_string();
});

/// Uses every way of saving work. Its answer depends on each round's random stream.
const Scenario kEverything("everything", [](Context& context, const Arguments& arguments) {
  const auto lines = context.accumulator<std::int64_t>();
  const auto read = noted(numbers_in(context, arguments.at(0), lines), "read").cache();
  const auto pairs = read.map([](std::int64_t number) { return Pair{number % 50'000, number}; });
  auto totals = noted(pairs.reduce_by_key(std::plus<>()), "reduce").checkpoint("round 0");
  noted(totals.sort_by_key(), "text").save_as_text_file("totals");

  struct State {
    int round = 0;
    std::vector<std::int64_t> sums;
  };
  State state = context.restore_state<State>("loop").value_or(State());
  if (state.round > 0) totals = context.restore_checkpoint<Pair>("round " + std::to_string(state.round)).value();
  while (state.round < 4) {
    const auto shifted = totals.map([](const Pair& row) {
      return Pair{(row.first + static_cast<std::int64_t>(this_task().random().below(100))) % 50'000, row.second};
    });
    const std::string name = "round " + std::to_string(++state.round);
    totals = noted(shifted.reduce_by_key(std::plus<>()), name).checkpoint(name);
    state.sums.push_back(totals.keys().sum());
    context.save_state("loop", state);
    if (state.round > 1) context.remove_checkpoint("round " + std::to_string(state.round - 1));
  }
  noted(totals.values().sort_by(std::identity()), "binary").save_as_binary_file("values", IfExists::replace);
  for (const std::int64_t sum : state.sums) std::cout << sum << ' ';
  std::cout << totals.values().sum() << '\n';
});

/// Has no checkpoint of its own. The first stage's rows come in another order each time if a file `shuffled` is there.
const Scenario kUnasked("unasked", [](Context& context, const Arguments& /*arguments*/) {
  const auto visits = context.accumulator<std::int64_t>();
  const auto rows =
      context.range(0, 8000, Partitions{8}).map_partitions<std::int64_t>([visits](auto& numbers, auto emit) {
        note_task("map");
        visits.add(1);
        std::vector<std::int64_t> all;
        for (const std::int64_t number : numbers) all.push_back(number);
        if (std::filesystem::exists("shuffled")) std::ranges::shuffle(all, std::mt19937(std::random_device()()));
        for (const std::int64_t number : all) emit(number);
      });
  const auto dealt = noted(rows.repartition(Partitions{8}), "reduce").cache();
  std::cout << dealt.sum() << ' ' << visits.value() << '\n';
  noted(dealt, "write").save_as_text_file("rows");
  noted(dealt, "last").count();
});

/// Each round has a gang of its own, and is skipped if it has a checkpoint.
const Scenario kSweep("sweep", [](Context& context, const Arguments& /*arguments*/) {
  for (int round = 1; round <= 2; ++round) {
    const std::string name = "fit " + std::to_string(round);
    auto fit = context.restore_checkpoint<std::uint64_t>(name);
    if (!fit) {
      const auto draws = noted(context.range(0, 1), name).map([](std::int64_t /*row*/) {
        return this_task().random().below(1'000'000);
      });
      fit = draws.barrier()
                .map_partitions<std::uint64_t>([](Gang& gang, auto& rows, auto emit) {
                  const std::uint64_t drawn = gang.all_reduce(std::reduce(rows.begin(), rows.end()), Reduce::sum);
                  const std::uint64_t model = gang.restore<std::uint64_t>().value_or(drawn);
                  gang.save(model);
                  if (gang.rank() == 0) emit(model);
                })
                .checkpoint(name);
    }
    std::cout << fit->first() << '\n';
  }
});

const Scenario kChain("chain", [](Context& context, const Arguments& /*arguments*/) {
  const auto first = context.range(0, 100)
                         .map([](std::int64_t /*row*/) { return std::int64_t{std::random_device()()}; })
                         .checkpoint("first");
  std::cout << first.map(std::negate<>()).checkpoint("second").sum() + first.sum() << '\n';
});

/// Opens its input only after it has restored its state.
const Scenario kLateInput("late-input", [](Context& context, const Arguments& /*arguments*/) {
  const int round = context.restore_state<int>("round").value_or(0);
  context.text_file("late").count();
  context.save_state("round", round + 1);
});

/// Replaces its input by one with each number doubled.
const Scenario kInPlace("in-place", [](Context& context, const Arguments& /*arguments*/) {
  context.text_file("numbers")
      .map([](const std::string& line) { return 2 * std::stoi(line); })
      .save_as_text_file("numbers", {.if_exists = IfExists::replace});
  noted(context.range(0, 1), "last").count();
});

}  // namespace
}  // namespace sluice::test
