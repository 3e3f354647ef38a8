// Functions that make arrays of other arrays' elements.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/functions/seeds.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Each array's places, after `change(row, places)` has reordered them and said how many to keep.
VectorPtr rearrange(const Type& type, Arguments args, std::size_t rows,
                    FunctionRef<std::size_t(std::size_t, std::span<std::uint32_t>)> change) {
  return pick_lists(type, args[0]->children, args, rows, [&](std::size_t row, Places& places) {
    const std::size_t first = places.size();
    append_places(places, args[0]->at<ListEntry>(row));
    places.resize(first + change(row, std::span(places).subspan(first)));
  });
}

VectorPtr keep_elements(const Type& type, Arguments args, std::size_t rows,
                        FunctionRef<bool(std::size_t row, std::uint32_t place)> keeps) {
  return rearrange(type, args, rows, [&](std::size_t row, std::span<std::uint32_t> places) {
    return places.size() - std::ranges::remove_if(places, [&](std::uint32_t at) { return !keeps(row, at); }).size();
  });
}

ExprPtr bind_same_array(CallSite& site) { return make_call(site.name, require_array(site), site.args); }

ExprPtr bind_orderable_array(CallSite& site) {
  require_orderable(site, require_array(site));
  return bind_same_array(site);
}

ExprPtr bind_array(CallSite& site) {
  const Type element = site.args.empty() ? Type() : unify(site.args, site.name);
  return typed_call(site, Type::array(element, std::ranges::any_of(site.args, &Expr::nullable)), false);
}

ExprPtr bind_array_concat(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i)
    if (!site.args[i]->type.is(TypeId::array))
      fail_mismatch(site, "DATA_DIFF_TYPES", fmt::format("an array cannot be joined to {}", site.args[i]->type.sql()));
  const Type type = unify(site.args, "concat");
  return make_call(site.name, type, site.args);
}

ExprPtr bind_flatten(CallSite& site) {
  const Type outer = site.args[0]->type;
  if (!outer.is(TypeId::array) || !outer.child().is(TypeId::array)) fail_argument_type(site, 0, "ARRAY of ARRAY");
  return make_call(site.name, outer.child(), site.args, outer.fields()[0].nullable);
}

VectorPtr flatten_arrays(const Type& type, Arguments args, std::size_t rows) {
  const Vector& inner = *args[0]->children[0];
  Places with_nulls;
  const NewVector out = pick_lists(type, inner.children, args, rows, [&](std::size_t row, Places& places) {
    const auto [first, count] = args[0]->at<ListEntry>(row);
    for (std::uint32_t place = first; place < first + count; ++place) {
      if (inner.is_null(place)) return with_nulls.push_back(static_cast<std::uint32_t>(row));
      append_places(places, inner.at<ListEntry>(place));
    }
  });
  for (const std::uint32_t row : with_nulls) out->set_null(row);
  return out;
}

VectorPtr reverse(const Type& type, Arguments args, std::size_t rows) {
  return rearrange(type, args, rows, [](std::size_t, std::span<std::uint32_t> places) {
    std::ranges::reverse(places);
    return places.size();
  });
}

ExprPtr bind_sort(CallSite& site) {
  if (site.args.size() == 1) site.args.push_back(boolean_literal(true));
  require_type(site, 1, TypeId::boolean);
  return bind_orderable_array(site);
}

/// Without a direction it is array_sort's: ascending, with nulls last.
VectorPtr sort(const Type& type, Arguments args, std::size_t rows) {
  const Vector& values = *args[0]->children[0];
  return rearrange(type, args, rows, [&](std::size_t row, std::span<std::uint32_t> places) {
    const int sign = args.size() == 1 || args[1]->at<std::int8_t>(row) != 0 ? 1 : -1;
    std::ranges::sort(places, [&](std::uint32_t a, std::uint32_t b) {
      const int order = sign * compare_rows(values, a, values, b);
      return order != 0 ? order < 0 : a < b;
    });
    if (args.size() == 1)
      std::ranges::rotate(places, std::ranges::find_if(places, [&](std::uint32_t at) { return !values.is_null(at); }));
    return places.size();
  });
}

ExprPtr bind_shuffle(CallSite& site) {
  const Value seed = seed_argument(site, 1);
  const Type type = require_array(site);
  return make_call(site.name, type, {site.args[0]}, false, seed);
}

