#include "sluice/sql/operators/join_table.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {

JoinTable::JoinTable(Batch rows, std::span<const std::size_t> keys, std::span<const std::uint8_t> null_safe,
                     bool sorted)
    : rows_(std::move(rows)), keys_(columns_at(rows_, keys)) {
  std::vector<std::uint32_t> matchable(rows_.rows);
  std::iota(matchable.begin(), matchable.end(), 0U);
  for (std::size_t key = 0; key < keys_.size(); ++key)
    if (const std::uint8_t* nulls = keys_[key]->nulls; nulls != nullptr && null_safe[key] == 0)
      std::erase_if(matchable, [nulls](std::uint32_t row) { return nulls[row] != 0; });

  std::vector<std::uint32_t> groups(matchable.size());
  if (!sorted && keys_.size() == 1 && (null_safe.front() == 0 || keys_.front()->nulls == nullptr))
    dense_ = DenseKeys::of(*keys_.front());
  if (dense_) {
    dense_->number(*keys_.front(), matchable, groups.data());
    groups_ = dense_->size();
  } else if (sorted || keys_.empty()) {
    for (std::size_t i = 1; i < groups.size() && !keys_.empty(); ++i)
      groups[i] = groups[i - 1] + (compare(matchable[i - 1], keys_, matchable[i]) != 0 ? 1 : 0);
    groups_ = groups.empty() ? 0 : groups.back() + 1;
  } else {
    std::vector<Type> types(keys_.size());
    std::ranges::transform(keys_, types.begin(), &Vector::type);
    hashed_.emplace(types, matchable.size());
    for (std::size_t first = 0; first < matchable.size(); first += kBatchRows) {
      const Selection some = Selection(matchable).subspan(first, std::min(kBatchRows, matchable.size() - first));
      hashed_->insert(take(Batch{keys_, rows_.rows}, some).columns, some.size(), groups.data() + first);
    }
    groups_ = hashed_->size();
  }
  file(matchable, groups);
}

void JoinTable::file(Selection rows, Selection groups) {
  members_.resize(rows.size());
  if (groups_ == rows.size()) {
    for (std::size_t i = 0; i < rows.size(); ++i) members_[groups[i]] = rows[i];
    in_order_ = rows.size() == rows_.rows && std::ranges::is_sorted(members_);
    return;
  }
  // Each start is one place late while it moves along its group.
  starts_.resize(groups_ + 2);
  for (const std::uint32_t group : groups) ++starts_[group + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::size_t i = 0; i < rows.size(); ++i) members_[starts_[groups[i] + 1]++] = rows[i];
}

std::size_t JoinTable::bytes() const {
  return (starts_.size() + members_.size()) * sizeof(std::uint32_t) + (dense_ ? dense_->bytes() : 0) +
         (hashed_ ? hashed_->bytes() : 0);
}

int JoinTable::compare(std::uint32_t own_row, std::span<const VectorPtr> keys, std::size_t row) const {
  for (std::size_t key = 0; key < keys_.size(); ++key)
    if (const int order = compare_rows(*keys_[key], own_row, *keys[key], row); order != 0) return order;
  return 0;
}

std::size_t JoinTable::look_up(std::span<const VectorPtr> keys, std::size_t rows, std::uint32_t* hits,
                               std::uint32_t* groups) const {
  if (groups_ == 0) return 0;
  if (dense_) {
    const VectorPtr key = flatten(keys.front());
    const std::size_t count = dense_->select(*key, hits);
    dense_->number(*key, {hits, count}, groups);
    return count;
  }
  if (hashed_) {
    hashed_->find(keys, rows, groups);
  } else if (keys_.empty()) {
    std::fill_n(groups, rows, 0);
  } else {
    const auto order = [&](std::uint32_t group, std::size_t row) {
      return group == groups_ ? 1 : compare(members(group).front(), keys, row);
    };
    const auto all = std::views::iota(0U, static_cast<std::uint32_t>(groups_));
    auto group = static_cast<std::uint32_t>(
        std::ranges::partition_point(all, [&](std::uint32_t at) { return order(at, 0) < 0; }) - all.begin());
    for (std::size_t row = 0; row < rows; ++row) {
      int found = order(group, row);
      while (found < 0) found = order(++group, row);
      groups[row] = found == 0 ? group : kNoRow;
    }
  }
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < rows; ++row) {
    const std::uint32_t group = groups[row];
    hits[count] = row;
    groups[count] = group;
    count += group != kNoRow ? 1 : 0;
  }
  return count;
}

void JoinTable::to_rows(std::span<std::uint32_t> groups) const {
  if (in_order_) return;
  for (std::uint32_t& group : groups) group = members_[group];
}

}  // namespace sluice::sql
