// The workloads of the core runtime.
#include "../records.hpp"
#include "../words.hpp"
#include "workload.hpp"

namespace {

using sluice::Partitions;
using Pair = std::pair<std::int64_t, std::int64_t>;

/// Pairs of a scattered key and the row's number.
sluice::Rdd<Pair> pairs(const Bench& bench, double rows, double keys) {
  const auto key_count = std::max<std::int64_t>(1, static_cast<std::int64_t>(keys * bench.scale));
  return bench.context.range(0, static_cast<std::int64_t>(rows * bench.scale)).map([key_count](std::int64_t i) {
    return Pair{i * 2654435761 % key_count, i};
  });
}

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

std::int64_t reduce(const Bench& bench) { return pairs(bench, 50e6, 5e6).reduce_by_key(std::plus<>()).values().max(); }

std::int64_t join(const Bench& bench) {
  return pairs(bench, 20e6, 5e6)
      .join(pairs(bench, 5e6, 5e6))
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

std::int64_t barrier(const Bench& bench) {
  const auto gather_ten_times = [](sluice::Gang& gang, auto& rows, auto emit) {
    for (int round = 0; round < 10; ++round) (void)gang.all_gather(std::string("x"));
    for (const int row : rows) emit(row);
  };
  return bench.context.parallelize({0, 1}, Partitions{2}).barrier().map_partitions<int>(gather_ten_times).count();
}

Workload::Prepare all_timed(std::int64_t (*run)(const Bench&)) {
  return [run](const Bench& bench) -> Timed { return [run, &bench] { return run(bench); }; };
}

const std::array kWorkloads{Workload("wordcount", all_timed(wordcount)), Workload("sort", all_timed(sort)),
                            Workload("reduce", all_timed(reduce)),       Workload("join", all_timed(join)),
                            Workload("tasks", all_timed(tasks)),         Workload("jobs", all_timed(jobs)),
                            Workload("startup", all_timed(startup)),     Workload("barrier", all_timed(barrier))};

}  // namespace
