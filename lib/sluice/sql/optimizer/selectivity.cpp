#include "sluice/sql/optimizer/selectivity.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice::sql::optimizer {
namespace {

// For predicates about which the statistics say nothing.
constexpr double kEqualShare = 0.1;
constexpr double kRangeShare = 0.3;
constexpr double kEvenShare = 0.5;
/// A bound on an aggregate is mostly there to pick out a few groups.
constexpr double kThresholdShare = 0.05;
constexpr double kPatternShare = 0.08;
constexpr double kOtherShare = 0.25;
/// Statistics can be stale or coarse, so nothing is taken to keep no rows at all.
constexpr double kLeastShare = 1e-9;
constexpr double kLeastUnmatchedShare = 0.1;
constexpr double kUsualTextBytes = 16;

bool is_aggregated(const ColumnEstimate& column) {
  return column.source != nullptr && column.source->as<node::Aggregate>() != nullptr;
}

double share_of_values(const ColumnEstimate& column, double count) {
  const double each = std::max(1 / std::max(column.domain, 1.0), column.guessed ? kEqualShare : 0);
  return count * each >= 1 && column.guessed ? 1 - kEqualShare : std::min(1.0, count * each);
}

/// The share of the values that compare so with `bound`. The range becomes theirs.
double cut_range(ColumnEstimate& column, const std::string& comparison, const Expr& bound) {
  const std::optional<double> at = position_of(bound.value, bound.type);
  if (!at || !column.range) return is_aggregated(column) ? kThresholdShare : kRangeShare;
  auto& [low, high] = *column.range;
  const double step = (high - low) / std::max(column.domain - 1, 1.0);
  const double before = high - low + step;
  const double gap = comparison.size() == 1 ? step : 0;
  if (comparison[0] == '<')
    high = std::min(high, *at - gap);
  else
    low = std::max(low, *at + gap);
  const double share = before > 0 ? (high - low + step) / before : high >= low ? 1 : 0;
  high = std::max(low, high);
  return std::clamp(share, 0.0, 1.0);
}

/// Of a comparison, or an IN, of something with literals.
double against_literals(const Expr& term, const ColumnLookup& lookup, ColumnEstimates& narrowed) {
  ColumnEstimate column = estimate_of(term.args[0], lookup);
  double share = 0;
  if (term.name == "!=") {
    share = 1 - share_of_values(column, 1);
  } else if (term.name == "=" || term.name == "<=>" || term.name == "in") {
    const auto count = static_cast<double>(term.args.size() - 1);
    share = share_of_values(column, count);
    column.domain = std::min(column.domain, count) / share;
    column.distinct = std::min(column.distinct, count) / share;
    column.guessed = false;
  } else {
    share = cut_range(column, term.name, *term.args[1]);
  }
  const double present = 1 - std::exchange(column.null_share, 0);
  column.domain = std::max(1.0, column.domain * share);
  column.distinct = std::max(1.0, column.distinct * share);
  if (term.args[0]->is_column()) narrowed[term.args[0]->id] = column;
  return share * present;
}

/// A column that every branch narrows keeps the values of them all.
double of_any(const Exprs& branches, const ColumnLookup& lookup, ColumnEstimates& narrowed) {
  double none = 1;
  ColumnEstimates common;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    ColumnEstimates own;
    none *= 1 - selectivity(conjuncts_of(branches[i]), lookup, i == 0 ? common : own);
    if (i == 0) continue;
    erase_if(common, [&own](const auto& entry) { return !own.contains(entry.first); });
    for (auto& [id, column] : common) {
      const ColumnEstimate before = lookup(id);
      const ColumnEstimate& more = own.at(id);
      column.domain = std::min(before.domain, column.domain + more.domain);
      column.distinct = std::min(before.distinct, column.distinct + more.distinct);
      if (column.range && more.range)
        column.range = {std::min(column.range->first, more.range->first),
                        std::max(column.range->second, more.range->second)};
    }
  }
  for (const auto& [id, column] : common) narrowed[id] = column;
  return 1 - none;
}

