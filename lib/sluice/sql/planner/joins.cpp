// Chooses how to join. The side that looks smaller runs first. If it does turn out small, its keys filter the other
// side from its scans on, and every rank gets a copy. Otherwise both sides are shuffled, and large partitions split.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/operators/pruning.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/planner/planner.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kLeft = 0;
constexpr std::size_t kRight = 1;

/// A rank builds a shared table on one core, which for a larger one would take longer than a shuffle.
constexpr double kMostBroadcast = 256 * kMiB;
constexpr double kIndexBytesPerRow = 24;
/// A skewed partition can be split among that many tasks.
constexpr std::uint32_t kSpread = 16;
constexpr std::uint64_t kSkewFactor = 4;

double weight_of(SizeGuess size) { return size.bytes + size.rows * kIndexBytesPerRow; }
SizeGuess size_of(const Shuffled& shuffled) {
  return {static_cast<double>(shuffled.totals.rows), static_cast<double>(shuffled.totals.bytes)};
}

/// Whether each task may be given all of that side, and only some of the other.
bool may_repeat(JoinType type, std::size_t side) {
  return type == JoinType::inner ||
         (side == kLeft ? type == JoinType::right : type != JoinType::right && type != JoinType::full);
}

/// Whether that side's rows without a match are of no interest.
bool may_thin(JoinType type, std::size_t side) { return may_repeat(type, side) || type == JoinType::semi; }

/// Says which of the two shuffles' own partitions each task reads. Returns whether it has split any.
bool list_tasks(const std::array<Shuffled, 2>& sides, JoinType type, bool adapts, scheduler::DatasetSpec& spec) {
  const std::uint32_t partitions = sides[kLeft].exchange.partitions;
  const auto bytes_in = [&](std::size_t side, std::uint32_t first, std::uint32_t count) {
    std::uint64_t bytes = 0;
    for (const storage::RowTotals& size : std::span(sides[side].sizes).subspan(first, count))
      bytes += size.bytes + size.rows;
    return bytes;
  };
  const auto whole = [&](std::size_t side, std::uint32_t partition) {
    return bytes_in(side, partition * sides[side].exchange.spread, sides[side].exchange.spread);
  };
  const auto add = [&](std::size_t side, std::uint32_t first, std::uint32_t count) {
    for (std::uint32_t each = first; each < first + count; ++each)
      spec.sources.push_back({static_cast<std::uint32_t>(side), each});
  };
  const auto add_whole = [&](std::size_t side, std::uint32_t partition) {
    add(side, partition * sides[side].exchange.spread, sides[side].exchange.spread);
  };
  std::uint64_t open_bytes = 0;
  const auto end_task = [&] {
    if (spec.sources.size() > spec.cuts.back()) spec.cuts.push_back(static_cast<PartitionId>(spec.sources.size()));
    open_bytes = 0;
  };

  std::vector<std::uint64_t> totals(partitions);
  for (std::uint32_t partition = 0; partition < partitions; ++partition)
    totals[partition] = whole(kLeft, partition) + whole(kRight, partition);
  std::ranges::nth_element(totals, totals.begin() + partitions / 2);
  const std::uint64_t usual = std::max(partitions == 1 ? 0 : totals[partitions / 2], kTaskBytes);

  bool has_split = false;
  spec.cuts = {0};
  for (std::uint32_t partition = 0; partition < partitions; ++partition) {
    const std::size_t large = whole(kLeft, partition) >= whole(kRight, partition) ? kLeft : kRight;
    const std::uint32_t spread = sides[large].exchange.spread;
    if (whole(large, partition) <= kSkewFactor * usual || spread == 1 || !may_repeat(type, 1 - large)) {
      add_whole(kLeft, partition);
      add_whole(kRight, partition);
      open_bytes += whole(kLeft, partition) + whole(kRight, partition);
      if (open_bytes >= kTaskBytes || !adapts) end_task();
      continue;
    }
    has_split = true;
    end_task();
    for (std::uint32_t piece = partition * spread; piece < (partition + 1) * spread; ++piece) {
      add(large, piece, 1);
      open_bytes += bytes_in(large, piece, 1);
      if (open_bytes < usual && piece + 1 < (partition + 1) * spread) continue;
      add_whole(1 - large, partition);
      end_task();
    }
  }
  end_task();
  spec.partitions = static_cast<PartitionId>(spec.cuts.size() - 1);
  return has_split;
}

}  // namespace

