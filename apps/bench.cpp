// Times the benchmark's workloads, and prints a line of JSON for each run.
#include <fmt/format.h>

#include <cstring>
#include <map>
#include <numeric>
#include <sluice/base/clock.hpp>
#include <sluice/base/resources.hpp>

#include "arguments.hpp"
#include "records.hpp"
#include "words.hpp"

namespace {

using sluice::Partitions;
using Pair = std::pair<std::int64_t, std::int64_t>;

struct Bench {
  sluice::Context& context;
  std::string folder = {};
  double scale = 1;

  /// Pairs of a scattered key and the row's number.
  [[nodiscard]] sluice::Rdd<Pair> pairs(double rows, double keys) const {
    const auto key_count = std::max<std::int64_t>(1, static_cast<std::int64_t>(keys * scale));
    return context.range(0, static_cast<std::int64_t>(rows * scale)).map([key_count](std::int64_t i) {
      return Pair{i * 2654435761 % key_count, i};
    });
  }
};

std::int64_t wordcount(const Bench& bench) {
  return count_words(bench.context.text_file(bench.folder + "/words.txt")).count();
}

/// Counts the records that are in order.
std::int64_t sort(const Bench& bench) {
  const auto in_order = [](auto& records, auto emit) {
    decltype(Record::key) last{};
    std::int64_t count = 0;
    for (const Record& record : records) count += std::exchange(last, record.key) <= record.key ? 1 : 0;
    emit(count);
  };
  return sorted_records(bench.context, bench.folder + "/records.bin").map_partitions<std::int64_t>(in_order).sum();
}

std::int64_t reduce(const Bench& bench) { return bench.pairs(50e6, 5e6).reduce_by_key(std::plus<>()).values().max(); }

std::int64_t join(const Bench& bench) {
  return bench.pairs(20e6, 5e6)
      .join(bench.pairs(5e6, 5e6))
      .map([](const auto& row) { return row.second.first ^ row.second.second; })
      .reduce(std::plus<>());
}

std::int64_t count_one_row_a_task(sluice::Context& context, int tasks) {
  return context.parallelize(std::views::iota(0, tasks), Partitions{tasks}).count();
}

std::int64_t tasks(const Bench& bench) { return count_one_row_a_task(bench.context, 10'000); }

std::int64_t jobs(const Bench& bench) {
  std::int64_t rows = 0;
  for (int job = 0; job < 200; ++job) rows += count_one_row_a_task(bench.context, 2);
  return rows;
}

/// What counts is the time of the whole program, measured from outside.
std::int64_t startup(const Bench& bench) { return count_one_row_a_task(bench.context, 2); }

/// Summed over the ranks.
std::uint64_t peak_bytes(sluice::Context& context) {
  const auto peaks = context.range(0, 1, Partitions{context.slots()})
                         .map_partitions<std::pair<int, std::uint64_t>>([](auto& /*rows*/, auto emit) {
                           emit(sluice::this_task().rank(), sluice::peak_resident_bytes());
                         })
                         .collect();
  std::uint64_t total = 0;
  for (const auto& [rank, bytes] : std::map(peaks.begin(), peaks.end())) total += bytes;
  return total;
}

}  // namespace

int main(int argc, char** argv) {
  return sluice::run(argc, argv, [&](sluice::Context& context) {
    const std::map<std::string, std::int64_t (*)(const Bench&)> workloads{
        {"wordcount", wordcount}, {"sort", sort}, {"reduce", reduce},  {"join", join},
        {"tasks", tasks},         {"jobs", jobs}, {"startup", startup}};
    Bench bench{context};
    int runs = 1;
    std::vector<std::string> chosen;
    CLI::App app("Times the benchmark's workloads, and prints a line of JSON for each run.", "sluice-bench");
    app.add_option("FOLDER", bench.folder, "Where words.txt and records.bin are")->required();
    app.add_option("SCALE", bench.scale, "The size of the generated inputs; 1 is the usual")
        ->required()
        ->check(CLI::Range(1e-9, 60.0));
    app.add_option("RUNS", runs, "How often to run each workload")->required()->check(CLI::PositiveNumber);
    app.add_option("WORKLOAD", chosen, "What to run")->required()->check(CLI::IsMember(workloads));
    if (const auto status = parse_arguments(app, argc, argv)) return *status;

    for (const std::string& name : chosen) {
      for (int run = 0; run < runs; ++run) {
        const auto start = sluice::Clock::now();
        const std::int64_t result = workloads.at(name)(bench);
        const double seconds = sluice::seconds_since(start);
        std::uint64_t shuffled = 0;
        for (const auto& stage : context.last_job().stages) shuffled += stage.metrics.shuffle_write_bytes;
        fmt::print(
            R"({{"engine": "sluice", "workload": "{}", "seconds": {:.6f}, "result": {}, "shuffled_bytes": {}, "peak_bytes": {}}})"
            "\n",
            name, seconds, result, shuffled, peak_bytes(context));
        (void)std::fflush(stdout);
      }
    }
    return 0;
  });
}