/// Fisher and Yates's, from the front.
Evaluator compile_shuffle(const Expr& call, const Compiler& compiler) {
  const Twister seeded(static_cast<std::uint64_t>(call.value.integer()) + compiler.partition());
  return compiler.apply(call, [type = call.type, random = seeded](Arguments args, std::size_t rows) mutable {
    return rearrange(type, args, rows, [&random](std::size_t, std::span<std::uint32_t> places) {
      for (std::uint32_t i = 0; i < places.size(); ++i) std::swap(places[i], places[random.below(i + 1)]);
      return places.size();
    });
  });
}

ExprPtr bind_slice(CallSite& site) {
  coerce_argument(site, 1, TypeId::int32);
  coerce_argument(site, 2, TypeId::int32);
  return bind_same_array(site);
}

VectorPtr slice_arrays(const Type& type, Arguments args, std::size_t rows) {
  return pick_lists(type, args[0]->children, args, rows, [&](std::size_t row, Places& places) {
    const auto [first, count] = args[0]->at<ListEntry>(row);
    const std::int64_t start = args[1]->at<std::int32_t>(row);
    const std::int64_t length = args[2]->at<std::int32_t>(row);
    if (start == 0) fail("INVALID_PARAMETER_VALUE.START", "`slice` cannot start at 0: the first element is 1");
    if (length < 0) fail("INVALID_PARAMETER_VALUE.LENGTH", fmt::format("`slice` cannot have the length {}", length));
    const std::int64_t skipped = start > 0 ? start - 1 : start + count;
    if (skipped < 0 || skipped >= count) return;
    append_places(places, {static_cast<std::uint32_t>(first + skipped),
                           static_cast<std::uint32_t>(std::min(length, count - skipped))});
  });
}

VectorPtr without_nulls(const Type& type, Arguments args, std::size_t rows) {
  return keep_elements(type, args, rows,
                       [&](std::size_t, std::uint32_t place) { return !args[0]->children[0]->is_null(place); });
}

ExprPtr bind_remove(CallSite& site) {
  require_orderable(site, unify_element(site, 1));
  return bind_same_array(site);
}

VectorPtr remove(const Type& type, Arguments args, std::size_t rows) {
  return keep_elements(type, args, rows, [&](std::size_t row, std::uint32_t place) {
    return compare_rows(*args[0]->children[0], place, *args[1], row) != 0;
  });
}

ExprPtr bind_repeat(CallSite& site) {
  require_type(site, 1, TypeId::int32);
  return typed_call(site, Type::array(site.args[0]->type, site.args[0]->nullable), site.args[1]->nullable);
}

VectorPtr repeat_element(const Type& type, Arguments args, std::size_t rows) {
  return pick_lists(type, args.first(1), args.last(1), rows, [&](std::size_t row, Places& places) {
    const std::size_t size = places.size() + std::max(args[1]->at<std::int32_t>(row), 0);
    check_element_count(size);
    places.resize(size, static_cast<std::uint32_t>(row));
  });
}

ExprPtr bind_insert(CallSite& site) {
  if (!site.args[1]->type.is_integer() || site.args[1]->type.is(TypeId::int64)) fail_argument_type(site, 1, "INT");
  coerce_argument(site, 1, TypeId::int32);
  const Type element = unify_element(site, 2);
  return typed_call(site, Type::array(element), site.args[0]->nullable || site.args[1]->nullable);
}

auto bind_insert_at(int index) {
  return [index](CallSite& site) {
    unify_element(site, 1);
    return bind_call("array_insert", {site.args[0], integer_literal(index), site.args[1]}, site.environment);
  };
}

VectorPtr insert(const Type& type, Arguments args, std::size_t rows) {
  const ElementPool pool(std::array<VectorPtr, 2>{args[0], interleave(type, args.last(1), rows)});
  return pick_lists(type, pool.children(), args.first(2), rows, [&](std::size_t row, Places& places) {
    const std::int64_t index = args[1]->at<std::int32_t>(row);
    if (index == 0) fail("INVALID_INDEX_OF_ZERO", "there is no element 0: the first is 1, and the last -1");
    const auto [first, count] = pool.elements(0, row);
    const std::int64_t at = index > 0 ? index - 1 : index + count + 1;
    const auto before = static_cast<std::uint32_t>(std::clamp<std::int64_t>(at, 0, count));
    check_element_count(places.size() + std::abs(at));
    append_places(places, {first, before});
    places.insert(places.end(), std::max<std::int64_t>(at - count, 0), kNoRow);
    places.push_back(pool.elements(1, row).first);
    places.insert(places.end(), std::max<std::int64_t>(-at, 0), kNoRow);
    append_places(places, {first + before, count - before});
  });
}

enum class SetOperation : std::uint8_t { unite, intersect, except };

