#include "sluice/streaming/plan/probe.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "sluice/rdd/context.hpp"
#include "sluice/rdd/recipe.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/optimizer/rewriting.hpp"
#include "sluice/sql/plan/transform.hpp"

namespace sluice::streaming {
namespace {

struct ProbeAddress {
  std::uint64_t accumulator;
  std::uint64_t probe;
};

/// What a probe saw of one partition.
struct Sighting {
  std::uint64_t probe = 0;
  std::uint64_t partition = 0;
  std::uint64_t rows = 0;
  std::vector<Extent> extents = {};
};

// On the driver.

struct ProbeBoard {
  std::mutex mutex;
  std::map<std::uint64_t, std::map<std::uint64_t, Sighting>> probes;
  std::uint64_t last_probe = 0;
  /// All probes share one accumulator, since an accumulator lives as long as its context.
  std::weak_ptr<scheduler::Driver> driver;
  std::uint64_t accumulator = 0;
};

ProbeBoard& probe_board() {
  static auto* const board = new ProbeBoard;  // never destroyed: a query may be a global
  return *board;
}

class AllProbes final : public scheduler::Total {
 public:
  void merge(const SharedBytes& update) override {
    const std::scoped_lock lock(probe_board().mutex);
    for (Sighting& seen : serial::from_bytes<std::vector<Sighting>>(update)) {
      const auto probe = probe_board().probes.find(seen.probe);
      if (probe == probe_board().probes.end()) continue;
      // A limit may have stopped one reading of the partition early.
      if (Sighting& known = probe->second[seen.partition]; seen.rows > known.rows) known = std::move(seen);
    }
  }
};

// In tasks.

struct Sightings final : executor::Contribution {
  [[nodiscard]] SharedBytes encoded() const override { return serial::to_bytes(std::vector(all.begin(), all.end())); }

  std::deque<Sighting> all;
};

/// It lasts as long as the task.
Sighting& new_sighting(executor::Task& task, ProbeAddress address, std::uint64_t partition) {
  const auto lock = task.lock_contributions();
  std::unique_ptr<executor::Contribution>& contribution = task.contribution(address.accumulator);
  if (!contribution) contribution = std::make_unique<Sightings>();
  return static_cast<Sightings&>(*contribution).all.emplace_back(address.probe, partition);
}

Extent extent_of(const sql::VectorPtr& vector) {
  const sql::VectorPtr flat = sql::flatten(vector);
  const auto* const values = flat->values<std::int64_t>();
  Extent extent;
  for (std::size_t row = 0; row < flat->size; ++row) {
    if (flat->nulls != nullptr && flat->nulls[row] != 0) continue;
    ++extent.count;
    extent.least = std::min(extent.least, values[row]);
    extent.greatest = std::max(extent.greatest, values[row]);
  }
  return extent;
}

/// Takes the last columns off each batch, and finds their extents.
struct WatchBatches {
  using Row = sql::Batch;

  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    Sighting& seen = new_sighting(call.task(), address, call.partition());
    seen.extents.resize(values);
    rdd::read<Row>(call, [&](std::span<const Row> batches) {
      for (sql::Batch batch : batches) {
        const std::size_t kept = batch.columns.size() - values;
        seen.rows += batch.rows;
        for (std::size_t i = 0; i < values; ++i) seen.extents[i].add(extent_of(batch.columns[kept + i]));
        batch.columns.resize(kept);
        sink.one(batch);
      }
    });
  }

  ProbeAddress address;
  std::uint64_t values;
};

rdd::DatasetPtr watched_batches(const rdd::DatasetPtr& batches, ProbeAddress address, std::uint64_t values) {
  return rdd::derive(batches, "probe", rdd::recipe<WatchBatches>(address, values), {.internal = true});
}

class Watching final : public sql::Transform {
 public:
  Watching(ProbeAddress address, std::size_t values) : address_(address), values_(values) {}

  [[nodiscard]] std::string name() const override { return "Probe"; }
  [[nodiscard]] Rows apply(std::vector<Rows> inputs, const sql::Environment& /*environment*/) const override {
    return watched_batches(inputs[0], address_, values_);
  }

 private:
  ProbeAddress address_;
  std::size_t values_;
};

class CountingReader final : public sql::Reader {
 public:
  struct Scan {
    ProbeAddress address;
    serial::FunctionId open;
    SharedBytes arguments;
  };

