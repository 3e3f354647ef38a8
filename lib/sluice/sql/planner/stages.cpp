#include "sluice/sql/planner/stages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/operators/chain.hpp"
#include "sluice/sql/plan/describe.hpp"

namespace sluice::sql {
namespace {

/// More partitions make the map side's writes miss the cache, so they come only when these would grow large.
constexpr double kUsualMostPartitions = 256;
constexpr double kLargePartition = 32 * kMiB;
constexpr double kMostPartitions = 16384;

/// The first word of each operator, as the stage's name in progress bars and reports.
std::string name_of(const Flow& flow) {
  std::vector<std::string_view> words;
  for (const Shown* node = flow.shown.get(); node != nullptr;
       node = node->inputs.empty() ? nullptr : node->inputs.front().get()) {
    if (node->stage != flow.stage && node != flow.shown.get()) break;
    const std::string_view word = std::string_view(node->text).substr(0, node->text.find_first_of(" ("));
    const bool is_minor = word == "Project" || word == "Exchange" || word.ends_with("ShuffleRead");
    if (!is_minor && !std::ranges::contains(words, word)) words.push_back(word);
  }
  return words.empty() ? "Project" : fmt::to_string(fmt::join(words.rbegin(), words.rend(), "+"));
}

std::string describe(const op::Exchange& exchange, const Attributes& columns) {
  using Kind = op::Exchange::Kind;
  if (exchange.partitions == 1) return "Exchange SinglePartition";
  if (exchange.kind == Kind::even) return fmt::format("Exchange RoundRobinPartitioning({})", exchange.partitions);
  return fmt::format("Exchange {}partitioning({}, {})", exchange.kind == Kind::hash ? "hash" : "range",
                     describe(exchange.keys, columns, exchange.kind == Kind::range), exchange.partitions);
}

}  // namespace

bool Flow::is_clustered_by(const ColumnIds& keys) const {
  const auto is_key = [&keys](ColumnId id) { return std::ranges::contains(keys, id); };
  return spec.partitions == 1 || (!clustered.empty() && std::ranges::all_of(clustered, is_key));
}

op::Input Flow::share(const Shuffled& shuffled) {
  const auto index = static_cast<std::uint32_t>(std::ranges::find(shared, shuffled.reader) - shared.begin());
  if (index == shared.size()) shared.push_back(shuffled.reader);
  return {op::Input::Kind::shared, index, shuffled.columns};
}

void Stages::check_cancelled() const {
  if (options_.cancelled && options_.cancelled()) throw JobCancelled("the query was cancelled");
}

Flow Stages::start(scheduler::DatasetSpec spec, std::vector<ShownPtr> inputs) {
  // The first operator takes over the inputs of this stand-in.
  return {.spec = std::move(spec),
          .shown = std::make_shared<const Shown>(Shown{.text = "", .inputs = std::move(inputs)}),
          .stage = ++stages_};
}

void Stages::append(Flow& flow, Operator added, std::string text, const ShownPtr& other_input) {
  added.gauge = next_gauge_++;
  Shown shown{std::move(text), std::holds_alternative<op::Exchange>(added.step) ? 0 : flow.stage, added.gauge};
  shown.inputs = flow.operators.empty() ? flow.shown->inputs : std::vector{flow.shown};
  if (other_input) shown.inputs.push_back(other_input);
  flow.shown = std::make_shared<const Shown>(std::move(shown));
  flow.operators.push_back(std::move(added));
}

void Stages::project(Flow& flow, std::span<const NamedExpr> columns) {
  const auto passes_on = [](const NamedExpr& made, const Attribute& old) {
    return made.attribute.id == old.id && made.expr->id == old.id;
  };
  if (std::ranges::equal(columns, flow.columns(), passes_on)) return;
  for (ColumnId& id : flow.clustered) {
    const auto copy = std::ranges::find_if(
        columns, [id](const NamedExpr& made) { return made.expr->is_column() && made.expr->id == id; });
    if (copy != columns.end()) id = copy->attribute.id;
  }
  Exprs exprs;
  Attributes output;
  for (const NamedExpr& column : columns) {
    exprs.push_back(column.expr);
    output.push_back(column.attribute);
  }
  append(flow, {op::Project{{std::move(exprs)}}, std::move(output)}, fmt::format("Project [{}]", describe(columns)));
}

void Stages::select(Flow& flow, const Attributes& columns) {
  std::vector<NamedExpr> passed(columns.size());
  std::ranges::transform(columns, passed.begin(), pass_on);
  project(flow, passed);
}

ColumnIds Stages::as_columns(Flow& flow, const Exprs& exprs) {
  std::vector<NamedExpr> columns(flow.columns().size());
  std::ranges::transform(flow.columns(), columns.begin(), pass_on);
  ColumnIds ids;
  ids.reserve(exprs.size());
  for (const ExprPtr& expr : exprs)
    ids.push_back(expr->is_column() ? expr->id : columns.emplace_back(named("key", expr)).attribute.id);
  project(flow, columns);
  return ids;
}

SortColumns Stages::as_columns(Flow& flow, std::span<const SortKey> keys) {
  Exprs exprs(keys.size());
  std::ranges::transform(keys, exprs.begin(), &SortKey::expr);
  const ColumnIds ids = as_columns(flow, exprs);
  SortColumns columns(keys.size());
  for (std::size_t key = 0; key < keys.size(); ++key)
    columns[key] = {ids[key], keys[key].descending, keys[key].nulls_first};
  return columns;
}

DatasetPtr Stages::close(Flow flow) {
  scheduler::DatasetSpec& spec = flow.spec;
  spec.name = name_of(flow);
  spec.recipe = recipe_of({std::move(flow.operators), options_.environment, gauges_.accumulator(), gauges_.query()});
  spec.parents.insert(spec.parents.end(), flow.shared.begin(), flow.shared.end());
  spec.shared_parents = static_cast<std::uint32_t>(flow.shared.size());
  spec.draws_seed = false;
  return context_.adopt(std::move(spec));
}

Flow Stages::resume(const DatasetPtr& dataset, Attributes columns, std::string text, std::vector<ShownPtr> inputs) {
  Flow flow =
      start({.name = {}, .partitions = dataset->partitions, .recipe = {}, .parents = {dataset}}, std::move(inputs));
  append(flow, {op::Read{{op::Input::Kind::batches, 0, columns}}, columns}, std::move(text));
  return flow;
}

Flow Stages::concatenate(std::vector<Flow> flows, Attributes columns, std::string text) {
  std::vector<DatasetPtr> parts;
  std::vector<ShownPtr> shown;
  for (Flow& flow : flows) {
    shown.push_back(flow.shown);
    parts.push_back(close(std::move(flow)));
  }
  return resume(rdd::concatenate(std::move(parts)), std::move(columns), std::move(text), std::move(shown));
}

Shuffled Stages::shuffle(Flow flow, op::Exchange exchange, SizeGuess guess) {
  exchange.spread = std::min(exchange.spread, flow.spec.partitions);
  const PartitionId count = exchange.partitions * exchange.spread;
  Shuffled shuffled{
      .reader = {}, .columns = flow.columns(), .exchange = exchange, .sizes = {}, .totals = {}, .shown = {}};
  append(flow, {exchange, shuffled.columns}, describe(exchange, shuffled.columns));
  shuffled.shown = flow.shown;
  shuffled.reader = rdd::gather(close(std::move(flow)), count, 1);
  shuffled.reader->shuffle->writer->name = "exchange";
  constexpr double kMost = 1e18;
  shuffled.totals = {static_cast<std::uint64_t>(std::min(guess.rows, kMost)),
                     static_cast<std::uint64_t>(std::min(guess.bytes, kMost))};
  shuffled.sizes.assign(count, {shuffled.totals.rows / count, shuffled.totals.bytes / count});
  if (adapts()) measure(shuffled);
  return shuffled;
}

Shuffled Stages::keep(Flow flow, SizeGuess guess) {
  return shuffle(std::move(flow), {.spread = static_cast<std::uint32_t>(kUsualMostPartitions)}, guess);
}

void Stages::measure(Shuffled& shuffled) const {
  check_cancelled();
  shuffled.sizes = context_.driver()->shuffled_totals(*shuffled.reader);
  shuffled.totals = {};
  for (const storage::RowTotals& size : shuffled.sizes) shuffled.totals += size;
}

std::uint32_t Stages::partitions_for(double bytes) const {
  if (options_.shuffle_partitions) return *options_.shuffle_partitions;
  // Too many cost little, as they are joined again, and an estimate may be far too low.
  const double least = bytes < 4 * kKiB ? 1 : 16;
  const double usual = std::clamp(bytes / (kTaskBytes / 2.0), least, kUsualMostPartitions);
  return static_cast<std::uint32_t>(std::clamp(bytes / kLargePartition, usual, kMostPartitions));
}

Flow Stages::read(const Shuffled& shuffled, Tasks tasks) {
  if (tasks == Tasks::by_size && !adapts()) tasks = Tasks::each_partition;
  const auto count = static_cast<PartitionId>(shuffled.sizes.size());
  const std::uint32_t step = tasks == Tasks::one ? count : tasks == Tasks::regardless ? 1 : shuffled.exchange.spread;
  scheduler::DatasetSpec spec{
      .name = {}, .recipe = {}, .parents = {shuffled.reader}, .layout = executor::Layout::listed, .cuts = {0}};
  std::uint64_t bytes = 0;
  for (PartitionId partition = 0; partition < count; ++partition) {
    spec.sources.push_back({0, partition});
    bytes += shuffled.sizes[partition].bytes + shuffled.sizes[partition].rows;
    const bool is_full = tasks == Tasks::each_partition || bytes >= kTaskBytes;
    if (partition + 1 < count && (!is_full || (partition + 1) % step != 0)) continue;
    spec.cuts.push_back(partition + 1);
    bytes = 0;
  }
  spec.partitions = static_cast<PartitionId>(spec.cuts.size() - 1);
  const bool coalesced = spec.partitions < shuffled.exchange.partitions;
  const std::string text = coalesced ? fmt::format("AQEShuffleRead coalesced into {}", spec.partitions) : "ShuffleRead";
  Flow flow = start(std::move(spec), {shuffled.shown});
  append(flow, {op::Read{{op::Input::Kind::exchange, 0, shuffled.columns}}, shuffled.columns}, text);
  if (tasks == Tasks::regardless) return flow;
  for (const SortColumn& key : shuffled.exchange.keys) flow.clustered.push_back(key.id);
  return flow;
}

std::string describe(const SortColumns& keys, const Attributes& columns, bool with_order) {
  std::vector<SortKey> ordered;
  Attributes plain;
  for (const SortColumn& key : keys)
    ordered.push_back(
        {reference(plain.emplace_back(columns[position_in(columns, key.id)])), key.descending, key.nulls_first});
  return with_order ? describe(ordered) : describe(plain);
}

}  // namespace sluice::sql
