// Programs whose ranks die.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>
#include <random>
#include <sluice/base/clock.hpp>
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using Pair = std::pair<std::int64_t, std::int64_t>;

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("WRONG ANSWER: " + what);
}

/// By rank.
std::map<int, pid_t> processes(Context& context) {
  const auto found = context.range(0, static_cast<std::int64_t>(context.slots()), Partitions{context.slots()})
                         .map([](std::int64_t /*row*/) { return std::pair(this_task().rank(), getpid()); })
                         .collect();
  return {found.begin(), found.end()};
}

/// Kills executors at random moments, and prints what the job was doing and how long it stood still.
class Killer {
 public:
  Killer(Context& context, unsigned seed) : random_(seed), processes_(processes(context)) {
    context.listen([state = state_](const Event& event) { state->note(event); });
    thread_ = std::jthread([this, victims = 1 + seed % 2] {
      std::array<int, 3> ranks{1, 2, 3};
      std::ranges::shuffle(ranks, random_);
      for (unsigned victim = 0; victim < victims; ++victim) {
        // A second death often falls within the recovery from the first.
        std::this_thread::sleep_for(1us * (random_() % (victim > 0 && random_() % 2 == 0 ? 30'000 : 600'000)));
        state_->kill(processes_.at(ranks[victim]));
      }
      done_ = true;
    });
  }

  [[nodiscard]] bool done() const { return done_; }
  void enter(const char* phase) { state_->phase = phase; }

 private:
  struct State {
    std::atomic<const char*> phase{"map"};
    std::atomic<Clock::time_point> killed_at{};

    void kill(pid_t process) {
      fmt::print("killed in {}\n", phase.load());
      killed_at = Clock::now();
      ::kill(process, SIGKILL);
    }

    void note(const Event& event) {
      if (const auto* stage = std::get_if<event::StageStarted>(&event.detail)) {
        const bool shuffled = !stage->name.starts_with("map_partitions") && !stage->name.starts_with("range");
        phase = stage->name.contains("save_as") ? "write" : shuffled ? "exchange" : "map";
      } else if (std::holds_alternative<event::ExchangeEnded>(event.detail) &&
                 phase.load() == std::string_view("exchange")) {
        phase = "reduce";
      } else if (std::holds_alternative<event::RanksLost>(event.detail)) {
        fmt::print("paused for {:.3f}\n", seconds_since(killed_at));
      }
    }
  };

  std::mt19937 random_;
  std::map<int, pid_t> processes_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
  std::atomic<bool> done_{false};
  std::jthread thread_;
};

/// The numbers below `rows`, in another order each time that they are computed.
Rdd<std::int64_t> in_any_order(Context& context, std::int64_t rows) {
  return context.range(0, rows, Partitions{12}).map_partitions<std::int64_t>([](auto& numbers, auto emit) {
    std::vector<std::int64_t> all;
    for (const std::int64_t number : numbers) all.push_back(number);
    std::ranges::rotate(all, all.begin() + std::random_device()() % std::ssize(all));
    for (const std::int64_t number : all) emit(number);
  });
}