  struct Split {
    std::uint64_t index;
    SharedBytes bytes;
  };

  explicit CountingReader(const sql::ReaderContext& outer)
      : scan_(serial::from_bytes<Scan>(outer.arguments)),
        split_(serial::from_bytes<Split>(outer.split)),
        seen_(new_sighting(outer.task, scan_.address, split_.index)),
        context_{scan_.arguments, split_.bytes, outer.environment, outer.may_match, outer.task},
        reader_(serial::function_with_id<sql::OpenReader>(scan_.open)(context_)) {}

  [[nodiscard]] std::size_t next() override {
    const std::size_t rows = reader_->next();
    seen_.rows += rows;
    return rows;
  }
  [[nodiscard]] sql::VectorPtr column(std::size_t position, sql::Selection rows) override {
    return reader_->column(position, rows);
  }

 private:
  Scan scan_;
  Split split_;
  Sighting& seen_;
  sql::ReaderContext context_;
  std::unique_ptr<sql::Reader> reader_;
};

std::unique_ptr<sql::Reader> open_counting(const sql::ReaderContext& context) {
  return std::make_unique<CountingReader>(context);
}

class CountingTable final : public sql::Table {
 public:
  CountingTable(sql::TablePtr table, ProbeAddress address) : table_(std::move(table)), address_(address) {}

  [[nodiscard]] std::string name() const override { return table_->name(); }
  [[nodiscard]] const sql::Schema& schema() const override { return table_->schema(); }
  [[nodiscard]] const sql::TableStatistics& statistics() const override { return table_->statistics(); }

  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const override {
    sql::ScanPlan plan = table_->plan_scan(request);
    if (plan.dataset) {
      plan.dataset = watched_batches(plan.dataset, address_, 0);
      return plan;
    }
    plan.arguments = serial::to_bytes(CountingReader::Scan{address_, plan.open, plan.arguments});
    plan.open = serial::function_id<&open_counting>();
    for (std::size_t index = 0; index < plan.splits.size(); ++index)
      plan.splits[index] = serial::to_bytes(CountingReader::Split{index, plan.splits[index]});
    return plan;
  }

 private:
  sql::TablePtr table_;
  ProbeAddress address_;
};

std::uint64_t probes_accumulator(const Context& context) {
  static std::mutex mutex;  // not the board's, which is taken under the accumulators' own
  const std::scoped_lock lock(mutex);
  ProbeBoard& board = probe_board();
  if (board.driver.lock() != context.driver()) {
    board.driver = context.driver();
    board.accumulator = scheduler::accumulators().add(std::make_unique<AllProbes>());
  }
  return board.accumulator;
}

}  // namespace

void Extent::add(const Extent& other) {
  count += other.count;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
}

Probe::Probe(const Context& context) : accumulator_(probes_accumulator(context)) {
  const std::scoped_lock lock(probe_board().mutex);
  id_ = ++probe_board().last_probe;
  probe_board().probes[id_] = {};
}

Probe::~Probe() {
  const std::scoped_lock lock(probe_board().mutex);
  probe_board().probes.erase(id_);
}

sql::PlanPtr Probe::watch(const sql::PlanPtr& plan, const sql::Exprs& values) const {
  std::vector<sql::NamedExpr> columns;
  columns.reserve(values.size());
  for (const sql::ExprPtr& value : values) columns.push_back(sql::named("probed", value));
  const auto watching = std::make_shared<Watching>(ProbeAddress{accumulator_, id_}, values.size());
  return sql::make_plan(sql::node::Custom{watching, plan->output}, {sql::optimizer::extended(plan, columns)});
}

sql::TablePtr Probe::watch(sql::TablePtr table) const {
  return std::make_shared<CountingTable>(std::move(table), ProbeAddress{accumulator_, id_});
}

std::uint64_t Probe::rows() const {
  const std::scoped_lock lock(probe_board().mutex);
  std::uint64_t rows = 0;
  for (const auto& [partition, seen] : probe_board().probes.at(id_)) rows += seen.rows;
  return rows;
}

Extent Probe::extent(std::size_t index) const {
  const std::scoped_lock lock(probe_board().mutex);
  Extent extent;
  for (const auto& [partition, seen] : probe_board().probes.at(id_))
    if (seen.rows > 0) extent.add(seen.extents[index]);
  return extent;
}

}  // namespace sluice::streaming
