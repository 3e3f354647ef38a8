// Aggregates that need all of a group's values: lists, sets, modes and exact percentiles.
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/collector.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

ExprPtr bind_collect(CallSite& site) {
  if (site.name == "collect_set" && holds_map(site.args[0]->type))
    fail_mismatch(site, "UNSUPPORTED_INPUT_TYPE", "a set cannot hold maps");
  return typed_call(site, Type::array(site.args[0]->type, false), false);
}

std::unique_ptr<Aggregator> make_list(const Expr& call, const Environment& /*environment*/) {
  return make_collector(call, [type = call.type](const VectorPtr& lists, Arguments columns) {
    return with_children(lists, type, {columns[0]});
  });
}

/// Sorted, so that it does not depend on how the rows were partitioned.
std::unique_ptr<Aggregator> make_set(const Expr& call, const Environment& /*environment*/) {
  return make_tally(call, [type = call.type](const VectorPtr& lists, Arguments columns) {
    return pick_lists(type, columns.first(1), {}, lists->size, [&](std::size_t group, Places& places) {
      append_places(places, lists->at<ListEntry>(group));
      std::ranges::sort(
          std::span(places).last(lists->at<ListEntry>(group).count),
          [&](std::uint32_t a, std::uint32_t b) { return compare_rows(*columns[0], a, *columns[0], b) < 0; });
    });
  });
}

/// The call's arguments are the text and the sort keys. Its value is the separator, and then for each key whether it
/// descends and whether its nulls come first.
ExprPtr bind_listagg(CallSite& site) {
  const bool is_binary = site.args[0]->type.is(TypeId::binary);
  const Type type = is_binary ? TypeId::binary : TypeId::string;
  coerce_argument(site, 0, type);
  Value::List settings{Value::of_text({})};
  if (site.args.size() == 2) {
    if (site.args[1]->type.is(is_binary ? TypeId::string : TypeId::binary))
      fail_mismatch(site, "DATA_DIFF_TYPES", "the values and the separator must both be strings, or both binary");
    if (Value separator = fold_argument(site, 1, type); !separator.is_null()) settings[0] = std::move(separator);
    site.args.pop_back();
  }
  for (const SortKey& key : site.within_group) {
    require_orderable(site, key.expr->type);
    site.args.push_back(key.expr);
    settings.insert(settings.end(), {Value::of_integer(key.descending), Value::of_integer(key.nulls_first)});
  }
  return typed_call(site, type, true, Value::of_list(std::move(settings)));
}

std::unique_ptr<Aggregator> make_listagg(const Expr& call, const Environment& /*environment*/) {
  return make_collector(call, [settings = call.value.list()](const VectorPtr& lists, Arguments columns) {
    const auto precedes = [&](std::uint32_t a, std::uint32_t b) {
      for (std::size_t i = 1; i < columns.size(); ++i) {
        const Vector& key = *columns[i];
        if (key.is_null(a) != key.is_null(b)) return key.is_null(a) == settings[2 * i].boolean();
        if (const int order = compare_rows(key, a, key, b); order != 0)
          return (order > 0) == settings[2 * i - 1].boolean();
      }
      return a < b;
    };
    VectorBuilder out(columns[0]->type, lists->size);
    Places places;
    std::string joined;
    for (std::size_t group = 0; group < lists->size; ++group) {
      places.clear();
      append_places(places, lists->at<ListEntry>(group));
      if (columns.size() > 1) std::ranges::sort(places, precedes);
      joined.clear();
      for (const std::uint32_t place : places) {
        if (place != places.front()) joined += settings[0].text();
        joined += columns[0]->at<Text>(place).view();
      }
      places.empty() ? out.add_null() : out.add_text(joined);
    }
    return out.finish();
  });
}

/// Makes the one key of WITHIN GROUP the first argument. Returns whether it descends.
bool take_group_order(CallSite& site) {
  if (site.within_group.empty())
    fail("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING",
         fmt::format("`{}` needs WITHIN GROUP (ORDER BY ...)", site.name));
  if (site.within_group.size() > 1 || (site.name == "mode" && !site.args.empty()))
    fail("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS",
         fmt::format("`{}` takes its values from the one key of WITHIN GROUP", site.name));
  site.args.insert(site.args.begin(), site.within_group[0].expr);
  return site.within_group[0].descending;
}

/// The call's value says whether the greatest of equally frequent values wins, rather than the least.
ExprPtr bind_mode(CallSite& site) {
  const bool descending = (site.args.empty() || !site.within_group.empty()) && take_group_order(site);
  if (site.args.size() == 2) fold_present_argument(site, 1, TypeId::boolean);
  site.args.resize(1);
  return typed_call(site, site.args[0]->type, true, Value::of_integer(descending));
}

