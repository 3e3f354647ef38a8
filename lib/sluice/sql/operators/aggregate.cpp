// Hash aggregation. A partial one passes its states on when its table is full, and stops grouping if keys seldom
// repeat. A final one spills its states by hash, and merges each piece by itself.
#include <algorithm>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/gather.hpp"
#include "sluice/sql/functions/aggregator.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/operators/group_table.hpp"
#include "sluice/sql/operators/run.hpp"
#include "sluice/sql/operators/slices.hpp"

namespace sluice::sql {
namespace {

/// With that many groups, a partial aggregation looks at whether it pays.
constexpr std::size_t kTrialGroups = 12 * kBatchRows;

/// One aggregation's states, and how rows reach them.
class Accumulation {
 public:
  Accumulation(const Aggregation& aggregation, const Compiler& compiler, bool takes_rows) : call_(aggregation.call) {
    restart(compiler.environment());
    state_types_ = aggregator_->state_types();
    if (!takes_rows) return;
    if (aggregation.filter) filter_ = compiler.compile(aggregation.filter);
    for (const ExprPtr& arg : aggregation.call->args) arguments_.emplace_back(compiler, arg);
  }

  [[nodiscard]] Aggregator& aggregator() const { return *aggregator_; }
  [[nodiscard]] const std::vector<Type>& state_types() const { return state_types_; }

  /// Forgets all groups, and frees their memory.
  void restart(const Environment& environment) { aggregator_ = function_of(*call_).aggregator(*call_, environment); }

  void add(const Batch& batch, const std::uint32_t* groups) {
    Selection rows = all_rows(batch.rows);
    if (filter_) {
      passed_.resize(2 * batch.rows);
      rows = {passed_.data(), select_true(*filter_(batch), passed_.data())};
      if (rows.empty()) return;
      if (groups != nullptr) {
        gather(groups, sizeof(std::uint32_t), rows, passed_.data() + batch.rows);
        groups = passed_.data() + batch.rows;
      }
    }
    std::vector<VectorPtr> args;
    args.reserve(arguments_.size());
    for (const PartialEvaluator& argument : arguments_) args.push_back(without_dictionary(argument(batch, rows)));
    aggregator_->add(groups, args, rows.size());
  }

 private:
  ExprPtr call_;
  std::unique_ptr<Aggregator> aggregator_;
  std::vector<Type> state_types_;
  Evaluator filter_;
  std::vector<PartialEvaluator> arguments_;
  std::vector<std::uint32_t> passed_;
};

class Grouping {
 public:
  Grouping(const op::Aggregate& aggregate, const Run& run, BatchSink sink)
      : aggregate_(aggregate),
        run_(run),
        sink_(sink),
        state_types_(types_of(std::span(run.output()).first(aggregate.keys.size()))),
        table_(state_types_),
        memory_(run.task().workspace()) {
    const Compiler compiler = run.compiler(run.input_columns());
    for (const Aggregation& aggregation : aggregate.aggregations) {
      const Accumulation& added = accumulations_.emplace_back(aggregation, compiler, !aggregate.takes_states);
      state_types_.insert(state_types_.end(), added.state_types().begin(), added.state_types().end());
    }
    for (std::size_t key = 0; key < aggregate.keys.size(); ++key) leading_.push_back(key);
    key_positions_ = positions_in(run.input_columns(), aggregate.keys);
    if (leading_.empty()) resize(1);
  }