TypedKernel combine_sets(SetOperation operation) {
  return [operation](const Type& type, Arguments args, std::size_t rows) {
    const ElementPool pool(args);
    PlaceSet set(*pool.children()[0], true);
    const bool unites = operation == SetOperation::unite;
    return pick_lists(type, pool.children(), args, rows, [&](std::size_t row, Places& places) {
      set.assign(unites ? ListEntry{} : pool.elements(1, row));
      for (std::size_t list = 0; list < (unites ? args.size() : 1); ++list) {
        const auto [first, count] = pool.elements(list, row);
        for (std::uint32_t place = first; place < first + count; ++place)
          if (operation == SetOperation::intersect ? set.erase(place) : set.insert(place)) places.push_back(place);
      }
    });
  };
}

ExprPtr bind_sets(CallSite& site) {
  const Type type = unify_arrays(site);
  return make_call(site.name, type, site.args);
}

ExprPtr bind_zip(CallSite& site) {
  Schema fields;
  for (std::size_t i = 0; i < site.args.size(); ++i)
    fields.push_back({field_name_of(*site.args[i]).value_or(std::to_string(i)), require_array(site, i).child()});
  return make_call(site.name, Type::array(Type::structure(std::move(fields)), false), site.args);
}

VectorPtr zip(const Type& type, Arguments args, std::size_t rows) {
  std::vector<VectorPtr> fields;
  const VectorPtr lists = align_arrays(args, rows, fields);
  return with_children(lists, type, {make_struct(type.child(), fields, fields.empty() ? 0 : fields[0]->size)});
}

}  // namespace

void add_array_functions(Functions& functions) {
  constexpr Traits kSafe = Traits::strict_infallible;
  add_nested(functions, "array(value, ...)", "An array of these values.", 0, kAnyNumber, bind_array, interleave,
             Traits::infallible);
  add_nested(functions, "array_concat", {}, 1, kAnyNumber, bind_array_concat, join_lists, kSafe);
  add_nested(functions, "array_reverse", {}, 1, 1, bind_same_array, reverse, kSafe);
  add_nested(functions, "array_sort_nulls_last", {}, 1, 1, bind_orderable_array, sort, kSafe);
  add_nested(functions, "sort_array(array[, ascending])", "The elements in order, with null as the least.", 1, 2,
             bind_sort, sort, kSafe);
  Function& shuffle =
      add_nested(functions, "shuffle(array[, seed])", "The elements in a random order.", 1, 2, bind_shuffle, {}, kSafe);
  shuffle.compile = compile_shuffle;
  shuffle.deterministic = false;
  add_nested(functions, "flatten(arrays)", "The elements of an array's arrays.", 1, 1, bind_flatten, flatten_arrays,
             kSafe);
  add_nested(functions, "slice(array, start, length)", "A run of elements, from 1, or from the end if negative.", 3, 3,
             bind_slice, slice_arrays, Traits::strict);
  add_nested(functions, "array_compact(array)", "The elements that are not null.", 1, 1, bind_same_array, without_nulls,
             kSafe);
  add_nested(functions, "array_remove(array, value)", "The elements that do not equal the value.", 2, 2, bind_remove,
             remove, kSafe);
  add_nested(functions, "array_repeat(value, count)", "An array of so many copies.", 2, 2, bind_repeat, repeat_element);
  add_nested(functions, "array_insert(array, index, value)",
             "Puts a value at an index from 1, or from the end if negative, padding with nulls.", 3, 3, bind_insert,
             insert);
  add_nested(functions, "array_append(array, value)", "Adds a last element.", 2, 2, bind_insert_at(-1));
  add_nested(functions, "array_prepend(array, value)", "Adds a first element.", 2, 2, bind_insert_at(1));
  add_nested(functions, "array_distinct(array)", "The first of each distinct element.", 1, 1, bind_orderable_array,
             combine_sets(SetOperation::unite), kSafe);
  add_nested(functions, "array_union(a, b)", "The distinct elements of either.", 2, 2, bind_sets,
             combine_sets(SetOperation::unite), kSafe);
  add_nested(functions, "array_intersect(a, b)", "The distinct elements of both.", 2, 2, bind_sets,
             combine_sets(SetOperation::intersect), kSafe);
  add_nested(functions, "array_except(a, b)", "The distinct elements of a that b lacks.", 2, 2, bind_sets,
             combine_sets(SetOperation::except), kSafe);
  add_nested(functions, "arrays_zip(array, ...)", "A struct for each index, padded with nulls.", 0, kAnyNumber,
             bind_zip, zip, kSafe);
}

}  // namespace sluice::sql
