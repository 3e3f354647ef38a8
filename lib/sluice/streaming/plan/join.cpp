// The join of two streams. Each side keeps its rows until the watermark says that they can find no more matches, and
// a batch's pairs are those with a new row. Where it matters whether a row ever had a match, rows get ids, and the ids
// of those that had one are a further state.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/streaming/plan/segments.hpp"
#include "sluice/streaming/plan/step.hpp"
#include "sluice/streaming/plan/time_range.hpp"

namespace sluice::streaming {
namespace {

using sql::JoinType;

/// The moment of a row that can never match.
constexpr std::int64_t kAtOnce = kDawn + 1;

struct JoinSide {
  /// The input's columns, and then those of `matched` if its matches are followed.
  StateLayout rows;
  /// The batch that brought the row, its number in that, and its moment.
  std::optional<StateLayout> matched = {};
  /// The moment by which an input row is late.
  ExprPtr arrival = {};
  /// The moment by which it expires, once the watermark plus `lead` has reached it.
  ExprPtr expiry = {};
  std::optional<std::int64_t> lead = {};

  [[nodiscard]] Attributes id() const { return {matched->columns[0], matched->columns[1]}; }
};

class JoinStep final : public Step {
 public:
  explicit JoinStep(StepSite site)
      : Step(std::move(site)), node_(*plan()->as<node::Join>()), sides_{side_of(0, "left"), side_of(1, "right")} {
    if (mode() != OutputMode::append)
      refuse_in_stream("a join of two streams in update or complete mode", "use append mode");
    const std::string kind = fmt::format("a {} join of two streams", sql::name_of(node_.type));
    if (node_.type > JoinType::semi) refuse_in_stream(kind, "only inner, outer and semi joins are");
    if (!find_keys())
      refuse_in_stream("a join of two streams with no equality between them", "add one to its condition");
    if (!sides_[0].lead) find_time_range();
    if (node_.type != JoinType::inner && !sides_[node_.type == JoinType::right ? 1 : 0].lead)
      refuse_in_stream(kind + " that keeps its rows for ever",
                       "it needs a watermark on a key, or watermarks on both sides and a condition that bounds the "
                       "difference of their event times");
    for (std::size_t side = 0; side < 2; ++side) {
      sides_[side].rows.moment = sides_[side].expiry;
      if (plans::keeps_unmatched(node_.type, side) || (side == 0 && node_.type == JoinType::semi)) follow_matches(side);
    }
  }

  [[nodiscard]] std::string signature() const override {
    return fmt::format("{} join of {} with {}", sql::name_of(node_.type), names_and_types(sides_[0].rows.columns),
                       names_and_types(sides_[1].rows.columns));
  }
  [[nodiscard]] bool evicts() const override { return sides_[0].lead || sides_[1].lead; }

  /// Rows that it still keeps may yet come out.
  [[nodiscard]] std::optional<std::int64_t> output_watermark(std::int64_t global) const override {
    const std::int64_t lag = std::min({std::int64_t{0}, sides_[0].lead.value_or(0), sides_[1].lead.value_or(0)});
    return input_watermark(global).transform([lag](std::int64_t watermark) { return watermark + lag; });
  }

  [[nodiscard]] PlanPtr run(MicroBatch& batch) const override {
    const PlanPtr right = input(1).run(batch);
    const std::array arrived{input(0).run(batch), right};
    std::array state{Segments(batch, sides_[0].rows, horizon(0, batch)),
                     Segments(batch, sides_[1].rows, horizon(1, batch))};
    for (std::size_t side = 0; side < 2; ++side) {
      const PlanPtr rows =
          batch.without_late_rows(arrived[side], sides_[side].arrival, watermark(batch.last_watermark));
      state[side].add(with_ids(rows, side, batch));
    }
    OperatorProgress& progress = batch.outcome.operators.emplace_back("symmetricHashJoin");
    const PlanPtr rows =
        node_.type == JoinType::semi ? run_semi(state, batch, progress) : run_pairs(state, batch, progress);
    return rows ? plans::selected(rows, plan()->output) : nullptr;
  }

 private:
  using States = std::array<Segments, 2>;

  [[nodiscard]] const Attributes& columns_of(std::size_t side) const { return plan()->inputs[side]->output; }

  [[nodiscard]] JoinSide side_of(std::size_t side, std::string_view word) const {
    return {.rows = {fmt::format("{}-{}", name(), word), columns_of(side)},
            .arrival = only_moment(columns_of(side), input(side).event_times(), "a join")};
  }

  /// Whether there are any. If one is an event time, rows of both sides expire by it.
  bool find_keys() {
    bool found = false;
    for (std::size_t timed = 0; timed < 2; ++timed) {
      for (const ExprPtr& term : sql::conjuncts_of(node_.condition)) {
        if (!term->is_call("=") && !term->is_call("<=>")) continue;
        const auto is_of = [&](const ExprPtr& key, std::size_t side) {
          return sql::reads_only(key, columns_of(side)) && !sql::reads_only(key, {}) && sql::is_deterministic(key);
        };
        Exprs keys = term->args;
        if (!is_of(keys[0], 0)) std::ranges::reverse(keys);
        if (!is_of(keys[0], 0) || !is_of(keys[1], 1)) continue;
        found = true;
        if (sides_[0].lead || !keys[timed]->is_column() || !input(timed).event_times().contains(keys[timed]->id))
          continue;
        for (std::size_t side = 0; side < 2; ++side) {
          sides_[side].expiry = moment_of(keys[side]);
          sides_[side].lead = 0;
        }
      }
    }
    return found;
  }

