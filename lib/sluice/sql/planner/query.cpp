#include "sluice/sql/planner/query.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/monitor/wording.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/optimizer/optimizer.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/planner/collect.hpp"
#include "sluice/sql/planner/planner.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Parents first.
void for_each_shown(const Shown& node, unsigned depth, FunctionRef<void(const Shown&, unsigned depth)> visit) {
  visit(node, depth);
  for (const ShownPtr& input : node.inputs) for_each_shown(*input, depth + 1, visit);
}

std::string with_stage(const Shown& node, std::string_view text) {
  return node.stage == 0 ? std::string(text) : fmt::format("*({}) {}", node.stage, text);
}

void add_costs(const PlanPtr& plan, unsigned depth, Estimator& estimator, std::vector<TreeLine>& lines) {
  lines.push_back({depth, fmt::format("{}, Statistics(sizeInBytes={}, rowCount={:.0f})", describe_node(*plan),
                                      format_size(static_cast<std::uint64_t>(std::min(estimator.bytes(plan), 1e19))),
                                      estimator.rows(plan))});
  for (const PlanPtr& input : plan->inputs) add_costs(input, depth + 1, estimator, lines);
}

/// A string of just a time of day is read as that time today. All else that tells the time is a literal by now.
bool may_read_clock(const Plan& plan) {
  const auto mentions = [](const ExprPtr& expr, std::string_view type) { return expr->type.name().contains(type); };
  bool found = std::ranges::any_of(plan.inputs, [](const PlanPtr& input) { return may_read_clock(*input); });
  for_each_expr(plan.node, [&](const ExprPtr& whole) {
    for_each_node(whole, [&](const ExprPtr& expr) {
      found |= !expr->args.empty() && mentions(expr, "timestamp") && mentions(expr->args.front(), "string");
    });
  });
  return found;
}

/// The operators that run fused in each stage.
std::string describe_pipelines(const Shown& root) {
  std::map<unsigned, std::vector<std::string>> stages;
  for_each_shown(root, 0, [&stages](const Shown& node, unsigned /*depth*/) {
    if (node.stage != 0) stages[node.stage].push_back(node.text);
  });
  std::string text = fmt::format("Found {} fused pipelines.\n", stages.size());
  for (const auto& [stage, operators] : stages)
    text += fmt::format("== Pipeline {} ==\n{}\n", stage, fmt::join(std::views::reverse(operators), "\n"));
  return text;
}

}  // namespace

struct Query::State {
  Context& context;
  PlanPtr analyzed;
  PlanPtr optimized;
  QueryOptions options;
  std::string title;
  ShownPtr initial = {};
  ShownPtr final = {};
  std::unique_ptr<Gauges> gauges = {};  // of the last run

  const Shown& initial_plan() {
    if (!initial) {
      const Gauges unused(context);
      Stages stages(context, options, unused, false);
      initial = Planner(stages).whole(optimized).shown;
    }
    return *initial;
  }

  [[nodiscard]] Gauges::Reading reading_of(const Shown& node) const {
    return node.gauge ? gauges->read(*node.gauge) : Gauges::Reading();
  }

  std::string physical_plan(ExplainMode mode) {
    std::vector<TreeLine> lines{{0, fmt::format("AdaptiveSparkPlan isFinalPlan={}", final != nullptr)}};
    std::string details;
    std::size_t numbered = 0;
    const auto add = [&](const Shown& node, unsigned depth) {
      std::string text = node.text;
      if (mode == ExplainMode::formatted) {
        details += fmt::format("\n({}) {}\n", ++numbered, text);
        text = fmt::format("{} ({})", text.substr(0, text.find_first_of(" (")), numbered);
      } else if (mode == ExplainMode::analyze && node.gauge) {
        text += fmt::format(" (rows={}, time={})", reading_of(node).rows,
                            monitor::format_seconds(reading_of(node).seconds));
      }
      lines.push_back({depth, with_stage(node, text)});
    };
    if (final) {
      lines.push_back({1, "== Final Plan =="});
      for_each_shown(*final, 2, add);
    }
    if (mode != ExplainMode::analyze) {
      if (final) lines.push_back({1, "== Initial Plan =="});
      for_each_shown(initial_plan(), final ? 2 : 1, add);
    }
    return "== Physical Plan ==\n" + draw_tree(lines) + details;
  }
};

Query::Query(Context& context, PlanPtr analyzed, QueryOptions options, std::string title) {
  PlanPtr optimized = optimize(analyzed, options.environment, options.optimize);
  // The stages are then the same from run to run, so a resumed job finds the tasks that it saved.
  if (!may_read_clock(*optimized)) options.environment.now = 0;
  state_ =
      std::make_unique<State>(context, std::move(analyzed), std::move(optimized), std::move(options), std::move(title));
}

Query::~Query() = default;

void Query::run(FunctionRef<void(const DatasetPtr&)> action) {
  State& state = *state_;
  const Clock::time_point start = Clock::now();
  state.final = nullptr;
  state.gauges = std::make_unique<Gauges>(state.context);
  try {
    Stages stages(state.context, state.options, *state.gauges, true);
    Flow flow = Planner(stages).whole(state.optimized);
    const ShownPtr shown = flow.shown;
    stages.check_cancelled();
    action(stages.close(std::move(flow)));
    state.final = shown;
  } catch (const JobError& error) {
    if (const std::optional<SqlError> cause = SqlError::parse(error.message()))
      fail(cause->error_class(), cause->message());
    throw;
  }
  event::QueryEnded ended{state.title, seconds_since(start)};
  for_each_shown(*state.final, 0, [&](const Shown& node, unsigned depth) {
    ended.plan.push_back(
        {depth, with_stage(node, node.text), state.reading_of(node).rows, state.reading_of(node).seconds});
  });
  state.context.driver()->announce(std::move(ended));
}

std::vector<Batch> Query::collect() {
  std::vector<Batch> batches;
  run([&batches](const DatasetPtr& rows) { batches = unpack_batches(rdd::run_action(collector(rows, "collect"))); });
  return batches;
}

DatasetPtr Query::dataset() {
  DatasetPtr last;
  run([&last](const DatasetPtr& rows) { last = rows; });
  return last;
}

std::string Query::explain(ExplainMode mode) {
  State& state = *state_;
  if (mode == ExplainMode::analyze)
    run([](const DatasetPtr& rows) { (void)rdd::run_action(collector(rows, "explain", 0)); });
  if (mode == ExplainMode::codegen) return describe_pipelines(state.final ? *state.final : state.initial_plan());
  std::string text;
  if (mode == ExplainMode::extended) {
    text = fmt::format("== Analyzed Logical Plan ==\n{}\n== Optimized Logical Plan ==\n{}\n", describe(*state.analyzed),
                       describe(*state.optimized));
  } else if (mode == ExplainMode::cost) {
    Estimator estimator;
    std::vector<TreeLine> lines;
    add_costs(state.optimized, 0, estimator, lines);
    text = "== Optimized Logical Plan ==\n" + draw_tree(lines) + "\n";
  }
  return text + state.physical_plan(mode);
}

}  // namespace sluice::sql