double of_term(const ExprPtr& term, const ColumnLookup& lookup, ColumnEstimates& narrowed) {
  if (term->is_literal()) return is_true(term) ? 1 : 0;
  if (term->kind != Expr::Kind::call) return kEvenShare;
  const std::string& name = term->name;
  if (name == "or") return of_any(term->args, lookup, narrowed);
  if (name == "not") return std::max(kEqualShare, 1 - selectivity(conjuncts_of(term->args[0]), lookup));
  if (name == "isnull") return std::max(estimate_of(term->args[0], lookup).null_share, 0.01);
  if (name == "isnotnull") return 1 - estimate_of(term->args[0], lookup).null_share;
  if (name == "like" || name == "rlike" || name == "contains" || name == "startswith" || name == "endswith")
    return kPatternShare;
  if (!is_comparison(*term) && name != "in") return kOtherShare;
  if (std::ranges::all_of(std::span(term->args).subspan(1), &Expr::is_literal))
    return against_literals(*term, lookup, narrowed);
  if (name != "=" && name != "<=>" && name != "!=") return kEvenShare;
  const KeyPair sides{estimate_of(term->args[0], lookup), estimate_of(term->args[1], lookup)};
  const double equal = key_selectivity({&sides, 1});
  return name == "!=" ? 1 - std::min(equal, kEvenShare) : equal;
}

/// The values among which a pair of keys meet. A column that refers to a smaller table's key has no more than that.
double align(KeyPair& pair) {
  const bool first_is_smaller = pair.first.source_rows <= pair.second.source_rows;
  const ColumnEstimate& key = first_is_smaller ? pair.first : pair.second;
  ColumnEstimate& foreign = first_is_smaller ? pair.second : pair.first;
  if (key.is_key() && !is_aggregated(key) && foreign.domain > key.domain) {
    foreign.distinct =
        std::min(foreign.distinct, std::max(key.distinct, foreign.distinct * key.domain / foreign.domain));
    foreign.domain = key.domain;
  }
  return std::max({std::min(key.domain, foreign.domain), key.distinct, foreign.distinct, 1.0});
}

}  // namespace

bool ColumnEstimate::is_key() const { return domain >= 0.8 * source_rows; }

ColumnEstimate ColumnEstimate::thinned(double rows, double share) const {
  ColumnEstimate left = *this;
  if (share < 1) left.distinct *= 1 - std::pow(1 - share, std::max(rows / distinct, 1.0));
  left.distinct = std::max(1.0, std::min(left.distinct, rows * share));
  return left;
}

std::optional<double> position_of(const Value& value, const Type& type) {
  if (std::holds_alternative<double>(value.held()))
    return std::isfinite(value.real()) ? std::optional(value.real()) : std::nullopt;
  if (!std::holds_alternative<Int128>(value.held())) return {};
  return static_cast<double>(value.wide()) / (type.is(TypeId::decimal) ? std::pow(10.0, type.scale()) : 1);
}

ColumnEstimate estimate_of(const ExprPtr& expr, const ColumnLookup& lookup) {
  if (expr->is_column()) return lookup(expr->id);
  if (is_exact_widening(*expr)) return estimate_of(expr->args[0], lookup);
  const std::vector<ColumnId> read = columns_of(expr);
  ColumnEstimate result = read.empty() ? ColumnEstimate{} : lookup(read[0]);
  for (std::size_t i = 1; i < read.size(); ++i) {
    const ColumnEstimate other = lookup(read[i]);
    if (other.distinct > result.distinct) result = other;
  }
  const bool varies_in_size = expr->type.physical() == Physical::text || expr->type.is_nested();
  result.bytes = !varies_in_size ? 0 : result.bytes > 0 ? result.bytes : kUsualTextBytes;
  const bool shifts = read.size() == 1 && (expr->name == "+" || expr->name == "-" || expr->name == "cast");
  result.guessed |= !read.empty() && !shifts;
  std::optional<double> most;
  if (expr->type.is(TypeId::boolean)) most = 2;
  if (expr->is_call("month")) most = 12;
  if (expr->is_call("year") && result.range && expr->args[0]->type.is(TypeId::date))
    most = std::ceil((result.range->second - result.range->first + 1) / 365);
  if (most) {
    result.domain = std::min(result.domain, *most);
    result.distinct = std::min(result.distinct, *most);
    result.guessed = false;
  }
  result.range.reset();
  return result;
}

