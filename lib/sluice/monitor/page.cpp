// The data of the HTML report. page/ holds what draws it.
#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <utility>

#include "sluice/monitor/diagnosis.hpp"
#include "sluice/monitor/report.hpp"
#include "sluice/monitor/timeline.hpp"
#include "sluice/monitor/wording.hpp"

namespace sluice::monitor {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kPage =
#include "report_page.inc"
    ;
constexpr std::string_view kDataMark = "{{data}}";

// What keeps a page small. Of stages, jobs and datasets it has the weightiest.
constexpr std::size_t kMostChartBars = 110'000;
constexpr std::size_t kMostRows = 500;
constexpr std::size_t kMostFailures = 50;
constexpr std::size_t kMostQueries = 50;
constexpr std::size_t kMostCurves = 24;
constexpr std::size_t kMostCurvePoints = 400;
constexpr std::size_t kLongestText = 500;
/// The timeline counts in this many parts of the run.
constexpr double kTicks = 1e7;
/// Gaps and exchanges shorter than this share of the run are left out.
constexpr double kShortestBand = 1e-4;

/// JSON would otherwise have seventeen digits.
double rounded(double seconds) { return std::round(seconds * 1e6) / 1e6; }
std::string brief(std::string_view text) { return shortened(text, kLongestText); }

/// The keys of the heaviest elements, and `chosen`.
template <class Key, class Value>
std::set<Key> heaviest(const std::map<Key, Value>& all, auto weight, std::set<Key> chosen = {}) {
  std::vector<std::pair<double, Key>> weighed;
  weighed.reserve(all.size());
  for (const auto& [key, value] : all) weighed.emplace_back(-weight(value), key);
  std::ranges::sort(weighed);
  for (std::size_t i = 0; i < weighed.size() && chosen.size() < kMostRows; ++i) chosen.insert(weighed[i].second);
  return chosen;
}

double importance(const Period& period) { return period.seconds() + (period.state == State::succeeded ? 0 : 1e9); }

Json totals(const Metrics& metrics) {
  return {{"rows", metrics.rows},
          {"input", metrics.input_bytes},
          {"read", metrics.shuffle_read_bytes},
          {"written", metrics.shuffle_write_bytes},
          {"spill", metrics.spill_bytes},
          {"peak", metrics.peak_memory},
          {"seconds", rounded(metrics.task_seconds)}};
}

Json spreads(const Stage& stage) {
  const auto of = [&stage](auto Metrics::* field) {
    const Spread spread =
        spread_of(stage, [field](const Task& task) { return rounded(static_cast<double>(task.metrics.*field)); });
    return Json{spread.min, spread.lower, spread.median, spread.upper, spread.max};
  };
  return {{"rows", of(&Metrics::rows)},
          {"input", of(&Metrics::input_bytes)},
          {"read", of(&Metrics::shuffle_read_bytes)},
          {"written", of(&Metrics::shuffle_write_bytes)},
          {"spill", of(&Metrics::spill_bytes)},
          {"peak", of(&Metrics::peak_memory)},
          {"seconds", of(&Metrics::task_seconds)}};
}

class PageData {
 public:
  explicit PageData(const Run& run) : run_(run), groups_(group_stages(run)), diagnosis_(diagnose(run, groups_)) {
    std::set<StageId> named;
    for (const Finding& finding : diagnosis_.findings)
      if (finding.stage) named.insert(*finding.stage);
    for (std::size_t place = 0; place < groups_.size(); ++place) {
      places_[groups_[place].name] = place;
      if (place < kMostRows / 2) named.insert(groups_[place].longest().about.stage);
    }
    stages_ = heaviest(run.stages, importance, std::move(named));
  }

  [[nodiscard]] Json all(bool live) const {
    return {{"run", about(live)},     {"headline", diagnosis_.headline},
            {"findings", findings()}, {"groups", groups()},
            {"jobs", jobs()},         {"stages", stages()},
            {"timeline", timeline()}, {"curves", curves()},
            {"queries", queries()},   {"caches", caches()},
            {"ranks", ranks()},       {"failures", failures()},
            {"streams", streams()}};
  }

 private:
  [[nodiscard]] Json about(bool live) const {
    const RunStarted& about = run_.about;
    return {{"command", about.command},
            {"date", about.date},
            {"slurmJob", about.slurm_job},
            {"settings", about.settings},
            {"seconds", rounded(run_.seconds)},
            {"outcome", run_.outcome(live)},
            {"status", run_.status ? Json(*run_.status) : Json()},
            {"live", live && !run_.status},
            {"slots", run_.slots_at(-1)},
            {"busy", utilisation(run_)},
            {"jobs", run_.jobs.size()},
            {"stages", run_.stages.size()},
            {"groups", groups_.size()},
            {"queries", run_.queries.size()},
            {"caches", run_.caches.size()},
            {"tasks", run_.attempts()},
            {"failures", run_.failures.size()}};
  }

