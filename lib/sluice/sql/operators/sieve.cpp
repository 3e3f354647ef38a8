#include "sluice/sql/operators/sieve.hpp"

#include <algorithm>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/operators/pruning.hpp"

namespace sluice::sql {
namespace {

/// A test of keys is given up once it has let through more than this share of that many rows.
constexpr double kUselessShare = 0.75;
constexpr double kTrialRows = 4.0 * kBatchRows;

/// Neighbouring terms on the same columns, such as the two ends of a range, are cheaper as one.
std::vector<Exprs> grouped(const Exprs& terms) {
  std::vector<Exprs> groups;
  std::vector<ColumnIds> columns;
  std::size_t first_open = 0;
  for (const ExprPtr& term : terms) {
    ColumnIds ids;
    add_columns_of(term, ids);
    const bool movable = is_infallible(term) && is_deterministic(term);
    const auto same = std::find(columns.begin() + static_cast<std::ptrdiff_t>(first_open), columns.end(), ids);
    if (movable && same != columns.end()) {
      groups[static_cast<std::size_t>(same - columns.begin())].push_back(term);
      continue;
    }
    groups.push_back({term});
    columns.push_back(std::move(ids));
    if (!movable) first_open = groups.size();
  }
  return groups;
}

}  // namespace

Sieve::Sieve(const op::Conditions& conditions, const Attributes& columns, const Run& run, bool may_give_up)
    : conditions_(conditions),
      columns_(columns),
      may_give_up_(may_give_up),
      output_(positions_in(columns, ids_of(run.output()))) {
  const Compiler compiler = run.compiler(columns);
  const auto add = [&](Term term) {
    for (const std::size_t position : term.positions)
      term.cost += columns[position].type.physical() == Physical::text ? 6 : 3;
    terms_.push_back(std::move(term));
  };
  for (Exprs& group : grouped(conditions.terms)) {
    const ExprPtr term = conjunction(std::move(group));
    ColumnIds ids;
    add_columns_of(term, ids);
    add({positions_in(columns, ids), compiler.over(ids).compile(term), nullptr,
         is_infallible(term) && is_deterministic(term)});
  }
  for (const op::KeyTest& test : conditions.key_tests) {
    key_sets_.push_back(&run.once_a_rank<KeySet>(key_sets_.size(), [&](std::size_t& bytes) {
      const Batch source = run.stored(test.source).read_all();
      auto keys = std::make_shared<const KeySet>(*source.columns[position_in(test.source.columns, test.key)]);
      bytes = keys->bytes();
      return keys;
    }));
    add({.positions = {position_in(columns, test.column)}, .keys = key_sets_.back(), .cost = 2});
  }
  reorder();
}

void Sieve::reorder() {
  std::erase_if(terms_, [this](const Term& term) {
    return may_give_up_ && term.keys != nullptr && term.rows_in >= kTrialRows &&
           term.rows_out > kUselessShare * term.rows_in;
  });
  const auto cost_of_a_drop = [](const Term& term) {
    return term.cost * (term.rows_in + 2) / (term.rows_in - term.rows_out + 1);
  };
  // A term that can fail must see no more rows than it would have, and one that draws numbers just the same ones.
  for (auto first = terms_.begin(); first != terms_.end();) {
    const auto end = std::find_if_not(first, terms_.end(), [](const Term& term) { return term.movable; });
    std::ranges::stable_sort(first, end, {}, cost_of_a_drop);
    first = end == terms_.end() ? end : end + 1;
  }
  last_use_.assign(columns_.size(), 0);
  for (std::size_t index = 0; index < terms_.size(); ++index)
    for (const std::size_t position : terms_[index].positions) last_use_[position] = index;
  for (const std::size_t position : output_) last_use_[position] = terms_.size();
}

Batch Sieve::apply(std::size_t rows, Columns columns) {
  constexpr std::size_t kReorderEvery = 32;
  if (batches_ > 0 && (std::has_single_bit(batches_) || batches_ % kReorderEvery == 0)) reorder();
  ++batches_;
  left_.resize(std::max(left_.size(), rows));
  passed_.resize(left_.size());
  Selection left = all_rows(rows);
  std::vector<VectorPtr> loaded(columns_.size());
  const auto load = [&](std::span<const std::size_t> positions) {
    for (const std::size_t position : positions)
      if (!loaded[position]) loaded[position] = columns(position, left);
    return Batch{columns_at({loaded, 0}, positions), left.size()};
  };
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    Term& term = terms_[index];
    const Batch batch = load(term.positions);
    const Selection passed(passed_.data(), term.keys != nullptr
                                               ? term.keys->select(batch.columns.front(), passed_.data())
                                               : select_true(*term.evaluate(batch), passed_.data()));
    term.rows_in += static_cast<double>(left.size());
    term.rows_out += static_cast<double>(passed.size());
    if (passed.empty()) return {};
    if (passed.size() == left.size()) continue;
    for (std::size_t position = 0; position < loaded.size(); ++position)
      if (loaded[position]) loaded[position] = last_use_[position] > index ? take(loaded[position], passed) : nullptr;
    if (left.size() == rows)
      left_.swap(passed_);
    else
      for (std::size_t i = 0; i < passed.size(); ++i) left_[i] = left_[passed[i]];
    left = {left_.data(), passed.size()};
  }
  return load(output_);
}

bool Sieve::may_match(std::span<const ColumnStatistics> statistics) const {
  for (std::size_t index = 0; index < key_sets_.size(); ++index) {
    const std::size_t position = position_in(columns_, conditions_.key_tests[index].column);
    const ColumnStatistics& known = statistics[position];
    if (known.all_null || !key_sets_[index]->overlaps(columns_[position].type, known.least, known.greatest))
      return false;
  }
  return std::ranges::all_of(conditions_.terms,
                             [&](const ExprPtr& term) { return may_be_true(*term, columns_, statistics); });
}

}  // namespace sluice::sql
