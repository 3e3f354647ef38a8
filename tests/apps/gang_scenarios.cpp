// Gangs that use MPI themselves, lose ranks and are stopped.
#include <fmt/format.h>
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sluice/base/clock.hpp>
#include <sluice/base/resources.hpp>
#include <thread>

#include "support/scenario.hpp"

namespace sluice::test {
namespace {

struct Progress {
  int round = 0;
  std::int64_t total = 0;
};

/// Takes how to add up (slots, ranks or mpi). $MISHAP befalls the last member in round 25 of the first attempt (throw,
/// kill, stop or nothing). Prints the total, the round that the last attempt began with, and its members.
const Scenario kRounds("rounds", [](Context& context, const Arguments& arguments) {
  const std::string& way = arguments.at(0);
  const auto train = [](Gang& gang, auto& rows, auto emit, bool raw) {
    const char* const mishap = std::getenv("MISHAP");  // not an argument: a gang with other arguments starts afresh
    const std::string fate = mishap == nullptr ? "" : mishap;
    Progress progress = gang.restore<Progress>().value_or(Progress());
    const int first = progress.round;
    while (progress.round < 100) {
      if (progress.round == 25 && gang.rank() == gang.size() - 1 && this_task().attempt() == 0) {
        if (fate == "throw") throw std::runtime_error("bad luck");
        if (!fate.empty()) ::kill(getpid(), fate == "kill" ? SIGKILL : SIGTERM);
      }
      if (fate == "stop" && progress.round >= 25) std::this_thread::sleep_for(std::chrono::milliseconds(100));
      std::int64_t sum = progress.round * std::reduce(rows.begin(), rows.end());
      if (raw) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT64_T, MPI_SUM, gang.communicator());
      progress.total += gang.all_reduce(sum, raw ? Reduce::max : Reduce::sum);
      ++progress.round;
      if (gang.save_is_due() || progress.round == 10 || progress.round == 20) gang.save(progress);
    }
    if (gang.rank() == 0) emit(fmt::format("{} {} {}", progress.total, first, gang.size()));
  };
  const Members members = way == "slots"   ? Members::per_slot
                          : way == "ranks" ? Members::per_rank_without_mpi
                                           : Members::per_rank;
  const auto rows = context.range(0, 1000, Partitions{7}).cache();
  fmt::print("{}\n", rows.barrier(members).map_partitions<std::string>(train, way == "mpi").first());
});

/// Prints the microseconds of the gang's all_reduce and of MPI's own, for 8 bytes and for 8 MB.
const Scenario kAllReduceTimes("all-reduce-times", [](Context& context, const Arguments& /*arguments*/) {
  const auto measure = [](Gang& gang, auto& /*rows*/, auto emit) {
    for (const auto& [count, repeats] : {std::pair{1, 100'000}, {1'000'000, 100}}) {
      std::vector<double> values(static_cast<std::size_t>(count));
      const auto best_of_five = [&](auto call) {
        double best = HUGE_VAL;
        for (int run = 0; run < 5; ++run) {
          gang.barrier();
          const auto start = Clock::now();
          for (int repeat = 0; repeat < repeats; ++repeat) call();
          best = std::min(best, 1e6 * seconds_since(start) / repeats);
        }
        return best;
      };
      const double own = best_of_five([&] { gang.all_reduce(std::span(values), Reduce::sum); });
      MPI_Comm comm = gang.communicator();
      const double plain =
          best_of_five([&] { MPI_Allreduce(MPI_IN_PLACE, values.data(), count, MPI_DOUBLE, MPI_SUM, comm); });
      if (gang.rank() == 0) emit(fmt::format("{} bytes: the gang's {:.2f} us, MPI's {:.2f} us", 8 * count, own, plain));
    }
  };
  for (const std::string& line :
       context.range(0, 1).barrier(Members::per_rank).map_partitions<std::string>(measure).collect())
    fmt::print("{}\n", line);
});

/// Prints the seconds that each fifth of 10,000 rounds took, and the most megabytes resident by its end.
const Scenario kDriverLoop("driver-loop", [](Context& context, const Arguments& /*arguments*/) {
  const auto rows = context.range(0, 20'000, Partitions{4}).cache();
  for (int fifth = 0; fifth < 5; ++fifth) {
    const auto start = Clock::now();
    for (int round = 0; round < 2000; ++round) {
      const auto weight = context.broadcast(std::vector<std::int64_t>(1000, round));
      const auto scaled = rows.map([weight](std::int64_t row) { return row * weight->back(); });
      const auto pass_on = [](Gang& gang, auto& own, auto emit) {
        emit(gang.all_reduce(std::reduce(own.begin(), own.end()), Reduce::sum));
      };
      const std::int64_t sum =
          round % 2 == 0 ? scaled.sum() : scaled.barrier().map_partitions<std::int64_t>(pass_on).first();
      if (sum != std::int64_t{199'990'000} * round) throw std::runtime_error("WRONG ANSWER");
      context.destroy(weight);
    }
    const auto peaks =
        context.range(0, 8, Partitions{8}).map([](std::int64_t /*row*/) { return peak_resident_bytes(); });
    fmt::print("{:.2f} {}\n", seconds_since(start), peaks.max() / kMiB);
  }
});

}  // namespace
}  // namespace sluice::test
