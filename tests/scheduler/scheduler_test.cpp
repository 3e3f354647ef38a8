#include "sluice/scheduler/scheduler.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "sluice/base/error.hpp"
#include "sluice/serial/codec.hpp"
#include "support/catch.hpp"

namespace sluice::test {
namespace {
using namespace scheduler;
using Catch::Matchers::ContainsSubstring;
using executor::TaskReport;
using Numbers = std::vector<std::uint64_t>;
namespace command = executor::command;
namespace report = executor::report;

struct SentTask {
  int rank;
  StageId stage;
  DatasetId dataset;
  executor::TaskSpec spec;
};

/// A scheduler over pretend executors, two slots each, which answer one message at a time when told to.
/// A task's result is its partition's number, and it adds that number to the accumulator named after its dataset.
class FakeCluster : executor::Cluster {
 public:
  explicit FakeCluster(std::size_t ranks = 4) : scheduler_(*this, catalog_, options(ranks)) {}

  DatasetPtr source(PartitionId partitions) { return add(partitions, nullptr); }
  DatasetPtr map(const DatasetPtr& parent) { return add(parent->partitions, parent); }
  DatasetPtr shuffled(const DatasetPtr& parent, PartitionId partitions) {
    const DatasetPtr writer = map(parent);
    DatasetPtr reader = source(partitions);
    reader->shuffle = std::make_unique<Shuffle>();
    reader->shuffle->writer = writer;
    return reader;
  }
  DatasetPtr persisted(DatasetPtr dataset, Storage level = Storage::memory) {
    catalog_.persist(*dataset, level, serial::kNoFunction);
    return dataset;
  }

  void submit(Goal goal) {
    sent.clear();
    moves.clear();
    scheduler_.submit("job", std::move(goal));
  }
  void submit(const DatasetPtr& action) { submit(Goal(*action, all_partitions(*action))); }

