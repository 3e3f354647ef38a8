#include "sluice/sql/operators/prober.hpp"

#include <algorithm>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

void mark(Selection rows, std::uint8_t* matched, bool at_most_once) {
  for (const std::uint32_t row : rows) {
    if (at_most_once && matched[row] != 0)
      fail("SCALAR_SUBQUERY_TOO_MANY_ROWS", "a subquery that is used as a value gave more than one row");
    matched[row] = 1;
  }
}

/// Strings stay a dictionary, so that functions and grouping work once on each.
VectorPtr take_held(const VectorPtr& column, Selection rows) {
  if (column->size == 1) return repeat(column, 0, rows.size());
  if (column->type.physical() != Physical::text) return take(column, rows);
  const NewVector dictionary = make_dictionary(column, rows.size());
  std::ranges::copy(rows, dictionary->values<std::uint32_t>());
  return dictionary;
}

}  // namespace

Prober::Prober(const op::JoinRule& rule, Sides sides, const Run& run, BatchSink sink)
    : rule_(rule),
      sides_(sides),
      output_(run.output()),
      sink_(sink),
      gives_pairs_(rule.type != JoinType::semi && rule.type != JoinType::anti && rule.type != JoinType::exists),
      streamed_keys_(positions_in(sides.streamed, sides.held_is_left ? rule.right_keys : rule.left_keys)),
      output_sources_(sources_of(ids_of(output_))) {
  using enum JoinType;
  Alone& of_left = sides.held_is_left ? held_alone_ : streamed_alone_;
  Alone& of_right = sides.held_is_left ? streamed_alone_ : held_alone_;
  if (rule.type != inner && rule.type != right)
    of_left = rule.type == semi ? Alone::if_matched : rule.type == exists ? Alone::always : Alone::if_unmatched;
  if (rule.type == right || rule.type == full) of_right = Alone::if_unmatched;
  if (!rule.residual) return;
  ColumnIds ids;
  add_columns_of(rule.residual, ids);
  residual_sources_ = sources_of(ids);
  residual_ = run.compiler({}).over(ids).compile(rule.residual);
}

std::vector<Prober::Source> Prober::sources_of(const ColumnIds& ids) const {
  std::vector<Source> sources;
  for (const ColumnId id : ids) {
    if (has_column(sides_.streamed, id))
      sources.push_back({Source::From::streamed, position_in(sides_.streamed, id)});
    else if (id == rule_.exists)
      sources.push_back({Source::From::flag, 0});
    else
      sources.push_back({Source::From::held, position_in(sides_.held, id)});
  }
  return sources;
}

JoinTable Prober::make_table(Batch rows, bool sorted) const {
  return {std::move(rows), positions_in(sides_.held, sides_.held_is_left ? rule_.left_keys : rule_.right_keys),
          rule_.null_safe, sorted};
}

void Prober::start(const JoinTable& table) {
  table_ = &table;
  held_matched_.assign(held_alone_ == Alone::nothing ? 0 : table.rows().rows, 0);
}

void Prober::probe(const Batch& batch) {
  streamed_matched_.assign(streamed_alone_ == Alone::nothing ? 0 : batch.rows, 0);
  probe_piece(batch, streamed_matched_.data(), true);
}

