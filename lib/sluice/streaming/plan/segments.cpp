#include "sluice/streaming/plan/segments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/session/cached_table.hpp"

namespace sluice::streaming {
namespace {

/// To rewrite a segment of that many rows costs less than to have one more to read.
constexpr std::uint64_t kSmallSegment = 4096;

}  // namespace

Attributes StateLayout::stored_columns() const {
  Attributes stored = columns;
  stored.push_back(is_new);
  return stored;
}

Segments::Segments(MicroBatch& batch, const StateLayout& layout, std::int64_t horizon)
    : batch_(batch),
      layout_(layout),
      moment_(layout.moment ? layout.moment : bigint(kNever)),
      horizon_(std::min(horizon, kNever - 1)) {
  const sql::Schema schema = sql::schema_of(*plans::no_rows(layout.stored_columns()));
  for (std::int64_t index = 0; index < batch.mark(layout.name + "/segments"); ++index) {
    const auto mark = [&](std::string_view part) {
      return batch.mark(fmt::format("{}/{}/{}", layout.name, index, part));
    };
    segments_.push_back({mark("id"),
                         mark("floor"),
                         {static_cast<std::uint64_t>(mark("rows")), mark("earliest"), mark("latest")},
                         batch.state.get(name_of(mark("id")), schema)});
    if (segments_.back().saved.rows < segments_.back().moments.count)
      throw UsageError(fmt::format("the checkpoint lacks rows of the state {}", name_of(mark("id"))));
  }
}

void Segments::save_marks() {
  const std::string prefix = layout_.name + "/";
  std::erase_if(batch_.marks, [&prefix](const auto& mark) { return mark.first.starts_with(prefix); });
  batch_.marks[prefix + "segments"] = std::ssize(segments_);
  for (std::size_t index = 0; index < segments_.size(); ++index) {
    const auto set = [&](std::string_view part, std::int64_t value) {
      batch_.marks[fmt::format("{}{}/{}", prefix, index, part)] = value;
    };
    const Segment& segment = segments_[index];
    set("id", segment.id);
    set("floor", segment.floor);
    set("rows", static_cast<std::int64_t>(segment.moments.count));
    set("earliest", segment.moments.least);
    set("latest", segment.moments.greatest);
  }
}

std::string Segments::name_of(std::int64_t id) const { return fmt::format("{}-{}", layout_.name, id); }

ExprPtr Segments::is_after(std::int64_t moment) const { return plans::predicate(">", {moment_, bigint(moment)}); }

std::uint64_t Segments::rows() const {
  std::uint64_t rows = 0;
  for (const Segment& segment : segments_) rows += segment.moments.count;
  return rows;
}

PlanPtr Segments::read(const Segment& segment, Exprs terms) const {
  if (segment.floor != kDawn) terms.push_back(is_after(segment.floor));
  return plans::selected(plans::filtered(scan_as(segment.saved.table, layout_.stored_columns()), std::move(terms)),
                         layout_.columns);
}

PlanPtr Segments::read(std::span<const Segment> segments, const Extent& moments) const {
  std::vector<PlanPtr> parts;
  for (const Segment& segment : segments)
    if (segment.moments.least <= moments.greatest && segment.moments.greatest >= moments.least)
      parts.push_back(read(segment));
  return united(layout_.columns, std::move(parts));
}

PlanPtr Segments::read(const Extent& moments) const { return read(segments_, moments); }

PlanPtr Segments::read_earlier(const Extent& moments) const {
  return read(std::span(segments_).first(size() - (new_moments_.count > 0 ? 1 : 0)), moments);
}

PlanPtr Segments::new_rows() const {
  return new_moments_.count > 0 ? read(segments_.back(), {sql::reference(layout_.is_new)}) : nullptr;
}

PlanPtr Segments::old_rows() const {
  const bool absorbed_any = new_moments_.count > 0 && new_moments_.count < segments_.back().moments.count;
  const ExprPtr is_old = plans::predicate("not", {sql::reference(layout_.is_new)});
  return united(layout_.columns,
                {read_earlier({1, kDawn, kNever}), absorbed_any ? read(segments_.back(), {is_old}) : nullptr});
}

std::size_t Segments::first_to_absorb() const {
  std::size_t first = size();
  std::uint64_t later = 0;
  for (std::size_t index = size(); index-- > 0;) {
    const std::uint64_t rows = segments_[index].moments.count;
    if (rows <= std::max(later, kSmallSegment)) first = index;
    later += rows;
  }
  return first;
}

void Segments::discard(const Segment& segment) {
  // The batch's output may yet read it.
  batch_.once_written.emplace_back([&state = batch_.state, name = name_of(segment.id)] { state.remove(name); });
}

void Segments::add(const PlanPtr& rows, const Combine& combine, Absorb absorb) {
  if (!rows) return;
  const std::size_t first = absorb == Absorb::all ? 0 : first_to_absorb();
  const auto flagged = [](const PlanPtr& plan, bool is_new) {
    return plan ? plans::extended(plan, {sql::named("is_new", sql::boolean_literal(is_new))}) : nullptr;
  };
  const PlanPtr absorbed = read(std::span(segments_).subspan(first), {1, kDawn, kNever});
  PlanPtr plan = united(layout_.stored_columns(), {flagged(absorbed, false), flagged(rows, true)});
  const PlanPtr gathered = gathered_if_small(plan);
  if (combine)
    plan = combine(gathered);
  else if (absorbed && gathered == plan)
    plan = sql::make_plan(node::Repartition{}, {plan});  // or else it would gain partitions with every batch
  else
    plan = gathered;

  const Probe& probe = batch_.new_probe();
  plan = probe.watch(plan, {moment_, plans::only_if(is_after(horizon_), moment_),
                            plans::only_if(sql::reference(layout_.is_new), moment_)});
  Segment made{.id = batch_.number};
  made.saved = batch_.state.put(name_of(made.id), batch_.finished(plan));
  if (probe.rows() != made.saved.rows) throw InternalError("state was saved without being computed");
  made.moments = probe.extent(0);
  made.surviving = probe.extent(1);
  new_moments_ = probe.extent(2);
  // If every row was late, the state is as it was.
  if (new_moments_.count == 0) return discard(made);
  for (const Segment& segment : std::span(segments_).subspan(first)) discard(segment);
  segments_.resize(first);
  segments_.push_back(std::move(made));
}

Extent Segments::survivors_of(const Segment& segment) const {
  if (segment.moments.greatest <= horizon_) return {};
  if (segment.surviving) return *segment.surviving;
  const Probe& probe = batch_.new_probe();
  const PlanPtr watched = probe.watch(plans::selected(read(segment, {is_after(horizon_)}), layout_.columns), {moment_});
  static_cast<void>(batch_.keep(plans::selected(watched, {}), "expiry"));
  return probe.extent(0);
}

PlanPtr Segments::evict(OperatorProgress& progress) {
  std::vector<PlanPtr> expired;
  for (Segment& segment : segments_) {
    if (segment.moments.least > horizon_) continue;
    expired.push_back(read(segment, {plans::predicate("<=", {moment_, bigint(horizon_)})}));
    const Extent surviving = survivors_of(segment);
    progress.removed_rows += segment.moments.count - surviving.count;
    segment.moments = surviving;
    segment.floor = horizon_;
    if (surviving.count == 0) discard(segment);
  }
  std::erase_if(segments_, [](const Segment& segment) { return segment.moments.count == 0; });
  progress.rows += rows();
  progress.updated_rows += new_moments_.count;
  for (const Segment& segment : segments_) progress.bytes += segment.saved.bytes;
  save_marks();
  return united(layout_.columns, std::move(expired));
}

}  // namespace sluice::streaming