class Planner::JoinPlanner {
 public:
  JoinPlanner(Planner& planner, const node::Join& node, const Plan& plan, Demand& demand)
      : planner_(planner),
        stages_(planner.stages_),
        node_(node),
        plan_(plan),
        output_(demand.among(plan.output)),
        needed_{demand.columns} {
    rule_.type = node.type;
    rule_.exists = node.exists.id;
    find_keys();
    if (rule_.residual) add_columns_of(rule_.residual, needed_.columns);
    pass_filters_down(demand);
  }

  Flow plan() {
    const std::size_t first = choose_first();
    const std::size_t second = 1 - first;
    const SizeGuess expected = guess(first);
    Flow flow = lower(first);
    std::optional<Flow> other;
    if (is_bucketed(flow, first) && hint(first) != JoinHint::broadcast) {
      other = lower(second);
      if (is_bucketed(*other, second) && other->spec.partitions == flow.spec.partitions)
        return first == kLeft ? in_buckets(std::move(flow), std::move(*other))
                              : in_buckets(std::move(*other), std::move(flow));
    }

    std::array<Shuffled, 2> sides;
    Shuffled& small = sides[first];
    const auto partitions = [&] {
      return has_keys() ? stages_.partitions_for(expected.bytes + guess(second).bytes) : 1;
    };
    const bool looks_small = weight_of(expected) <= limit(first);
    small =
        looks_small ? stages_.keep(std::move(flow), expected) : by_keys(std::move(flow), first, partitions(), expected);
    const bool is_small = weight_of(size_of(small)) <= limit(first);
    if (is_small && small.exchange.partitions > 1) small = stages_.keep(stages_.read(small), size_of(small));
    if (!other) filter_by_keys_of(small, first, is_small);
    if (!other) other = lower(second);
    if (is_small && may_repeat(node_.type, first) && !wants_shuffle()) {
      other->table_bytes += weight_of(size_of(small));
      if (other->table_bytes <= memory() / 3) return broadcast(std::move(*other), small, first);
    }

    if (small.exchange.partitions == 1) {
      const std::uint32_t count = has_keys() ? stages_.partitions_for(size_of(small).bytes + guess(second).bytes) : 1;
      if (count > 1) small = by_keys(stages_.read(small, Stages::Tasks::regardless), first, count, size_of(small));
    }
    sides[second] = by_keys(std::move(*other), second, small.exchange.partitions, guess(second));
    return shuffled(sides);
  }

 private:
  [[nodiscard]] const PlanPtr& input(std::size_t side) const { return plan_.inputs[side]; }
  [[nodiscard]] JoinHint hint(std::size_t side) const { return side == kLeft ? node_.left_hint : node_.right_hint; }
  [[nodiscard]] bool is_hinted(JoinHint wanted) const { return hint(kLeft) == wanted || hint(kRight) == wanted; }
  [[nodiscard]] bool has_keys() const { return !keys_[kLeft].empty(); }
  [[nodiscard]] bool wants_shuffle() const {
    return has_keys() && !is_hinted(JoinHint::broadcast) &&
           (is_hinted(JoinHint::merge) || is_hinted(JoinHint::shuffle_hash));
  }
  [[nodiscard]] ColumnIds& key_columns(std::size_t side) { return side == kLeft ? rule_.left_keys : rule_.right_keys; }
  [[nodiscard]] SizeGuess guess(std::size_t side) { return planner_.guess(input(side), filters_[side]); }

  [[nodiscard]] double memory() const {
    return static_cast<double>(stages_.context().driver()->options().least_memory);
  }

  /// The most that a side may weigh and still go to every rank.
  [[nodiscard]] double limit(std::size_t side) const {
    if (hint(side) == JoinHint::broadcast) return memory() / 4;
    const std::optional<std::int64_t> given = stages_.options().broadcast_bytes;
    return given ? std::min(static_cast<double>(*given), memory() / 4) : std::min(kMostBroadcast, memory() / 12);
  }

