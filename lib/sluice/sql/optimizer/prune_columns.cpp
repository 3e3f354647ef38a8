// Drops the columns that nothing reads, from the scans up.
#include <algorithm>

#include "sluice/sql/optimizer/rules.hpp"

namespace sluice::sql::optimizer {
namespace {

/// For each position of an output, whether it stays.
using Kept = std::vector<bool>;

template <class T>
std::vector<T> only(const std::vector<T>& items, const Kept& kept) {
  std::vector<T> result;
  for (std::size_t i = 0; i < items.size(); ++i)
    if (kept[i]) result.push_back(items[i]);
  return result;
}

Kept positions_of(const ColumnSet& needed, const Attributes& output) {
  Kept kept(output.size());
  for (std::size_t i = 0; i < output.size(); ++i) kept[i] = needed.contains(output[i].id);
  return kept;
}

class Pruner {
 public:
  PlanPtr run(const PlanPtr& plan) {
    // A Reuse keeps what any of its users needs, and that is known only once all have been seen.
    for (;;) {
      outdated_ = false;
      served_.clear();
      PlanPtr result = exactly(plan, plan->output);
      if (!outdated_) return result;
    }
  }

 private:
  PlanPtr exactly(const PlanPtr& plan, const Attributes& output) {
    return selected(prune(plan, ids_of(output)), output);
  }

  /// For the input of a node that copies or keeps its rows.
  PlanPtr narrowly(const PlanPtr& plan, const ColumnSet& needed) {
    const PlanPtr pruned = prune(plan, needed);
    ColumnSet seen;
    Attributes output;
    for (const Attribute& column : pruned->output)
      if (needed.contains(column.id) && seen.insert(column.id).second) output.push_back(column);
    return selected(pruned, output);
  }

  /// Its output has those of `needed` that it had, and may have others.
  PlanPtr prune(const PlanPtr& plan, const ColumnSet& needed) {
    if (plan->as<node::Recursion>() != nullptr || plan->as<node::LastLevel>() != nullptr ||
        plan->as<node::Custom>() != nullptr)
      return map_inputs(plan, [this](const PlanPtr& input) { return exactly(input, input->output); });
    if (plan->as<node::Union>() != nullptr || plan->as<node::Reuse>() != nullptr)
      return prune_by_position(*plan, needed);
    if (const auto* join = plan->as<node::Join>();
        join != nullptr && join->type == JoinType::exists && !needed.contains(join->exists.id))
      return prune(plan->inputs[0], needed);

    const bool all =
        std::ranges::all_of(plan->output, [&](const Attribute& column) { return needed.contains(column.id); });
    const PlanPtr slim = all ? plan : without_unread(plan, needed);
    if (const auto* window = slim->as<node::Window>(); window != nullptr && window->calls.empty())
      return prune(slim->inputs[0], needed);
    const bool makes_all = slim->as<node::Project>() != nullptr || slim->as<node::Aggregate>() != nullptr ||
                           slim->as<node::Expand>() != nullptr;
    ColumnSet read = makes_all ? ColumnSet(slim->output.size()) : needed;
    for_each_expr(slim->node, [&read](const ExprPtr& expr) { add_columns(expr, read); });
    const bool streams = makes_all || slim->as<node::Filter>() != nullptr;
    return map_inputs(slim, [&](const PlanPtr& input) { return streams ? prune(input, read) : narrowly(input, read); });
  }

  /// The node without the columns of its own making that are not needed.
  static PlanPtr without_unread(const PlanPtr& plan, const ColumnSet& needed) {
    const Kept kept = positions_of(needed, plan->output);
    const auto unread = [&](const auto& maker) { return !needed.contains(maker.attribute.id); };
    const auto rows_of = [&](std::vector<Exprs> rows) {
      for (Exprs& row : rows) row = only(row, kept);
      return rows;
    };
    if (const auto* scan = plan->as<node::Scan>())
      return make_plan(node::Scan{scan->table, only(scan->fields, kept), only(scan->output, kept)});
    if (const auto* values = plan->as<node::Values>())
      return make_plan(node::Values{only(values->output, kept), rows_of(values->rows)});
    if (const auto* project = plan->as<node::Project>())
      return make_plan(node::Project{only(project->columns, kept)}, plan->inputs);
    if (const auto* expand = plan->as<node::Expand>())
      return make_plan(node::Expand{only(expand->output, kept), rows_of(expand->projections)}, plan->inputs);
    Node node = plan->node;
    if (auto* window = std::get_if<node::Window>(&node)) std::erase_if(window->calls, unread);
    if (auto* aggregate = std::get_if<node::Aggregate>(&node)) {
      std::erase_if(aggregate->aggregations, unread);
      if (aggregate->keys.empty() && aggregate->aggregations.empty()) return one_row();
    }
    return make_plan(std::move(node), plan->inputs);
  }

  PlanPtr prune_by_position(const Plan& plan, const ColumnSet& needed) {
    Kept kept = positions_of(needed, plan.output);
    const auto* reuse = plan.as<node::Reuse>();
    if (reuse != nullptr) {
      Kept& by_any = reused_[reuse->id];
      by_any.resize(kept.size());
      for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = kept[i] || by_any[i];
      outdated_ |= !served_.insert(reuse->id).second && kept != by_any;
      by_any = kept;
    }
    std::vector<PlanPtr> inputs = plan.inputs;
    for (PlanPtr& input : inputs) input = exactly(input, only(input->output, kept));
    const Attributes output = only(plan.output, kept);
    return make_plan(reuse != nullptr ? Node(node::Reuse{reuse->id, output}) : node::Union{output}, std::move(inputs));
  }

  boost::unordered_flat_map<std::uint64_t, Kept> reused_;
  boost::unordered_flat_set<std::uint64_t> served_;
  bool outdated_ = false;
};

}  // namespace

PlanPtr prune_columns(const PlanPtr& plan) { return Pruner().run(plan); }

}  // namespace sluice::sql::optimizer