std::unique_ptr<Aggregator> make_mode(const Expr& call, const Environment& /*environment*/) {
  return make_tally(call, [descending = call.value.boolean()](const VectorPtr& lists, Arguments columns) {
    const auto* const counts = columns[1]->values<std::int64_t>();
    Places modes(lists->size, kNoRow);
    for (std::size_t group = 0; group < modes.size(); ++group) {
      const auto [first, count] = lists->at<ListEntry>(group);
      std::uint32_t& mode = modes[group];
      for (std::uint32_t place = first; place < first + count; ++place)
        if (mode == kNoRow || counts[place] > counts[mode] ||
            (counts[place] == counts[mode] && (compare_rows(*columns[0], place, *columns[0], mode) > 0) == descending))
          mode = place;
    }
    return take_or_null(columns[0], modes);
  });
}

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

/// One group's values, by their rank in ascending order.
class Ranked {
 public:
  /// Without `frequencies`, each value counts once.
  Ranked(std::span<double> values, const Vector* frequencies, std::uint32_t first) : values_(values) {
    size_ = frequencies == nullptr ? std::ssize(values) : 0;
    if (frequencies == nullptr) return;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t frequency = frequencies->is_null(first + i) ? 0 : frequencies->at<std::int64_t>(first + i);
      if (frequency < 0) fail("NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION", fmt::format("a frequency is {}", frequency));
      if (frequency > 0) ends_.emplace_back(values[i], frequency);
    }
    std::ranges::sort(ends_, sql_less<double>, &Weighted::first);
    for (Weighted& value : ends_) {
      if (__builtin_add_overflow(size_, value.second, &size_))
        fail("ARITHMETIC_OVERFLOW", "the frequencies overflow BIGINT");
      value.second = size_;
    }
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] double at(std::int64_t rank) {
    if (!ends_.empty()) return std::ranges::upper_bound(ends_, rank, {}, &Weighted::second)->first;
    const auto less = [](double a, double b) { return sql_less(a, b); };
    if (rank == settled_ + 1) return *std::min_element(values_.begin() + rank, values_.end(), less);
    if (rank == settled_ - 1) return *std::max_element(values_.begin(), values_.begin() + settled_, less);
    if (rank != settled_) std::nth_element(values_.begin(), values_.begin() + rank, values_.end(), less);
    settled_ = rank;
    return values_[rank];
  }

 private:
  using Weighted = std::pair<double, std::int64_t>;

  std::span<double> values_;
  std::vector<Weighted> ends_;  // each value, and the rank after its last copy
  std::int64_t size_;
  std::int64_t settled_ = -1;  // the values are partitioned around it
};

double percentile_of(Ranked& values, double fraction, bool descending, bool discrete) {
  const std::int64_t last = values.size() - 1;
  const auto at = [&](double position) {
    const std::int64_t rank =
        position >= static_cast<double>(last) ? last : static_cast<std::int64_t>(std::max(position, 0.0));
    return values.at(descending ? last - rank : rank);
  };
  if (discrete) return at(std::ceil(fraction * static_cast<double>(values.size())) - 1);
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
    std::vector<double> reals = reals_of(*columns[0]);
    VectorBuilder out(call.type, lists->size);
    for (std::size_t group = 0; group < lists->size; ++group) {
      const auto [first, count] = lists->at<ListEntry>(group);
      Ranked values({reals.data() + first, count}, columns.size() > 1 ? columns[1].get() : nullptr, first);
      out.add_value(values.size() == 0 ? Value() : map_fractions(call.value.list()[0], [&](double fraction) {
        return value_of_real(percentile_of(values, fraction, descending, discrete), columns[0]->type);
      }));
    }
    return out.finish();
  });
}

}  // namespace

void add_collection_functions(Functions& functions) {
  add_aggregate(functions, "collect_list(value)", "An array of the values that are not null.", 1, 1, bind_collect,
                make_list)
      .aliases = {"array_agg"};
  add_aggregate(functions, "collect_set(value)", "An array of the distinct values that are not null.", 1, 1,
                bind_collect, make_set);
  add_aggregate(functions, "median(x)", "The exact median.", 1, 1, bind_percentile, make_percentile);
  add_aggregate(functions, "percentile(x, fractions[, frequency])",
                "The exact percentile, interpolated, for a fraction or each of an array.", 2, 3, bind_percentile,
                make_percentile);

  const std::size_t first_ordered = functions.size();
  add_aggregate(functions, "listagg(text[, separator]) [WITHIN GROUP (ORDER BY key, ...)]", "The values as one string.",
                1, 2, bind_listagg, make_listagg)
      .aliases = {"string_agg"};
  add_aggregate(functions, "mode(value[, deterministic])", "The most frequent value; of several, the least.", 0, 2,
                bind_mode, make_mode);
  add_aggregate(functions, "percentile_cont(fraction) WITHIN GROUP (ORDER BY x)", "The exact percentile, interpolated.",
                1, 1, bind_percentile, make_percentile);
  add_aggregate(functions, "percentile_disc(fraction) WITHIN GROUP (ORDER BY x)",
                "The first value at which so much of the group is reached.", 1, 1, bind_percentile, make_percentile);
  for (Function& function : std::span(functions).subspan(first_ordered)) function.takes_within_group = true;
}

}  // namespace sluice::sql