  void find_keys() {
    Exprs residual;
    for (const ExprPtr& term : conjuncts_of(node_.condition)) {
      const auto is_of = [&](std::size_t arg, std::size_t side) {
        return reads_only(term->args[arg], input(side)->output) && !reads_only(term->args[arg], {});
      };
      const bool is_equality =
          (term->is_call("=") || term->is_call("<=>")) && is_deterministic(term) && !is_hinted(JoinHint::nested_loop);
      const bool straight = is_equality && is_of(0, kLeft) && is_of(1, kRight);
      if (!straight && !(is_equality && is_of(1, kLeft) && is_of(0, kRight))) {
        residual.push_back(term);
        continue;
      }
      keys_[kLeft].push_back(term->args[straight ? 0 : 1]);
      keys_[kRight].push_back(term->args[straight ? 1 : 0]);
      rule_.null_safe.push_back(term->is_call("<=>") ? 1 : 0);
    }
    rule_.residual = conjunction(std::move(residual));
  }

  /// A filter goes to its column's side, unless the join may give nulls there, and to the other side through a key.
  /// That may leave unwanted rows without the match that they have, so where this shows it stays here too.
  void pass_filters_down(Demand& demand) {
    std::erase_if(demand.filters, [&](const KeyFilter& filter) {
      const std::size_t side = has_column(input(kLeft)->output, filter.column) ? kLeft : kRight;
      if (filter.column == rule_.exists || !may_repeat(node_.type, 1 - side)) return false;
      filters_[side].push_back(filter);
      const std::size_t others = filters_[1 - side].size();
      for (std::size_t key = 0; key < keys_[side].size(); ++key) {
        const Expr* const own = column_behind(*keys_[side][key]);
        const Expr* const theirs = column_behind(*keys_[1 - side][key]);
        if (own != nullptr && own->id == filter.column && theirs != nullptr)
          filters_[1 - side].push_back({theirs->id, filter.source, filter.key});
      }
      return may_thin(node_.type, side) || filters_[1 - side].size() == others;
    });
  }

  /// Of a side that is too large for every rank, the keys alone may still be sent.
  void filter_by_keys_of(const Shuffled& first, std::size_t side, bool is_small) {
    constexpr double kUselessShare = 0.9;
    constexpr double kKeyBytes = 16;
    const double rows = size_of(first).rows;
    if (!stages_.options().runtime_filters || !may_thin(node_.type, 1 - side)) return;
    for (std::size_t key = 0; key < keys_[side].size(); ++key) {
      const Expr* const column = column_behind(*keys_[1 - side][key]);
      if (column == nullptr || rule_.null_safe[key] != 0 || column->type.is_nested()) continue;
      // The estimates are poorest for small tables, whose filters cost next to nothing.
      const double distinct = std::min(rows, planner_.estimator_.distinct(input(side), keys_[side][key]));
      const double share = distinct / planner_.estimator_.distinct(input(1 - side), keys_[1 - side][key]);
      if (share >= kUselessShare && rows >= kBatchRows) continue;
      auto source = std::make_shared<Shuffled>(first);
      const ColumnId id = key_columns(side)[key];
      if (!is_small) {
        if (rows * kKeyBytes > limit(side) || column->type.physical() == Physical::text) continue;
        Flow keys = stages_.read(first);
        stages_.select(keys, Demand{{id}}.among(first.columns));
        *source = stages_.keep(std::move(keys), {rows, rows * kKeyBytes});
      }
      filters_[1 - side].push_back({column->id, std::move(source), id});
    }
  }

  [[nodiscard]] std::size_t choose_first() {
    const std::size_t smaller = weight_of(guess(kLeft)) < weight_of(guess(kRight)) ? kLeft : kRight;
    for (const std::size_t side : {smaller, 1 - smaller})
      if (hint(side) == JoinHint::broadcast && may_repeat(node_.type, side)) return side;
    if (may_repeat(node_.type, smaller) || !may_repeat(node_.type, 1 - smaller)) return smaller;
    // The smaller side cannot be broadcast, so it is worth a shuffle only if its keys spare much of the other.
    constexpr double kMuchLarger = 2;
    return has_keys() && weight_of(guess(1 - smaller)) > kMuchLarger * weight_of(guess(smaller)) + kTaskBytes
               ? smaller
               : 1 - smaller;
  }

  /// With its keys as columns, and nothing that the join does not need.
  [[nodiscard]] Flow lower(std::size_t side) {
    Demand demand{needed_.columns, filters_[side]};
    for (const ExprPtr& key : keys_[side]) add_columns_of(key, demand.columns);
    demand.columns = ids_of(demand.among(input(side)->output));
    Flow flow = planner_.lower(input(side), std::move(demand));
    key_columns(side) = stages_.as_columns(flow, keys_[side]);
    Demand kept = needed_;
    kept.columns.insert(kept.columns.end(), key_columns(side).begin(), key_columns(side).end());
    stages_.select(flow, kept.among(flow.columns()));
    return flow;
  }