  [[nodiscard]] Json findings() const {
    Json all = Json::array();
    for (const Finding& finding : diagnosis_.findings) {
      all.push_back({{"kind", finding.kind},
                     {"evidence", finding.evidence},
                     {"remedy", finding.remedy},
                     {"stage", finding.stage ? Json(*finding.stage) : Json()}});
    }
    return all;
  }

  [[nodiscard]] Json groups() const {
    Json all = Json::array();
    for (std::size_t place = 0; place < std::min(groups_.size(), kMostRows); ++place) {
      const StageGroup& group = groups_[place];
      all.push_back({{"name", brief(group.name)},
                     {"seconds", rounded(group.seconds)},
                     {"stages", group.stages.size()},
                     {"longest", group.longest().about.stage},
                     {"tasks", group.tasks},
                     {"total", totals(group.total)}});
    }
    return all;
  }

  [[nodiscard]] Json jobs() const {
    std::set<JobId> with_stages;
    for (const StageId id : stages_) with_stages.insert(run_.stages.at(id).about.job);
    Json all = Json::array();
    for (const JobId id : heaviest(run_.jobs, importance, std::move(with_stages))) {
      const Job& job = run_.jobs.at(id);
      all.push_back({{"id", id},
                     {"name", brief(job.title())},
                     {"group", brief(job.about.labels.group)},
                     {"description", brief(job.about.labels.description)},
                     {"start", rounded(job.start)},
                     {"seconds", rounded(job.seconds())},
                     {"state", name_of(job.state)},
                     {"error", brief(job.error)}});
    }
    return all;
  }

  [[nodiscard]] Json stages() const {
    Json all = Json::array();
    for (const StageId id : stages_) {
      const Stage& stage = run_.stages.at(id);
      std::vector<StageId> parents = stage.about.parents;
      std::erase_if(parents, [&](StageId parent) { return parent >= id || !stages_.contains(parent); });
      all.push_back({{"id", id},
                     {"job", stage.about.job},
                     {"name", brief(stage.about.name)},
                     {"group", places_.at(stage.about.name)},
                     {"steps", stage.about.steps},
                     {"parents", parents},
                     {"gang", stage.about.gang},
                     {"start", rounded(stage.start)},
                     {"seconds", rounded(stage.seconds())},
                     {"state", name_of(stage.state)},
                     {"tasks", stage.about.tasks},
                     {"done", stage.done},
                     {"attempts", stage.tasks.size()},
                     {"exchangeSeconds", rounded(stage.exchange_seconds)},
                     {"exchanged", stage.exchanged_bytes},
                     {"total", totals(stage.total)},
                     {"spread", spreads(stage)}});
    }
    return all;
  }

  /// A bar is six numbers: ticks since the last one's start, its length, its stage less the last one's, its group, its
  /// partition or the negated count of merged tasks, and its mark.
  [[nodiscard]] Json timeline() const {
    enum Mark : std::uint8_t { plain, retry, failed, abandoned };
    const double tick = std::max(run_.seconds / kTicks, 1e-6);
    const auto ticks = [tick](double seconds) { return std::llround(seconds / tick); };
    Json lanes = Json::array();
    for (const Lane& lane : timeline_of(run_, kMostChartBars)) {
      std::vector<long long> numbers;
      long long start = 0;
      long long stage = 0;
      for (const Bar& bar : lane.bars) {
        const Task& task = *bar.first;
        const Mark mark = task.succeeded()                         ? (task.attempt > 0 ? retry : plain)
                          : task.outcome == TaskOutcome::cancelled ? abandoned
                                                                   : failed;
        const auto id = static_cast<long long>(bar.stage->about.stage);
        numbers.insert(numbers.end(),
                       {ticks(bar.start) - std::exchange(start, ticks(bar.start)), ticks(bar.end - bar.start),
                        id - std::exchange(stage, id), static_cast<long long>(places_.at(bar.stage->about.name)),
                        bar.tasks > 1 ? -static_cast<long long>(bar.tasks) : task.partition, mark});
      }
      lanes.push_back(std::move(numbers));
    }

    Json gaps = Json::array();
    Json exchanges = Json::array();
    const auto add_band = [&](Json& bands, double start, double seconds) {
      if (seconds > kShortestBand * run_.seconds) bands.push_back({ticks(start), ticks(seconds)});
    };
    for (const Period& gap : driver_only(run_)) add_band(gaps, gap.start, gap.seconds());
    for (const auto& [id, stage] : run_.stages) add_band(exchanges, stage.start, stage.exchange_seconds);
    return {
        {"tick", tick}, {"lanes", std::move(lanes)}, {"gaps", std::move(gaps)}, {"exchanges", std::move(exchanges)}};
  }