double selectivity(const Exprs& terms, const ColumnLookup& lookup, ColumnEstimates& narrowed) {
  const ColumnLookup current = [&](ColumnId id) {
    const auto found = narrowed.find(id);
    return found == narrowed.end() ? lookup(id) : found->second;
  };
  double share = 1;
  for (const ExprPtr& term : terms) share *= of_term(term, current, narrowed);
  return std::clamp(share, kLeastShare, 1.0);
}

double selectivity(const Exprs& terms, const ColumnLookup& lookup) {
  ColumnEstimates narrowed;
  return selectivity(terms, lookup, narrowed);
}

double key_selectivity(std::span<const KeyPair> keys) {
  // Keys between the same two sources are one composite key, which has no more values than the smaller has rows.
  struct Composite {
    const Plan* first;
    const Plan* second;
    double values;
  };
  std::vector<Composite> composites;
  double share = 1;
  for (KeyPair pair : keys) {
    const double values = align(pair);
    const auto [first, second] = std::minmax(pair.first.source, pair.second.source, std::less<>());
    const auto same =
        std::ranges::find_if(composites, [&](const Composite& c) { return c.first == first && c.second == second; });
    const double most = std::min(pair.first.source_rows, pair.second.source_rows);
    if (same == composites.end())
      composites.push_back({first, second, values});
    else
      same->values = std::max({same->values, values, std::min(same->values * values, most)});
    share *= 1 - std::min(std::max(pair.first.null_share, pair.second.null_share), 0.9);
  }
  for (const Composite& composite : composites) share /= composite.values;
  return share;
}

std::optional<std::pair<ExprPtr, ExprPtr>> as_join_key(const ExprPtr& term, const ColumnSet& right_columns) {
  if (!term->is_call("=") && !term->is_call("<=>")) return {};
  std::pair sides{term->args[0], term->args[1]};
  if (reads_any(sides.first, right_columns)) std::swap(sides.first, sides.second);
  const bool apart = !reads_any(sides.first, right_columns) && reads_within(sides.second, right_columns);
  if (!apart || columns_of(sides.first).empty() || columns_of(sides.second).empty()) return {};
  return sides;
}

JoinEstimate estimate_join(const Exprs& terms, const ColumnSet& right_columns, double right_rows,
                           const ColumnLookup& lookup) {
  std::vector<KeyPair> keys;
  Exprs rest;
  double found = 1;
  for (const ExprPtr& term : terms) {
    const auto key = as_join_key(term, right_columns);
    if (!key) {
      rest.push_back(term);
      continue;
    }
    KeyPair aligned = keys.emplace_back(estimate_of(key->first, lookup), estimate_of(key->second, lookup));
    const double values = align(aligned);
    found = std::min(found, aligned.second.distinct / values);
  }
  const double by_keys = key_selectivity(keys);
  const double by_rest = selectivity(rest, lookup);
  found = std::max(std::min(found, by_keys * right_rows), kLeastShare);
  const double candidates = std::max(by_keys * right_rows / found, 1.0);
  return {by_keys * by_rest, found * (1 - std::pow(1 - by_rest, candidates))};
}

double JoinEstimate::growth(JoinType type, double right_rows) const {
  switch (type) {
    case JoinType::semi:
      return matched;
    case JoinType::anti:
      return std::max(1 - matched, kLeastUnmatchedShare);
    case JoinType::exists:
    case JoinType::single:
      return 1;
    case JoinType::left:
    case JoinType::full:
      return std::max(1.0, pairs * right_rows + 1 - matched);
    default:
      return pairs * right_rows;
  }
}

}  // namespace sluice::sql::optimizer