void Prober::probe_piece(const Batch& batch, std::uint8_t* matched, bool is_last) {
  for (auto* rows : {&hits_, &groups_, &streamed_rows_, &held_rows_, &passed_})
    rows->resize(std::max({rows->size(), batch.rows, kBatchRows}));
  const std::size_t count =
      table_->look_up(columns_at(batch, streamed_keys_), batch.rows, hits_.data(), groups_.data());
  const std::span hits(hits_.data(), count);
  const std::span groups(groups_.data(), count);
  if (!gives_pairs_ && !residual_) {
    if (sides_.held_is_left) {
      for (const std::uint32_t group : groups)
        if (held_matched_[table_->members(group).front()] == 0)
          mark(table_->members(group), held_matched_.data(), false);
    } else {
      mark(hits, matched, false);
    }
  } else if (table_->is_unique()) {
    table_->to_rows(groups);
    match_pairs(batch, hits, groups, matched);
  } else {
    std::size_t pairs = 0;
    const auto flush = [&] {
      match_pairs(batch, {streamed_rows_.data(), pairs}, {held_rows_.data(), pairs}, matched);
      pairs = 0;
    };
    for (std::size_t i = 0; i < count; ++i) {
      for (const std::uint32_t member : table_->members(groups[i])) {
        streamed_rows_[pairs] = hits[i];
        held_rows_[pairs++] = member;
        if (pairs < kBatchRows) continue;
        flush();
        if (!gives_pairs_ && !sides_.held_is_left && matched[hits[i]] != 0) break;
      }
    }
    flush();
  }
  if (is_last && streamed_alone_ != Alone::nothing) emit_alone(batch, matched, Source::From::streamed);
}

Batch Prober::pair_up(const std::vector<Source>& sources, const Batch& batch, Selection streamed,
                      Selection held) const {
  const bool is_whole = table_->is_unique() && streamed.size() == batch.rows;
  Batch pairs{{}, streamed.size()};
  pairs.columns.reserve(sources.size());
  for (const auto& [from, position] : sources) {
    if (from == Source::From::held)
      pairs.columns.push_back(take_held(table_->rows().columns[position], held));
    else
      pairs.columns.push_back(is_whole ? batch.columns[position] : take(batch.columns[position], streamed));
  }
  return pairs;
}

void Prober::match_pairs(const Batch& batch, std::span<std::uint32_t> streamed, std::span<std::uint32_t> held,
                         std::uint8_t* matched) {
  if (streamed.empty()) return;
  if (residual_) {
    const std::size_t count =
        select_true(*residual_(pair_up(residual_sources_, batch, streamed, held)), passed_.data());
    for (std::size_t i = 0; i < count; ++i) {
      streamed[i] = streamed[passed_[i]];
      held[i] = held[passed_[i]];
    }
    streamed = streamed.first(count);
    held = held.first(count);
    if (count == 0) return;
  }
  const bool single = rule_.type == JoinType::single;
  if (streamed_alone_ != Alone::nothing) mark(streamed, matched, single);
  if (held_alone_ != Alone::nothing) mark(held, held_matched_.data(), single);
  if (gives_pairs_) sink_(pair_up(output_sources_, batch, streamed, held));
}

void Prober::emit_alone(const Batch& batch, const std::uint8_t* matched, Source::From side) {
  const Alone wanted = side == Source::From::held ? held_alone_ : streamed_alone_;
  const std::uint8_t unwanted = wanted == Alone::always ? 2 : wanted == Alone::if_matched ? 0 : 1;
  passed_.resize(std::max(passed_.size(), batch.rows));
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < batch.rows; ++row) {
    passed_[count] = row;
    count += matched[row] != unwanted ? 1 : 0;
  }
  if (count == 0) return;
  Batch out{{}, count};
  for (std::size_t column = 0; column < output_.size(); ++column) {
    const auto [from, position] = output_sources_[column];
    if (from == side) {
      out.columns.push_back(count == batch.rows ? batch.columns[position]
                                                : take(batch.columns[position], {passed_.data(), count}));
    } else if (from == Source::From::flag) {
      const NewVector flags = make_vector(TypeId::boolean, count);
      std::memcpy(flags->data, matched, count);
      out.columns.push_back(flags);
    } else {
      out.columns.push_back(make_constant(output_[column].type, {}, count));
    }
  }
  sink_(out);
}

void Prober::finish() {
  for (std::size_t first = 0; first < held_matched_.size(); first += kBatchRows)
    emit_alone(slice(table_->rows(), first, std::min(kBatchRows, held_matched_.size() - first)),
               held_matched_.data() + first, Source::From::held);
}

}  // namespace sluice::sql