  /// Delivers one reply, or else ends the oldest task. False if the executors have nothing left to say.
  bool step() {
    if (replies_.empty() && running.empty()) return false;
    if (replies_.empty()) end_oldest_task();
    auto [rank, reply] = std::move(replies_.front());
    replies_.pop_front();
    scheduler_.receive(rank, std::move(reply));
    return true;
  }
  void step_until_sent(const DatasetPtr& dataset) {
    while (partitions_sent(dataset).empty()) REQUIRE(step());
  }
  Numbers finish() {
    for (int steps = 0; step(); ++steps)
      if (steps > 10'000) FAIL("the job goes on for ever");
    REQUIRE(scheduler_.finished());
    const JobOutcome outcome = scheduler_.take_outcome();
    if (outcome.error) std::rethrow_exception(outcome.error);
    Numbers results;
    for (const SharedBytes& result : outcome.results)
      if (result.size() > 0) results.push_back(serial::from_bytes<std::uint64_t>(result));
    return results;
  }
  Numbers run(const DatasetPtr& action) {
    submit(action);
    return finish();
  }
  /// The other ranks' oldest tasks go on if `others_go_on`.
  void kill(int rank, bool others_go_on = false) {
    dead_.insert(rank);
    std::vector<executor::SurvivingTask> survivors;
    for (const SentTask& task : std::exchange(running, {})) {
      if (!others_go_on || task.rank == rank || std::ranges::count(running, task.rank, &SentTask::rank) == 2) continue;
      running.push_back(task);
      survivors.push_back({task.rank, task.stage, task.spec.index, task.spec.attempt_id, 1});
    }
    replies_.clear();
    sent.clear();
    scheduler_.recover({&rank, 1}, survivors);
  }
  void speculate() { scheduler_.speculate(Clock::now() + std::chrono::hours(1)); }

  [[nodiscard]] Numbers partitions_sent(const DatasetPtr& dataset, std::optional<int> rank = {}) const {
    Numbers partitions;
    for (const SentTask& task : sent)
      if (task.dataset == dataset->id && task.rank == rank.value_or(task.rank))
        partitions.push_back(task.spec.partition);
    std::ranges::sort(partitions);
    return partitions;
  }

  std::function<void(const SentTask&, TaskReport&)> amend = [](const SentTask&, TaskReport&) {};
  std::map<PartitionId, std::pair<int, std::uint64_t>> holders;  ///< who has a shuffled partition, and its bytes
  std::vector<SentTask> sent;                                    ///< since the last job began or rank died
  std::deque<SentTask> running;
  std::vector<executor::Move> moves;
  std::map<StageId, executor::StagePlan> plans;
  std::map<DatasetId, Numbers> accumulated;

 private:
  SchedulerOptions options(std::size_t ranks) {
    SchedulerOptions made;
    made.slots.assign(ranks, 2);
    made.task_attempts = 3;
    made.max_result_size = kKiB;
    made.emit = [](const Event&) {};
    made.accumulate = [this](const executor::AccumulatorUpdate& update) {
      accumulated[update.accumulator].push_back(serial::from_bytes<std::uint64_t>(update.value));
    };
    return made;
  }

  DatasetPtr add(PartitionId partitions, const DatasetPtr& parent) {
    DatasetSpec spec;
    spec.partitions = partitions;
    if (parent) spec.parents = {parent};
    catalog_.add(*datasets_.emplace_back(std::make_shared<Dataset>(std::move(spec))));
    return datasets_.back();
  }

  void end_oldest_task() {
    const SentTask task = running.front();
    running.pop_front();
    report::TasksEnded batch;
    TaskReport& ended = batch.tasks.emplace_back();
    ended.stage = task.stage;
    ended.index = task.spec.index;
    ended.attempt_id = task.spec.attempt_id;
    ended.outcome = TaskOutcome::succeeded;
    ended.result = serial::to_bytes(std::uint64_t{task.spec.partition});
    ended.updates.push_back({task.dataset, ended.result});
    amend(task, ended);
    for (const executor::Step& each : plans.at(task.stage).steps)
      if (each.storage != Storage::none && !each.inputs.empty() && ended.outcome == TaskOutcome::succeeded)
        batch.cache_changes.push_back({{each.dataset, task.spec.partition}, true, kMiB});
    replies_.emplace_back(task.rank, std::move(batch));
  }

  void send_all(executor::Command any) override { send(kDriverRank, std::move(any)); }
  void send(int rank, executor::Command any) override {
    if (const auto* start = std::get_if<command::StartStage>(&any)) plans[start->plan.id] = start->plan;
    if (const auto* launch = std::get_if<command::Launch>(&any)) {
      CHECK_FALSE(dead_.contains(rank));
      for (const auto& spec : launch->tasks)
        running.push_back(
            sent.emplace_back(SentTask{rank, launch->stage, plans.at(launch->stage).steps.back().dataset, spec}));
    }
    if (const auto* exchange = std::get_if<command::Exchange>(&any)) {
      for (const auto& transfer : exchange->transfers)
        moves.insert(moves.end(), transfer.moves.begin(), transfer.moves.end());
      report::Exchanged exchanged;
      exchanged.stage = exchange->stage;
      replies_.emplace_back(rank, exchanged);
    }
    if (const auto* seal = std::get_if<command::Seal>(&any); seal != nullptr && rank == kDriverRank) {
      report::Sealed sealed;
      sealed.stage = seal->stage;
      sealed.sizes.resize(seal->partitions);
      for (const auto& [partition, held] : holders) {
        sealed.sizes[partition].main_holder = held.first;
        sealed.sizes[partition].totals.bytes = sealed.sizes[partition].main_bytes = held.second;
      }
      replies_.emplace_back(rank, sealed);
    }
  }

  std::vector<DatasetPtr> datasets_;
  std::deque<std::pair<int, executor::Report>> replies_;
  std::set<int> dead_;
  Catalog catalog_{*this};
  Scheduler scheduler_;
};

Numbers below(std::uint64_t count) {
  Numbers numbers;
  while (numbers.size() < count) numbers.push_back(numbers.size());
  return numbers;
}

/// Makes every task report a result that no task has had before.
auto ever_different() {
  return [next = std::uint64_t{100}](const SentTask&, TaskReport& ended) mutable {
    ended.result = serial::to_bytes(next++);
  };
}

TEST_CASE_METHOD(FakeCluster, "a job is cut at its shuffle, whose output later jobs reuse") {
  const auto reader = shuffled(map(source(20)), 3);
  CHECK(run(map(reader)) == below(3));
  CHECK(partitions_sent(reader->shuffle->writer) == below(20));
  REQUIRE(plans.size() == 2);
  CHECK(plans[0].steps.size() == 3);
  CHECK(plans[1].steps.size() == 2);
  CHECK(run(map(reader)) == below(3));
  CHECK(sent.size() == 3);
}

TEST_CASE_METHOD(FakeCluster, "the sides of a join run side by side, and a shuffle that both need runs once") {
  const auto common = shuffled(source(2), 2);
  const auto left = shuffled(common, 2);
  const auto right = shuffled(common, 2);
  const auto joined = map(left);
  joined->parents.push_back(right);
  submit(joined);
  step_until_sent(right->shuffle->writer);
  CHECK(running.size() == 4);
  CHECK(finish() == below(2));
  CHECK(partitions_sent(common->shuffle->writer) == below(2));
}

TEST_CASE_METHOD(FakeCluster, "a job ends even if a stage has no tasks") {
  CHECK(run(source(0)).empty());
  CHECK(run(shuffled(source(0), 2)) == below(2));
}

TEST_CASE_METHOD(FakeCluster, "a failing task is retried and counted once, then fails its job but not the next") {
  unsigned failures = 2;
  TaskOutcome outcome = TaskOutcome::failed;
  amend = [&](const SentTask& task, TaskReport& ended) {
    if (task.spec.partition != 1 || task.spec.attempt >= failures) return;
    ended.outcome = outcome;
    ended.error = "bad row";
  };
  const auto action = source(30);
  CHECK(run(action) == below(30));
  CHECK(accumulated[action->id] == below(30));

  failures = 3;
  outcome = GENERATE(TaskOutcome::failed, TaskOutcome::refused);
  try {
    run(action);
    FAIL("the job succeeded");
  } catch (const JobError& error) {
    CHECK(error.partition() == 1);
    CHECK(error.attempts() == (outcome == TaskOutcome::failed ? 3U : 1U));
    CHECK(error.message() == "bad row");
  }
  failures = 0;
  CHECK(run(action) == below(30));
  CHECK_THAT(error_of([&] { return run(source(200)); }), ContainsSubstring("--max-result-size"));
}

TEST_CASE_METHOD(FakeCluster, "tasks follow their cached blocks, and an evicted block is computed again") {
  const auto cached = persisted(map(source(8)));
  const auto action = map(cached);
  run(action);
  const std::vector<SentTask> first = sent;
  run(action);
  for (const SentTask& task : first)
    CHECK(std::ranges::count(partitions_sent(action, task.rank), task.spec.partition) == 1);
  CHECK(moves.empty());
  CHECK(plans[1].steps.size() == 2);

  amend = [](const SentTask& task, TaskReport& ended) {
    if (task.stage == 2 && task.spec.partition == 5) ended.outcome = TaskOutcome::input_missing;
  };
  CHECK(run(action) == below(8));
  CHECK(partitions_sent(action) == Numbers{0, 1, 2, 3, 4, 5, 5, 6, 7});
  CHECK(plans[3].steps.size() == 4);
}

TEST_CASE("shuffled partitions stay where their bytes are, until that rank has its share") {
  FakeCluster cluster(2);
  cluster.holders = {{0, {1, kMiB}}, {1, {1, 3 * kMiB}}, {2, {0, kMiB}}, {3, {1, kMiB}}};
  const auto reader = cluster.shuffled(cluster.source(2), 4);
  cluster.run(reader);
  CHECK(cluster.partitions_sent(reader, 0) == Numbers{0, 2, 3});
  REQUIRE(cluster.moves.size() == 4);
  for (const executor::Move& move : cluster.moves) CHECK(move.to == (move.partition == 1 ? 1 : 0));
}

TEST_CASE_METHOD(FakeCluster, "a lost rank costs only its own map output, and unchanged output keeps earlier results") {
  const auto reader = shuffled(source(12), 8);
  submit(reader);
  step_until_sent(reader);
  const Numbers lost = partitions_sent(reader->shuffle->writer, 2);
  REQUIRE_FALSE(lost.empty());
  step();
  const bool changes = GENERATE(false, true);
  if (changes) amend = ever_different();
  kill(2);
  const Numbers results = finish();
  CHECK(partitions_sent(reader->shuffle->writer) == lost);
  CHECK(partitions_sent(reader).size() == (changes ? 8U : 7U));
  CHECK((changes ? std::ranges::min(results) >= 100 : results == below(8)));
  CHECK(accumulated[reader->shuffle->writer->id] == below(12));
  CHECK(accumulated[reader->id].size() == 8);
}

TEST_CASE_METHOD(FakeCluster, "map output that comes out differently voids the blocks cached from the old") {
  const auto reader = shuffled(source(8), 8);
  DatasetPtr cached;
  bool shuffle_is_the_job = false;
  SECTION("further on") { cached = persisted(map(reader)); }
  SECTION("by the shuffle's reader itself") { cached = persisted(reader); }
  SECTION("when the shuffle is the whole job") {
    cached = persisted(map(reader));
    shuffle_is_the_job = true;
  }
  const auto action = map(cached);
  run(action);
  kill(2);
  REQUIRE(cached->cache->held == 6);
  amend = ever_different();
  if (shuffle_is_the_job) {
    submit(Goal::for_shuffle(*reader));
    finish();
  }
  submit(action);
  step_until_sent(action);
  CHECK(cached->cache->held == 0);
}

TEST_CASE("a task that kills its rank is tried alone and off the driver, then fails the job") {
  const std::size_t ranks = GENERATE(2U, 6U);
  FakeCluster cluster(ranks);
  cluster.submit(cluster.source(12));
  const PartitionId deadly = std::ranges::find(cluster.running, 1, &SentTask::rank)->spec.partition;
  std::size_t deaths = 0;
  do {
    std::set<int> busy;
    for (const SentTask& task : cluster.running)
      if (deaths > 0 && task.spec.attempt > 0) CHECK((task.rank != kDriverRank && busy.insert(task.rank).second));
    if (cluster.running.empty() || cluster.running.front().spec.partition != deadly) continue;
    cluster.kill(cluster.running.front().rank);
    ++deaths;
  } while (!cluster.running.empty() && (cluster.running.front().spec.partition == deadly || cluster.step()));
  CHECK(deaths == (ranks == 2 ? 1U : 3U));
  CHECK_THAT(error_of([&] { return cluster.finish(); }), ContainsSubstring("its process died"));
  CHECK(cluster.run(cluster.source(5)) == below(5));
}

TEST_CASE_METHOD(FakeCluster, "tasks that are running on other ranks outlive a loss") {
  const auto rows = source(8);
  submit(rows);
  const Numbers lost = partitions_sent(rows, 3);
  kill(3, true);
  CHECK(finish() == below(8));
  CHECK(partitions_sent(rows) == lost);
}

TEST_CASE_METHOD(FakeCluster, "replicated blocks outlive their rank, and are then copied again") {
  const auto rows = persisted(source(8), Storage::replicated);
  run(map(rows));
  for (const int rank : {1, 3}) {
    kill(rank);
    CHECK(rows->cache->held == 8);
    run(map(rows));
  }
}

TEST_CASE_METHOD(FakeCluster, "a straggler is copied once, to another rank, and only the first to end counts") {
  const auto rows = source(8);
  submit(rows);
  const SentTask slow = running.back();
  running.pop_back();
  while (step()) {
  }
  speculate();
  speculate();
  REQUIRE(running.size() == 1);
  CHECK(running.front().rank != slow.rank);
  CHECK(running.front().spec.partition == slow.spec.partition);
  GENERATE(false, true) ? running.push_back(slow) : running.push_front(slow);
  CHECK(finish() == below(8));
  std::ranges::sort(accumulated[rows->id]);
  CHECK(accumulated[rows->id] == below(8));
}

TEST_CASE("a job survives two deaths at any moments, and counts each task once") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    FakeCluster cluster;
    const auto first = cluster.shuffled(cluster.source(11), 7);
    const auto second = cluster.shuffled(
        cluster.persisted(cluster.map(first), seed % 3 == 0 ? Storage::replicated : Storage::memory), 7);
    const auto action = cluster.map(second);
    action->parents.push_back(first);
    cluster.submit(action);
    for (const unsigned rank : {1 + (seed % 3), 1 + ((seed + 1) % 3)}) {
      for (auto steps = random() % 30; steps > 0; --steps) {
        cluster.step();
        if (seed % 5 == 0) cluster.speculate();
      }
      cluster.kill(static_cast<int>(rank), seed % 2 == 0);
    }
    REQUIRE(cluster.finish() == below(7));
    for (const auto& dataset : {first->shuffle->writer, second->shuffle->writer, action}) {
      std::ranges::sort(cluster.accumulated[dataset->id]);
      REQUIRE(cluster.accumulated[dataset->id] == below(dataset->partitions));
    }
  }
}

}  // namespace
}  // namespace sluice::test