void check_a_round(Context& context, Killer& killer) {
  constexpr std::int64_t kRows = 1'200'000, kKeys = 300'000, kSum = kRows / 2 * (kRows - 1);
  killer.enter("broadcast");
  std::vector<std::int64_t> table(2 * kRows);
  std::iota(table.begin(), table.end(), 0);
  const auto identity = context.broadcast(std::move(table));
  const auto visits = context.accumulator<std::int64_t>();

  const auto dealt = in_any_order(context, kRows)
                         .repartition(Partitions{9})
                         .map([identity](std::int64_t row) { return (*identity)[static_cast<std::size_t>(row)]; })
                         .cache();
  const auto sums = dealt.map([](std::int64_t row) { return Pair{row % kKeys, row}; }).reduce_by_key(std::plus<>());
  const auto sorted = sums.sort_by_key().persist(Storage::replicated);
  const auto is_right = [](const Pair& row) { return row.second == 4 * row.first + 6 * kKeys; };
  require(sorted.filter(is_right).count() == kKeys, "the sums by key");

  const auto numbered = dealt.zip_with_index().aggregate(
      Pair{0, 0}, [](Pair total, const Pair& row) { return Pair{total.first + row.first, total.second + row.second}; },
      [](Pair a, const Pair& b) { return Pair{a.first + b.first, a.second + b.second}; });
  require(numbered == Pair{kSum, kSum}, "the rows and their indices");
  const auto halves = dealt.random_split({1, 1}, 5);
  require(halves[0].union_with(halves[1]).sum() == kSum, "the two parts of a random split");

  const auto counted =
      context.range(0, kRows, Partitions{12}).filter([visits](std::int64_t /*row*/) { return visits.add(1), true; });
  require(counted.repartition(Partitions{5}).count() == kRows && visits.value() == kRows, "the accumulator");

  sorted.keys().save_as_binary_file("keys", IfExists::replace);
  dealt.save_as_text_file("rows", {.if_exists = IfExists::replace});
  const auto keys = context.binary_records<std::int64_t>("keys").collect();
  require(std::ranges::equal(keys, std::views::iota(std::int64_t{0}, kKeys)), "the binary file");
  require(context.text_file("rows").map([](const std::string& line) { return std::stol(line); }).sum() == kSum,
          "the text files");
  context.destroy(identity);
}

/// Takes a seed, and needs four ranks.
const Scenario kRandomDeaths("random-deaths", [](Context& context, const Arguments& arguments) {
  Killer killer(context, static_cast<unsigned>(std::stoul(arguments.at(0))));
  do {
    check_a_round(context, killer);
  } while (!killer.done());
  std::cout << "right\n";
});

/// One task ends its process in the way named, on every rank but the driver's. Prints the error, and goes on.
const Scenario kDeadlyTask("deadly-task", [](Context& context, const Arguments& arguments) {
  const auto slots = static_cast<std::int64_t>(context.slots());
  try {
    context.range(0, slots, Partitions{slots})
        .for_each([slots, way = context.broadcast(arguments.at(0))](std::int64_t row) {
          if (row + 1 < slots) return;
          if (*way == "exit") std::exit(0);
          if (*way == "thread") std::thread([] { std::exit(0); }).join();
          if (*way == "_exit") std::_Exit(3);
          (void)std::raise(*way == "crash" ? SIGSEGV : SIGKILL);
        });
  } catch (const JobError& error) {
    std::cout << error.what() << '\n' << context.range(0, 100).sum() << " on " << context.slots() << " slots\n";
  }
});

const Scenario kDeadlyDriver("deadly-driver", [](Context& context, const Arguments& /*arguments*/) {
  context.range(0, 100).count();
  (void)std::raise(SIGKILL);
});

/// Prints how many of its tasks ran again for each storage level, after the loss of one rank.
const Scenario kLostBlocks("lost-blocks", [](Context& context, const Arguments& /*arguments*/) {
  const auto victim = processes(context).at(2);
  const auto computed = context.accumulator<int>();
  const auto rows = [&] {
    return context.range(0, 12, Partitions{12}).filter([computed](std::int64_t /*row*/) {
      return computed.add(1), true;
    });
  };
  const auto once = rows().persist(Storage::memory_and_disk);
  const auto twice = rows().persist(Storage::replicated);
  const auto on_victim = once.filter([](std::int64_t /*row*/) { return this_task().rank() == 2; }).count();
  twice.count();
  ::kill(victim, SIGKILL);
  require(twice.sum() == 66 && computed.value() == 24, "a replicated block was computed again");
  require(once.sum() == 66 && on_victim > 0 && computed.value() == 24 + on_victim,
          "more than the lost blocks were computed again");
  std::cout << "right\n";
});

/// The first attempt at one partition never ends, before a shuffle and after it.
const Scenario kStraggler("straggler", [](Context& context, const Arguments& /*arguments*/) {
  const auto visits = context.accumulator<int>();
  const auto straggle = [visits](std::int64_t row) {
    if (row == 7 && this_task().attempt() == 0) std::this_thread::sleep_for(1h);
    visits.add(1);
    return row;
  };
  context.range(0, 20, Partitions{10}).map(straggle).repartition(Partitions{6}).map(straggle).save_as_text_file("rows");
  std::cout << visits.value() << '\n';
});

}  // namespace
}  // namespace sluice::test
