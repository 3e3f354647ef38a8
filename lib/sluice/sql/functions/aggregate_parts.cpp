#include "sluice/sql/functions/aggregate_parts.hpp"

#include <cstring>

#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {

PresentRows::PresentRows(const std::uint32_t* all_groups, Arguments vectors, std::size_t rows,
                         std::size_t first_checked)
    : groups(all_groups), size(rows) {
  columns.reserve(vectors.size());
  for (const VectorPtr& vector : vectors) columns.push_back(flatten(vector));

  bool all_present = true;
  for (const VectorPtr& column : std::span(columns).subspan(first_checked)) {
    const std::uint8_t* const nulls = column->nulls;
    if (nulls == nullptr || std::memchr(nulls, 1, rows) == nullptr) continue;
    if (std::exchange(all_present, false)) kept_.assign(all_rows(rows).begin(), all_rows(rows).end());
    std::size_t left = 0;
    for (const std::uint32_t row : kept_) {
      kept_[left] = row;
      left += 1U - nulls[row];
    }
    kept_.resize(left);
  }
  if (all_present) return;

  size = kept_.size();
  for (VectorPtr& column : columns) column = take(column, kept_);
  if (groups == nullptr) return;
  for (std::uint32_t& row : kept_) row = all_groups[row];
  groups = kept_.data();
}

void EmptyGroups::resize(std::size_t count) {
  empty_.resize(count, 1);
  if (count == 0) settled_ = 0;
}

void EmptyGroups::fill(const PresentRows& rows) {
  if (settled_ == empty_.size() || rows.size == 0) return;
  std::uint8_t* const empty = empty_.data();
  const std::uint32_t floor = std::max(settled_, 1U) - 1;
  if (rows.groups == nullptr)
    empty[0] = 0;
  else
    for (const std::uint32_t group : Selection(rows.groups, rows.size)) empty[std::max(group, floor)] = 0;
  settle();
}

void EmptyGroups::slide(std::span<const GroupRun> runs) {
  if (settled_ == empty_.size()) {
    empty_.resize(runs.size());
    std::ranges::transform(runs, empty_.begin(), [](GroupRun run) { return run.begin == run.end; });
  } else {
    slide_states(empty_, runs, std::uint8_t{1}, std::bit_and<std::uint8_t>());
  }
  settled_ = 0;
  settle();
}

void EmptyGroups::settle() {
  if (settled_ == empty_.size()) return;
  const auto* const next =
      static_cast<const std::uint8_t*>(std::memchr(&empty_[settled_], 1, empty_.size() - settled_));
  settled_ = static_cast<std::uint32_t>(next == nullptr ? empty_.size() : next - empty_.data());
}

void EmptyGroups::set_nulls(std::size_t first, Vector& out) const {
  if (first + out.size > settled_) std::copy_n(empty_.data() + first, out.size, out.writable_nulls());
}

Function& add_aggregate(Functions& functions, std::string_view usage, std::string_view summary, std::size_t least_args,
                        std::size_t most_args, decltype(Function::bind) bind, MakeAggregator aggregator) {
  return functions.emplace_back(Function{.name = usage.substr(0, usage.find('(')),
                                         .usage = usage,
                                         .summary = summary,
                                         .least_args = least_args,
                                         .most_args = most_args,
                                         .kind = Function::Kind::aggregate,
                                         .bind = std::move(bind),
                                         .aggregator = std::move(aggregator)});
}

}  // namespace sluice::sql
