// Times the benchmark's workloads, and prints a line of JSON for each run.
#include <fmt/format.h>

#include <sluice/base/clock.hpp>
#include <sluice/base/resources.hpp>

#include "../arguments.hpp"
#include "workload.hpp"

namespace {

/// Summed over the ranks.
std::uint64_t peak_bytes(sluice::Context& context) {
  const auto peaks = context.range(0, 1, sluice::Partitions{context.slots()})
                         .map_partitions<std::pair<int, std::uint64_t>>([](auto& /*rows*/, auto emit) {
                           emit(sluice::this_task().rank(), sluice::peak_resident_bytes());
                         })
                         .collect();
  std::uint64_t total = 0;
  for (const auto& [rank, bytes] : std::map(peaks.begin(), peaks.end())) total += bytes;
  return total;
}

}  // namespace

Result Bench::time(const std::string& name, const Timed& timed) const {
  const auto start = sluice::Clock::now();
  const Result result = timed();
  const double seconds = sluice::seconds_since(start);
  std::uint64_t shuffled = 0;
  for (const auto& stage : context.last_job().stages) shuffled += stage.metrics.shuffle_write_bytes;
  fmt::print(
      R"({{"engine": "sluice", "workload": "{}", "seconds": {:.6f}, "result": {}, "shuffled_bytes": {}, "peak_bytes": {}}})"
      "\n",
      name, seconds, std::visit([](auto number) { return fmt::to_string(number); }, result), shuffled,
      peak_bytes(context));
  (void)std::fflush(stdout);
  return result;
}

int main(int argc, char** argv) {
  return sluice::run(argc, argv, [&](sluice::Context& context) {
    Bench bench{context};
    int runs = 1;
    std::vector<std::string> chosen;
    CLI::App app("Times the benchmark's workloads, and prints a line of JSON for each run.", "sluice-bench");
    app.add_option("FOLDER", bench.folder, "Where the input files are")->required();
    app.add_option("SCALE", bench.scale, "The size of the generated inputs; 1 is the usual")
        ->required()
        ->check(CLI::Range(1e-9, 60.0));
    app.add_option("RUNS", runs, "How often to run each workload")->required()->check(CLI::PositiveNumber);
    app.add_option("WORKLOAD", chosen, "What to run")->required()->check(CLI::IsMember(Workload::all()));
    app.footer(
        "Examples:\n"
        "  sluice-bench inputs/ 1 3 wordcount sort\n"
        "  sluice run -n 2 sluice-bench inputs/ 0.1 1 join");
    if (const auto status = parse_arguments(app, argc, argv)) return *status;

    for (const std::string& name : chosen) {
      const Timed timed = Workload::all().at(name)(bench);
      for (int run = 0; run < runs; ++run) bench.time(name, timed);
    }
    return 0;
  });
}