  void find_time_range() {
    if (!sides_[0].arrival || !sides_[1].arrival) return;
    const auto time_of = [this](std::size_t side) { return input(side).event_times().begin()->first; };
    for (std::size_t side = 0; side < 2; ++side) {
      sides_[side].lead = lead_of(node_.condition, time_of(side), time_of(1 - side));
      if (sides_[side].lead) sides_[side].expiry = sides_[side].arrival;
    }
  }

  void follow_matches(std::size_t side) {
    JoinSide& own = sides_[side];
    const auto column = [](std::string name) { return sql::new_attribute(std::move(name), sql::TypeId::int64, false); };
    const Attributes columns{column("batch"), column("row"), column("moment")};
    own.matched = {own.rows.name + "-matched", columns, sql::reference(columns[2])};
    plans::append(own.rows.columns, columns);
    own.rows.moment = own.matched->moment;

    Exprs alone = sql::conjuncts_of(node_.condition);
    std::erase_if(alone, [&](const ExprPtr& term) { return !sql::reads_only(term, columns_of(side)); });
    if (!own.expiry) own.expiry = bigint(kNever);
    if (!alone.empty())
      own.expiry = sql::make_call("case", sql::TypeId::int64, {sql::conjunction(alone), own.expiry, bigint(kAtOnce)});
  }

  [[nodiscard]] std::int64_t horizon(std::size_t side, const MicroBatch& batch) const {
    if (!sides_[side].lead) return kAtOnce;
    const sql::Int128 sum = sql::Int128{watermark(batch.watermark)} + *sides_[side].lead;
    return static_cast<std::int64_t>(std::min<sql::Int128>(sum, kNever));
  }

  [[nodiscard]] PlanPtr with_ids(const PlanPtr& rows, std::size_t side, const MicroBatch& batch) const {
    if (!rows || !sides_[side].matched) return rows;
    const Attributes& added = sides_[side].matched->columns;
    return plans::extended(rows, {{added[0], bigint(batch.number)},
                                  {added[1], sql::bind_call("monotonically_increasing_id", {}, {})},
                                  {added[2], sides_[side].expiry}});
  }

  /// The matches that involve a new row.
  [[nodiscard]] PlanPtr new_matches(JoinType type, const States& state) const {
    Attributes columns = sides_[0].rows.columns;
    if (type == JoinType::inner) plans::append(columns, sides_[1].rows.columns);
    return united(columns, {join_of(type, state[0].new_rows(), state[1].read(), node_.condition),
                            join_of(type, state[0].old_rows(), state[1].new_rows(), node_.condition)});
  }

  /// Progress counts rows, and not the ids of those that are matched.
  static PlanPtr evict_ids(Segments& ids, OperatorProgress& progress) {
    OperatorProgress own;
    PlanPtr expired = ids.evict(own);
    progress.bytes += own.bytes;
    return expired;
  }

  [[nodiscard]] PlanPtr run_semi(States& state, MicroBatch& batch, OperatorProgress& progress) const {
    Segments matched(batch, *sides_[0].matched, horizon(0, batch));
    const PlanPtr first_time =
        match_keys(JoinType::anti, new_matches(JoinType::semi, state), sides_[0].id(), matched.read());
    const PlanPtr rows = batch.keep(first_time, "join").plan;
    if (rows) matched.add(plans::selected(rows, sides_[0].matched->columns));
    evict_ids(matched, progress);
    for (Segments& side : state) side.evict(progress);
    return rows;
  }

  [[nodiscard]] PlanPtr run_pairs(States& state, MicroBatch& batch, OperatorProgress& progress) const {
    PlanPtr pairs = new_matches(JoinType::inner, state);
    if (node_.type != JoinType::inner) pairs = batch.keep(pairs, "join").plan;
    std::vector parts{pairs ? plans::selected(pairs, plan()->output) : nullptr};
    for (std::size_t side = 0; side < 2; ++side) {
      const PlanPtr expired = state[side].evict(progress);
      if (!sides_[side].matched) continue;
      Segments matched(batch, *sides_[side].matched, horizon(side, batch));
      if (pairs)
        matched.add(sql::make_plan(node::Aggregate{plans::passed_on(sides_[side].matched->columns), {}},
                                   {gathered_if_small(pairs)}));
      const PlanPtr unmatched = match_keys(JoinType::anti, expired, sides_[side].id(), evict_ids(matched, progress));
      plans::Substitution padding;
      for (const Attribute& column : columns_of(1 - side)) padding.emplace(column.id, sql::literal(column.type, {}));
      if (unmatched) parts.push_back(plans::selected(unmatched, plan()->output, padding));
    }
    return united(plan()->output, std::move(parts));
  }

  const node::Join& node_;
  std::array<JoinSide, 2> sides_;
};

}  // namespace

StepPtr join_step(StepSite site) { return std::make_unique<JoinStep>(std::move(site)); }

}  // namespace sluice::streaming
