// Aggregates that need all of a group's values: lists, sets and the most frequent.
#include <array>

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

/// The call's value is how many to give. A tally passes over nulls, so it gets each value in a struct.
ExprPtr bind_top(CallSite& site) {
  const Type item = site.args[0]->type;
  if (item.is_nested() || item.is(TypeId::binary) || item.is(TypeId::null))
    fail_argument_type(site, 0, "a number, a string, a boolean or a time");
  const Value count = site.args.size() > 1 ? fold_argument(site, 1, TypeId::int32) : Value::of_integer(5);
  if (count.is_null() || count.integer() <= 0)
    fail(count.is_null() ? "APPROX_TOP_K_NULL_ARG" : "APPROX_TOP_K_NON_POSITIVE_ARG",
         "`approx_top_k` needs a positive k");
  if (site.args.size() > 2 && fold_present_argument(site, 2, TypeId::int32).integer() < count.integer())
    fail("APPROX_TOP_K_MAX_ITEMS_TRACKED_LESS_THAN_K", "`approx_top_k` must track at least k values");
  site.args = {bind_call("struct", {site.args[0]}, site.environment)};
  return typed_call(site, Type::array(Type::structure({{"item", item}, {"count", TypeId::int64, false}}), false), false,
                    count);
}

std::unique_ptr<Aggregator> make_top(const Expr& call, const Environment& /*environment*/) {
  return make_tally(call, [call](const VectorPtr& lists, Arguments columns) {
    const VectorPtr items =
        make_struct(call.type.child(), std::array{columns[0]->children[0], columns[1]}, columns[1]->size);
    const auto* const counts = columns[1]->values<std::int64_t>();
    return pick_lists(call.type, {&items, 1}, {}, lists->size, [&](std::size_t group, Places& places) {
      const ListEntry all = lists->at<ListEntry>(group);
      const auto kept = std::min<std::int64_t>(all.count, call.value.integer());
      append_places(places, all);
      const auto first = places.end() - all.count;
      std::partial_sort(first, first + kept, places.end(), [&](std::uint32_t a, std::uint32_t b) {
        return counts[a] != counts[b] ? counts[a] > counts[b] : compare_rows(*items, a, *items, b) < 0;
      });
      places.erase(first + kept, places.end());
    });
  });
}

}  // namespace

void add_collection_functions(Functions& functions) {
  add_aggregate(functions, "collect_list(value)", "An array of the values that are not null.", 1, 1, bind_collect,
                make_list)
      .aliases = {"array_agg"};
  add_aggregate(functions, "collect_set(value)", "An array of the distinct values that are not null.", 1, 1,
                bind_collect, make_set);
  Function& listagg = add_aggregate(functions, "listagg(text[, separator]) [WITHIN GROUP (ORDER BY key, ...)]",
                                    "The values as one string.", 1, 2, bind_listagg, make_listagg);
  listagg.aliases = {"string_agg"};
  listagg.takes_within_group = true;
  add_aggregate(functions, "mode(value[, deterministic])", "The most frequent value; of several, the least.", 0, 2,
                bind_mode, make_mode)
      .takes_within_group = true;
  add_aggregate(functions, "approx_top_k(value[, k[, tracked]])",
                "The k most frequent values, 5 by default, with their exact counts.", 1, 3, bind_top, make_top);
}

}  // namespace sluice::sql