  [[nodiscard]] Json curves() const {
    Json all = Json::array();
    for (auto at = run_.stages.rbegin(); at != run_.stages.rend() && all.size() < kMostCurves; ++at) {
      const std::vector<CurvePoint>& curve = at->second.curve;
      if (curve.empty()) continue;
      Json points = Json::array();
      const std::size_t count = std::min(curve.size(), kMostCurvePoints);
      for (std::size_t i = 0; i < count; ++i) {
        const CurvePoint& point = curve[i * (curve.size() - 1) / std::max<std::size_t>(count - 1, 1)];
        points.push_back({point.round, point.loss});
      }
      all.insert(all.begin(),
                 Json{{"stage", at->first}, {"name", brief(at->second.about.name)}, {"points", std::move(points)}});
    }
    return all;
  }

  /// The slowest first.
  [[nodiscard]] Json queries() const {
    std::vector<const event::QueryEnded*> slowest;
    slowest.reserve(run_.queries.size());
    for (const event::QueryEnded& query : run_.queries) slowest.push_back(&query);
    std::ranges::stable_sort(slowest, std::greater(), &event::QueryEnded::seconds);
    Json all = Json::array();
    for (const event::QueryEnded* query : std::span(slowest).first(std::min(slowest.size(), kMostQueries))) {
      Json plan = Json::array();
      for (const PlanOperator& line : std::span(query->plan).first(std::min(query->plan.size(), kMostRows)))
        plan.push_back({{"depth", line.depth},
                        {"text", brief(line.text)},
                        {"rows", line.rows},
                        {"seconds", rounded(line.seconds)}});
      all.push_back({{"title", brief(query->title)}, {"seconds", rounded(query->seconds)}, {"plan", std::move(plan)}});
    }
    return all;
  }

  /// With the latest batches of each, newest first.
  [[nodiscard]] Json streams() const {
    Json all = Json::array();
    for (const auto& [name, batches] : run_.streams | std::views::take(kMostQueries)) {
      Json latest = Json::array();
      for (const event::BatchEnded& batch : batches | std::views::reverse | std::views::take(kMostRows))
        latest.push_back({{"id", batch.batch},
                          {"seconds", rounded(batch.seconds)},
                          {"rows", batch.input_rows},
                          {"late", batch.late_rows},
                          {"stateRows", batch.state_rows},
                          {"stateBytes", batch.state_bytes},
                          {"watermark", brief(batch.watermark)}});
      all.push_back({{"name", brief(name)}, {"batches", batches.size()}, {"latest", std::move(latest)}});
    }
    return all;
  }

  [[nodiscard]] Json caches() const {
    Json all = Json::array();
    for (const DatasetId id :
         heaviest(run_.caches, [](const auto& cache) { return static_cast<double>(cache.bytes); })) {
      const event::CacheChanged& cache = run_.caches.at(id);
      all.push_back({{"name", brief(cache.name)},
                     {"level", cache.level},
                     {"partitions", cache.partitions},
                     {"held", cache.held},
                     {"bytes", cache.bytes},
                     {"freed", cache.freed}});
    }
    return all;
  }

  [[nodiscard]] Json ranks() const {
    Json all = Json::array();
    for (const RankTotal& total : rank_totals(run_)) {
      const std::size_t rank = all.size();
      const auto lost = run_.lost.find(static_cast<int>(rank));
      all.push_back({{"host", run_.about.hosts[rank]},
                     {"slots", run_.about.slots[rank]},
                     {"memory", run_.about.memory[rank]},
                     {"lost", lost == run_.lost.end() ? Json() : Json(lost->second)},
                     {"tasks", total.tasks},
                     {"failures", total.failures},
                     {"coreSeconds", rounded(total.core_seconds)},
                     {"total", totals(total.total)}});
    }
    return all;
  }

  [[nodiscard]] Json failures() const {
    Json all = Json::array();
    for (std::size_t i = 0; i < std::min(run_.failures.size(), kMostFailures); ++i) {
      const Failure& failure = run_.failures[i];
      all.push_back({{"stage", failure.stage},
                     {"partition", failure.partition},
                     {"rank", failure.rank},
                     {"error", brief(failure.error)}});
    }
    return all;
  }

  const Run& run_;
  const std::vector<StageGroup> groups_;
  const Diagnosis diagnosis_;
  std::map<std::string_view, std::size_t> places_;  // of groups
  std::set<StageId> stages_;                        // that are shown in full
};

}  // namespace

std::string page_data(const Run& run, bool live) {
  return PageData(run).all(live).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string page_of(const Run& run, bool live) {
  // With no "<" in it, nothing can end the element that holds the data.
  const std::string data = boost::replace_all_copy(page_data(run, live), "<", "\\u003c");
  return std::string(kPage).replace(kPage.find(kDataMark), kDataMark.size(), data);
}

}  // namespace sluice::monitor
