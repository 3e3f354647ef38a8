#include "sluice/streaming/incremental.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "sluice/sql/functions/time_windows.hpp"
#include "sluice/sql/optimizer/rules.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/plan/prepare.hpp"
#include "sluice/streaming/plan/step.hpp"

namespace sluice::streaming {
namespace {

/// Of the operators' tables and marks. Raise it with any change to them.
constexpr int kStateFormat = 1;

// The query's own marks.
const std::string kBatches = "batches";
const std::string kNextWatermark = "next-watermark";
const std::string kLastWatermark = "last-watermark";

StreamTablePtr stream_of(const sql::Plan& plan) {
  const auto* scan = plan.as<node::Scan>();
  return scan != nullptr ? std::dynamic_pointer_cast<const StreamTable>(scan->table) : nullptr;
}

class StepMaker {
 public:
  StepMaker(std::span<const StreamTablePtr> sources, OutputMode mode) : sources_(sources), mode_(mode) {}

  /// Null if the plan reads no stream.
  StepPtr make(const PlanPtr& plan) {
    StepSite site{plan, {}, mode_};
    if (const StreamTablePtr stream = stream_of(*plan))
      return source_step(std::move(site),
                         static_cast<std::size_t>(std::ranges::find(sources_, stream) - sources_.begin()));
    const auto* limit = plan->as<node::Limit>();
    if (limit != nullptr && !limit->count && limit->offset == 0) return make(plan->inputs[0]);

    std::size_t streams = 0;
    bool is_revised = false;
    for (const PlanPtr& input : plan->inputs) {
      if (const StepPtr& step = site.inputs.emplace_back(make(input))) {
        ++streams;
        is_revised |= step->revises();
      }
    }
    if (streams == 0) return nullptr;
    if (plan->as<node::Watermark>() != nullptr) {
      site.name = fmt::format("watermark{}", watermarks_++);
      return watermark_step(std::move(site));
    }
    const auto* aggregate = plan->as<node::Aggregate>();
    const bool counts = limit != nullptr && !limit->per_partition && !(is_revised && mode_ == OutputMode::complete);
    if (aggregate == nullptr && !counts && (plan->as<node::Join>() == nullptr || streams == 1))
      return stateless_step(std::move(site));

    site.name = fmt::format("state{}", states_++);
    if (counts) return limit_step(std::move(site));
    if (aggregate == nullptr) return join_step(std::move(site));
    if (is_revised)
      refuse_in_stream("an aggregation or deduplication after an aggregation in update or complete mode",
                       "it would take each new version of a row for another row; use append mode");
    if (aggregate->purpose != node::Aggregate::Purpose::grouping) return deduplication_step(std::move(site));
    const std::optional<std::size_t> session = plans::session_key(*plan);
    return session ? sessions_step(std::move(site), *session) : aggregation_step(std::move(site));
  }

 private:
  std::span<const StreamTablePtr> sources_;
  OutputMode mode_;
  unsigned watermarks_ = 0;
  unsigned states_ = 0;
};

/// The length, slide and offset of each.
std::set<std::string> windows_in(const PlanPtr& plan) {
  std::set<std::string> windows;
  const auto note = [&windows](const ExprPtr& expr) {
    if (!expr->is_call("window_start") && !expr->is_call("window_starts")) return;
    const auto [length, slide, offset] = sql::spacing_of(*expr);
    windows.insert(fmt::format("{} {} {}", length, slide, offset));
  };
  plans::for_each_plan(plan, [&note](const PlanPtr& part) {
    sql::for_each_expr(part->node, [&note](const ExprPtr& expr) { sql::for_each_node(expr, note); });
  });
  return windows;
}

std::int64_t mark_in(const Marks& marks, const std::string& name) { return marks.contains(name) ? marks.at(name) : 0; }

}  // namespace

struct IncrementalPlan::State {
  Context& context;
  PlanPtr analyzed;
  std::vector<StreamTablePtr> sources = {};
  StepPtr root = {};
  /// The names of their marks.
  std::vector<std::string> watermarks = {};
};

IncrementalPlan::IncrementalPlan(Context& context, PlanPtr analyzed, OutputMode mode)
    : state_(std::make_unique<State>(context, std::move(analyzed))) {
  State& state = *state_;
  plans::for_each_plan(state.analyzed, [&state](const PlanPtr& part) {
    if (const StreamTablePtr stream = stream_of(*part); stream && !std::ranges::contains(state.sources, stream))
      state.sources.push_back(stream);
  });
  state.root = StepMaker(state.sources, mode).make(prepare(state.analyzed));
  if (!state.root)
    sql::fail("WRITE_STREAM_NOT_ALLOWED", "the query's rows do not depend on a stream; write it as a table");
  if (mode == OutputMode::complete && !state.root->revises())
    sql::fail("STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION",
              "complete mode needs an aggregation, as it would otherwise keep every row; use append mode");
  for_each_step(*state.root, [&state](const Step& step) {
    if (step.plan()->as<node::Watermark>() != nullptr) state.watermarks.push_back(step.name());
  });
}

IncrementalPlan::~IncrementalPlan() = default;

std::span<const StreamTablePtr> IncrementalPlan::sources() const { return state_->sources; }

std::string IncrementalPlan::signature() const {
  std::string text = fmt::format("format {}", kStateFormat);
  for_each_step(*state_->root, [&text](const Step& step) {
    if (const std::string own = step.signature(); !own.empty())
      text += fmt::format("; {}: {}, windows [{}]", step.name(), own, fmt::join(windows_in(step.plan()), ", "));
  });
  return text;
}

bool IncrementalPlan::has_work_without_rows(const Marks& marks) const {
  bool found = false;
  for_each_step(*state_->root, [&](const Step& step) {
    found |= step.evicts() &&
             step.watermark(mark_in(marks, kNextWatermark)) > step.watermark(mark_in(marks, kLastWatermark));
  });
  return found;
}

BatchOutcome IncrementalPlan::run(std::span<const sql::TablePtr> inputs, StateStore& state, Marks& marks,
                                  const sql::QueryOptions& options, FunctionRef<void(const PlanPtr&)> write) const {
  if (inputs.size() != state_->sources.size()) throw InternalError("a batch must have an input for each source");
  Marks next = marks;  // a batch that fails leaves them as they were
  MicroBatch batch{state_->context,
                   inputs,
                   state,
                   next,
                   options,
                   mark_in(marks, kBatches),
                   mark_in(marks, kNextWatermark),
                   mark_in(marks, kLastWatermark)};
  batch.outcome.input_rows.resize(inputs.size());

  const Attributes& columns = state_->analyzed->output;
  const PlanPtr rows = state_->root->run(batch);
  write(rows ? sql::make_plan(node::Project{plans::passed_on(columns)}, {batch.finished(rows)})
             : plans::no_rows(columns));
  for (const std::function<void()>& work : batch.once_written) work();

  next[kBatches] = batch.number + 1;
  if (!state_->watermarks.empty()) {
    std::int64_t slowest = kNever;
    for (const std::string& name : state_->watermarks) slowest = std::min(slowest, batch.mark(name));
    next[kNextWatermark] = std::max(slowest, batch.watermark);
    next[kLastWatermark] = batch.watermark;
    batch.outcome.watermark = batch.watermark;
  }
  marks = std::move(next);
  std::ranges::reverse(batch.outcome.operators);
  return std::move(batch.outcome);
}

}  // namespace sluice::streaming