  /// Groups all of `source`, and passes the groups on.
  void consume(BatchSource source, bool is_states, unsigned depth) {
    constexpr unsigned kDeepest = 8;  // by then the states of a few keys are what is large
    std::optional<Spill> spill;
    const auto to_spill = [&spill](const Batch& states) { spill->add(states); };
    source([&](const Batch& batch) {
      if (gave_up_) return pass_through(batch);
      add(batch, is_states);
      std::size_t bytes = table_.bytes();
      for (const Accumulation& each : accumulations_) bytes += each.aggregator().bytes();
      memory_.cover(bytes);
      const bool is_full = bytes > run_.limit() || table_.size() > kNoRow / 4;
      if (aggregate_.gives_states) {
        gave_up_ = (is_full || table_.size() >= kTrialGroups) && table_.size() > rows_ / 4 * 3;
        if (is_full || gave_up_) release(true, sink_);
      } else if (is_full && table_.size() > 1 && depth < kDeepest) {
        if (!spill) spill.emplace(run_.task(), state_types_, leading_, depth + 1);
        release(true, to_spill);
      }
    });
    if (!spill) return release(aggregate_.gives_states, sink_);
    release(true, to_spill);
    std::vector<StoredRows> pieces = spill->finish();
    spill.reset();
    for (const StoredRows& piece : pieces)
      if (piece.totals().rows > 0) consume([&piece](BatchSink each) { piece.read(each); }, true, depth + 1);
  }

 private:
  void resize(std::size_t groups) {
    for (const Accumulation& each : accumulations_) each.aggregator().resize(groups);
  }

  void add(const Batch& batch, bool is_states) {
    rows_ += batch.rows;
    if (!leading_.empty()) {
      groups_.resize(std::max(groups_.size(), batch.rows));
      table_.insert(columns_at(batch, is_states ? leading_ : key_positions_), batch.rows, groups_.data());
      resize(table_.size());
    }
    const std::uint32_t* const groups = leading_.empty() ? nullptr : groups_.data();
    std::size_t next = leading_.size();
    for (Accumulation& each : accumulations_) {
      if (is_states) {
        std::vector<VectorPtr> states(each.state_types().size());
        for (VectorPtr& state : states) state = without_dictionary(batch.columns[next++]);
        each.aggregator().merge(groups, states, batch.rows);
      } else {
        each.add(batch, groups);
      }
    }
  }

  /// Makes each row a group.
  void pass_through(const Batch& batch) {
    Batch out{columns_at(batch, key_positions_), batch.rows};
    resize(0);
    resize(batch.rows);
    for (Accumulation& each : accumulations_) {
      each.add(batch, all_rows(batch.rows).data());
      each.aggregator().states(0, batch.rows, out.columns);
    }
    sink_(out);
  }

  void release(bool as_states, BatchSink sink) {
    const std::size_t groups = leading_.empty() ? 1 : table_.size();
    const Batch keys{table_.release_keys(), groups};
    for (std::size_t first = 0; first < groups; first += kBatchRows) {
      Batch out = slice(keys, first, std::min(kBatchRows, groups - first));
      for (const Accumulation& each : accumulations_) {
        if (as_states)
          each.aggregator().states(first, out.rows, out.columns);
        else
          out.columns.push_back(each.aggregator().results(first, out.rows));
      }
      sink(out);
    }
    for (Accumulation& each : accumulations_) each.restart(run_.environment());
    if (leading_.empty()) resize(1);
    rows_ = 0;
  }

  const op::Aggregate& aggregate_;
  const Run& run_;
  BatchSink sink_;
  std::vector<Type> state_types_;  // the keys' first
  GroupTable table_;
  std::vector<Accumulation> accumulations_;
  std::vector<std::size_t> key_positions_;
  std::vector<std::size_t> leading_;  // where the keys are in a batch of states
  std::vector<std::uint32_t> groups_;
  std::size_t rows_ = 0;  // that went into the table
  bool gave_up_ = false;
  storage::Reservation memory_;
};

}  // namespace

void execute(const op::Aggregate& aggregate, const Run& run, BatchSink sink) {
  const auto source = [&run](BatchSink each) {
    run.input([&](const Batch& batch) { in_slices(batch, run.limit(), each); });
  };
  Grouping(aggregate, run, sink).consume(source, aggregate.takes_states, 0);
}

}  // namespace sluice::sql
