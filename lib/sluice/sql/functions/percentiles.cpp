// Exact medians and percentiles.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/collector.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// The call's arguments are the value and any frequency. Its value is the fractions, and whether the order descends.
ExprPtr bind_percentile(CallSite& site) {
  if (site.name == "median") site.args.push_back(literal(TypeId::float64, Value::of_real(0.5)));
  const bool descending = site.name.starts_with("percentile_") && take_group_order(site);
  if (!site.args[0]->type.is_ansi_interval()) coerce_argument(site, 0, TypeId::float64);
  const Value fractions = take_fractions(site, 1);
  if (site.args.size() == 2) {
    if (site.args[1]->type.is_numeric() && !site.args[1]->type.is_integer()) fail_argument_type(site, 1, "INTEGRAL");
    coerce_argument(site, 1, TypeId::int64);
  }
  const Type one = site.args[0]->type.id();
  return typed_call(site, is_list(fractions) ? Type::array(one, false) : one, true,
                    Value::of_list({fractions, Value::of_integer(descending)}));
}

/// The values of one list at a time, by their rank in ascending order.
class Ranked {
 public:
  virtual ~Ranked() = default;

  /// Returns how many values it has.
  virtual std::int64_t move_to(ListEntry list) = 0;
  [[nodiscard]] virtual double at(std::int64_t rank) = 0;
};

/// For lists that do not overlap, which it reorders.
class Selected final : public Ranked {
 public:
  explicit Selected(std::vector<double> values) : all_(std::move(values)) {}

  std::int64_t move_to(ListEntry list) override {
    values_ = std::span(all_).subspan(list.first, list.count);
    settled_ = -1;
    return list.count;
  }

  [[nodiscard]] double at(std::int64_t rank) override {
    const auto less = [](double a, double b) { return sql_less(a, b); };
    if (rank == settled_ + 1) return *std::min_element(values_.begin() + rank, values_.end(), less);
    if (rank == settled_ - 1) return *std::max_element(values_.begin(), values_.begin() + settled_, less);
    if (rank != settled_) std::nth_element(values_.begin(), values_.begin() + rank, values_.end(), less);
    settled_ = rank;
    return values_[rank];
  }

 private:
  std::vector<double> all_;
  std::span<double> values_;
  std::int64_t settled_ = -1;  // the values are partitioned around it
};

/// Sorts all the values once, and keeps the frequencies of the list's in a Fenwick tree as it slides over them.
class Counted final : public Ranked {
 public:
  /// Without `frequencies`, each value counts once.
  Counted(const std::vector<double>& values, const Vector* frequencies)
      : frequencies_(frequencies), sorted_(values.size()), nodes_(values.size()), tree_(values.size() + 1) {
    for (std::uint32_t place = 0; place < values.size(); ++place) sorted_[place] = {values[place], place};
    std::ranges::sort(sorted_, [](const auto& a, const auto& b) { return sql_less(a.first, b.first); });
    for (std::uint32_t i = 0; i < values.size(); ++i) nodes_[sorted_[i].second] = i + 1;
  }

  std::int64_t move_to(ListEntry list) override {
    for (; begin_ < std::min(list.first, end_); ++begin_) count(begin_, -1);
    begin_ = list.first;
    for (end_ = std::max(end_, begin_); end_ < list.first + list.count; ++end_) count(end_, 1);
    return size_;
  }

  [[nodiscard]] double at(std::int64_t rank) override {
    std::size_t before = 0;
    for (std::size_t step = std::bit_floor(tree_.size()); step > 0; step /= 2) {
      if (before + step >= tree_.size() || tree_[before + step] > rank) continue;
      before += step;
      rank -= tree_[before];
    }
    return sorted_[before].first;
  }

 private:
  void count(std::uint32_t place, int sign) {
    const std::int64_t frequency = frequencies_ == nullptr        ? 1
                                   : frequencies_->is_null(place) ? 0
                                                                  : frequencies_->at<std::int64_t>(place);
    if (frequency < 0) fail("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", fmt::format("a frequency is {}", frequency));
    if (__builtin_add_overflow(size_, sign * frequency, &size_))
      fail("ARITHMETIC_OVERFLOW", "the frequencies overflow BIGINT");
    for (std::size_t node = nodes_[place]; node < tree_.size(); node += node & -node) tree_[node] += sign * frequency;
  }

  const Vector* frequencies_;
  std::vector<std::pair<double, std::uint32_t>> sorted_;  // each value and its place
  std::vector<std::uint32_t> nodes_;                      // by place
  std::vector<std::int64_t> tree_;
  std::uint32_t begin_ = 0;
  std::uint32_t end_ = 0;
  std::int64_t size_ = 0;
};

std::unique_ptr<Ranked> rank_values(const Vector& lists, Arguments columns) {
  const std::span entries(lists.values<ListEntry>(), lists.size);
  const auto overlap = [](ListEntry a, ListEntry b) { return a.first + a.count > b.first; };
  if (columns.size() == 1 && std::ranges::adjacent_find(entries, overlap) == entries.end())
    return std::make_unique<Selected>(reals_of(*columns[0]));
  return std::make_unique<Counted>(reals_of(*columns[0]), columns.size() == 1 ? nullptr : columns[1].get());
}

double percentile_of(Ranked& values, std::int64_t size, double fraction, bool descending, bool discrete) {
  const std::int64_t last = size - 1;
  const auto at = [&](double position) {
    const std::int64_t rank =
        position >= static_cast<double>(last) ? last : static_cast<std::int64_t>(std::max(position, 0.0));
    return values.at(descending ? last - rank : rank);
  };
  if (discrete) return at(std::ceil(fraction * static_cast<double>(size)) - 1);
  const double position = fraction * static_cast<double>(last);
  const double lower = at(std::floor(position));
  const double higher = at(std::ceil(position));
  if (sql_equal(lower, higher)) return lower;
  return (std::ceil(position) - position) * lower + (position - std::floor(position)) * higher;
}

std::unique_ptr<Aggregator> make_percentile(const Expr& call, const Environment& /*environment*/) {
  return make_collector(call, [call](const VectorPtr& lists, Arguments columns) {
    const bool descending = call.value.list()[1].boolean();
    const bool discrete = call.name == "percentile_disc";
    const std::unique_ptr<Ranked> values = rank_values(*lists, columns);
    VectorBuilder out(call.type, lists->size);
    for (std::size_t group = 0; group < lists->size; ++group) {
      const std::int64_t size = values->move_to(lists->at<ListEntry>(group));
      out.add_value(size == 0 ? Value() : map_fractions(call.value.list()[0], [&](double fraction) {
        return value_of_real(percentile_of(*values, size, fraction, descending, discrete), columns[0]->type);
      }));
    }
    return out.finish();
  });
}

}  // namespace

void add_percentile_functions(Functions& functions) {
  add_aggregate(functions, "median(x)", "The exact median.", 1, 1, bind_percentile, make_percentile);
  add_aggregate(functions, "percentile(x, fractions[, frequency])",
                "The exact percentile, interpolated, for a fraction or each of an array.", 2, 3, bind_percentile,
                make_percentile);
  add_aggregate(functions, "percentile_cont(fraction) WITHIN GROUP (ORDER BY x)", "The exact percentile, interpolated.",
                1, 1, bind_percentile, make_percentile)
      .takes_within_group = true;
  add_aggregate(functions, "percentile_disc(fraction) WITHIN GROUP (ORDER BY x)",
                "The first value at which so much of the group is reached.", 1, 1, bind_percentile, make_percentile)
      .takes_within_group = true;
}

}  // namespace sluice::sql