  [[nodiscard]] bool is_bucketed(const Flow& flow, std::size_t side) {
    return flow.bucketed && has_keys() && flow.clustered == key_columns(side);
  }

  [[nodiscard]] Shuffled by_keys(Flow flow, std::size_t side, std::uint32_t partitions, SizeGuess size) {
    if (partitions == 1) return stages_.keep(std::move(flow), size);
    const bool may_split = stages_.adapts() && may_repeat(node_.type, 1 - side);
    return stages_.shuffle(
        std::move(flow), {op::Exchange::Kind::hash, partitions, ascending(key_columns(side)), may_split ? kSpread : 1},
        size);
  }

  [[nodiscard]] std::string describe_join(std::string_view method) const {
    const std::string keys =
        has_keys() ? fmt::format("[{}], [{}], ", describe(keys_[kLeft]), describe(keys_[kRight])) : "";
    return fmt::format("{} {}{}{}", method, keys, name_of(node_.type),
                       rule_.residual ? ", " + describe(*rule_.residual) : "");
  }

  [[nodiscard]] Flow broadcast(Flow flow, const Shuffled& small, std::size_t side) {
    Shown exchange = *small.shown;
    exchange.text = "BroadcastExchange";
    stages_.append(flow, {op::BroadcastJoin{rule_, flow.share(small), side == kLeft}, output_},
                   describe_join(has_keys() ? "BroadcastHashJoin" : "BroadcastNestedLoopJoin") +
                       (side == kLeft ? ", BuildLeft" : ", BuildRight"),
                   std::make_shared<const Shown>(std::move(exchange)));
    return flow;
  }

  [[nodiscard]] Flow partitioned(scheduler::DatasetSpec spec, op::Input left, op::Input right,
                                 std::vector<ShownPtr> shown, bool has_split) {
    const bool merges = has_keys() && is_hinted(JoinHint::merge);
    Flow flow = stages_.start(std::move(spec), std::move(shown));
    const std::string method = merges ? "SortMergeJoin" : has_keys() ? "ShuffledHashJoin" : "CartesianProduct";
    stages_.append(flow, {op::PartitionedJoin{rule_, std::move(left), std::move(right), merges}, output_},
                   describe_join(has_split ? method + "(skew=true)" : method));
    if (!has_split && node_.type != JoinType::full)
      flow.clustered = key_columns(node_.type == JoinType::right ? kRight : kLeft);
    return flow;
  }

  [[nodiscard]] Flow shuffled(const std::array<Shuffled, 2>& sides) {
    scheduler::DatasetSpec spec{.name = {},
                                .recipe = {},
                                .parents = {sides[kLeft].reader, sides[kRight].reader},
                                .layout = executor::Layout::listed};
    const bool has_split = list_tasks(sides, node_.type, stages_.adapts(), spec);
    return partitioned(std::move(spec), {op::Input::Kind::exchange, kLeft, sides[kLeft].columns},
                       {op::Input::Kind::exchange, kRight, sides[kRight].columns},
                       {sides[kLeft].shown, sides[kRight].shown}, has_split);
  }

  [[nodiscard]] Flow in_buckets(Flow left, Flow right) {
    op::Input left_input{op::Input::Kind::batches, kLeft, left.columns()};
    op::Input right_input{op::Input::Kind::batches, kRight, right.columns()};
    std::vector<ShownPtr> shown{left.shown, right.shown};
    scheduler::DatasetSpec spec{.name = {}, .partitions = left.spec.partitions, .recipe = {}};
    spec.parents.push_back(stages_.close(std::move(left)));
    spec.parents.push_back(stages_.close(std::move(right)));
    Flow flow = partitioned(std::move(spec), std::move(left_input), std::move(right_input), std::move(shown), false);
    flow.bucketed = true;
    return flow;
  }

  Planner& planner_;
  Stages& stages_;
  const node::Join& node_;
  const Plan& plan_;
  Attributes output_;
  Demand needed_;  // by the reader and the residual
  op::JoinRule rule_;
  std::array<Exprs, 2> keys_;
  std::array<std::vector<KeyFilter>, 2> filters_;
};

Flow Planner::lower(const node::Join& node, const PlanPtr& plan, Demand& demand) {
  return JoinPlanner(*this, node, *plan, demand).plan();
}

}  // namespace sluice::sql
