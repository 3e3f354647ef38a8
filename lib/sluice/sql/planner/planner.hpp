// Turns an optimized plan into stages, from its leaves up. Each shuffle runs before what reads it is planned, so joins
// and partitions are chosen by true sizes.
#pragma once
#include <map>

#include "sluice/sql/optimizer/estimator.hpp"
#include "sluice/sql/planner/stages.hpp"

namespace sluice::sql {

/// Only the rows whose `column` is among the `key`s of `source` will find a match in a join further up.
struct KeyFilter {
  ColumnId column;
  std::shared_ptr<const Shuffled> source;
  ColumnId key;
};

/// What a node's reader wants of it.
struct Demand {
  ColumnIds columns;  ///< it may give more
  std::vector<KeyFilter> filters = {};

  [[nodiscard]] Attributes among(const Attributes& all) const;
  /// Takes out the filters for which `behind` gives a column, and returns them as filters of that.
  [[nodiscard]] std::vector<KeyFilter> pass_down(FunctionRef<std::optional<ColumnId>(ColumnId)> behind);
};

class Planner {
 public:
  explicit Planner(Stages& stages) : stages_(stages) {}

  /// With exactly the plan's columns.
  [[nodiscard]] Flow whole(const PlanPtr& plan, std::vector<KeyFilter> filters = {});

 private:
  /// A plan's overload takes out of `demand` the filters that it has seen to.
  [[nodiscard]] Flow lower(const PlanPtr& plan, Demand demand);
  /// The node's first input, with the columns that its expressions and its reader want.
  [[nodiscard]] Flow input_of(const Plan& plan, const Demand& demand, std::vector<KeyFilter> filters = {});
  void filter(Flow& flow, Exprs terms, Demand& demand);
  [[nodiscard]] SizeGuess guess(const PlanPtr& plan, std::span<const KeyFilter> filters = {});

  // planner.cpp
  Flow scan(const node::Scan& scan, Exprs terms, Demand& demand);
  Flow lower(const node::Scan& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Values& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Project& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Filter& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Expand& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Generate& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Sample& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Union& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Reuse& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Recursion& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::LastLevel& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Custom& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Watermark& node, const PlanPtr& plan, Demand& demand);

  // grouping.cpp
  Flow lower(const node::Aggregate& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Window& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Repartition& node, const PlanPtr& plan, Demand& demand);
  [[nodiscard]] Flow cluster(Flow flow, const ColumnIds& keys, SizeGuess size);

  // ordering.cpp
  Flow lower(const node::Sort& node, const PlanPtr& plan, Demand& demand);
  Flow lower(const node::Limit& node, const PlanPtr& plan, Demand& demand);
  [[nodiscard]] Shuffled by_range(const Shuffled& kept, const SortColumns& keys, std::uint32_t partitions);
  [[nodiscard]] Flow limit(Flow flow, op::Limit limit, SizeGuess size);

  // joins.cpp
  class JoinPlanner;
  Flow lower(const node::Join& node, const PlanPtr& plan, Demand& demand);

  Stages& stages_;
  Estimator estimator_;
  std::map<std::uint64_t, Shuffled> reused_;
  std::map<std::uint64_t, Shuffled> last_levels_;
};

}  // namespace sluice::sql
