// Functions that give one value for an array or a map: an element, a size, a position.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// `pick(row, elements)` gives a place in the last child of the first argument. Null where an argument is.
VectorPtr pick_elements(Arguments args, std::size_t rows, FunctionRef<std::uint32_t(std::size_t, ListEntry)> pick) {
  Places places(rows, kNoRow);
  for (std::size_t row = 0; row < rows; ++row)
    if (!args.front()->is_null(row) && !args.back()->is_null(row)) places[row] = pick(row, args[0]->at<ListEntry>(row));
  return take_or_null(args[0]->children.back(), places);
}

/// `answer(row, elements)` gives an optional T. Null where an argument is.
template <class T, class Answer>
VectorPtr answer_each(const Type& type, Arguments args, std::size_t rows, Answer answer) {
  const NewVector out = strict_result(type, args, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    if (out->is_null(row)) continue;
    const std::optional<T> value = answer(row, args[0]->at<ListEntry>(row));
    if (!value) out->set_null(row);
    out->values<T>()[row] = value.value_or(T{});
  }
  return out;
}

bool has_null(const Vector& values, ListEntry elements) {
  return values.nulls != nullptr && std::memchr(values.nulls + elements.first, 1, elements.count) != nullptr;
}

/// From 1, negative indexes count from the end. An index out of range is `error`, or without one gives null.
TypedKernel by_index(bool from_one, std::string_view error) {
  return [=](const Type&, Arguments args, std::size_t rows) {
    return pick_elements(args, rows, [&](std::size_t row, ListEntry elements) {
      const std::int64_t index = args[1]->at<std::int64_t>(row);
      if (from_one && index == 0)
        fail("INVALID_INDEX_OF_ZERO", "there is no element 0: the first is 1, and the last -1");
      const std::int64_t at = !from_one ? index : index > 0 ? index - 1 : index + elements.count;
      if (at >= 0 && at < elements.count) return static_cast<std::uint32_t>(elements.first + at);
      if (error.empty()) return kNoRow;
      fail(error, fmt::format("the index {} is out of bounds for an array of {} elements; {} gives NULL instead", index,
                              elements.count, from_one ? "try_element_at" : "get"));
    });
  };
}

VectorPtr by_key(const Type& /*type*/, Arguments args, std::size_t rows) {
  return pick_elements(args, rows, [&](std::size_t row, ListEntry elements) {
    return find_element(*args[0]->children[0], elements, *args[1], row);
  });
}

ExprPtr bind_index(CallSite& site) {
  const Type array = site.args[0]->type;
  if (!array.is(TypeId::array)) fail_argument_type(site, 0, "ARRAY");
  const Type& index = site.args[1]->type;
  if (site.name == "get")
    coerce_argument(site, 1, TypeId::int32);
  else if (!index.is_integer() && !index.is(TypeId::null))
    fail_argument_type(site, 1, "INTEGRAL");
  coerce_argument(site, 1, TypeId::int64);
  return typed_call(site, array.child());
}

ExprPtr bind_key(CallSite& site) {
  const Type map = require_map(site);
  coerce_argument(site, 1, map.child(0));
  return typed_call(site, map.child(1));
}

/// Casts a map and a key so that their keys have one type.
void unify_keys(CallSite& site, bool widens) {
  const Type map = require_map(site);
  const std::optional<Type> key = element_type_for(map.child(0), site.args[1]->type, widens);
  if (!key)
    fail_mismatch(site, "MAP_FUNCTION_DIFF_TYPES",
                  fmt::format("{} is no key of {}", site.args[1]->type.sql(), map.sql()));
  site.args = {cast_to(site.args[0], Type::map(*key, map.child(1))), cast_to(site.args[1], *key)};
}

ExprPtr bind_element_at(CallSite& site) {
  if (site.args[0]->type.is(TypeId::map)) {
    unify_keys(site, false);
    return bind_call("map_item", site.args, site.environment);
  }
  if (!site.args[0]->type.is(TypeId::array)) fail_argument_type(site, 0, "ARRAY or MAP");
  if (!site.args[1]->type.is_integer() || site.args[1]->type.is(TypeId::int64)) fail_argument_type(site, 1, "INT");
  return bind_index(site);
}

void reject_untyped_nulls(const CallSite& site) {
  if (std::ranges::any_of(site.args, [](const ExprPtr& arg) { return arg->type.is(TypeId::null); }))
    fail_mismatch(site, "NULL_TYPE", "an argument is a null of no type");
}

ExprPtr bind_contains_key(CallSite& site) {
  reject_untyped_nulls(site);
  unify_keys(site, true);
  return bind_call("array_contains", {bind_call("map_keys", {site.args[0]}, site.environment), site.args[1]},
                   site.environment);
}

ExprPtr bind_size(CallSite& site) {
  if (site.name == "array_size" || !site.args[0]->type.is(TypeId::map)) require_array(site);
  return make_call("size", TypeId::int32, site.args);
}

VectorPtr size(const Type& type, Arguments args, std::size_t rows) {
  return answer_each<std::int32_t>(type, args, rows, [](std::size_t, ListEntry elements) { return elements.count; });
}

ExprPtr bind_search(CallSite& site) {
  const bool contains = site.name == "array_contains";
  if (contains) reject_untyped_nulls(site);
  require_orderable(site, unify_element(site, 1, contains));
  return make_call(site.name, contains ? TypeId::boolean : TypeId::int64, site.args,
                   contains && site.args[0]->type.fields()[0].nullable);
}

VectorPtr contains(const Type& type, Arguments args, std::size_t rows) {
  const Vector& values = *args[0]->children[0];
  return answer_each<std::int8_t>(type, args, rows, [&](std::size_t row, ListEntry elements) -> std::optional<bool> {
    if (find_element(values, elements, *args[1], row) != kNoRow) return true;
    return has_null(values, elements) ? std::nullopt : std::optional(false);
  });
}

VectorPtr position(const Type& type, Arguments args, std::size_t rows) {
  return answer_each<std::int64_t>(type, args, rows, [&](std::size_t row, ListEntry elements) {
    const std::uint32_t place = find_element(*args[0]->children[0], elements, *args[1], row);
    return place == kNoRow ? 0 : place - elements.first + 1;
  });
}

ExprPtr bind_overlap(CallSite& site) {
  unify_arrays(site);
  return typed_call(site, TypeId::boolean);
}

VectorPtr overlap(const Type& type, Arguments args, std::size_t rows) {
  const ElementPool pool(args);
  const Vector& values = *pool.children()[0];
  PlaceSet left(values, true);
  return answer_each<std::int8_t>(type, args, rows, [&](std::size_t row, ListEntry) -> std::optional<bool> {
    const ListEntry a = pool.elements(0, row);
    const ListEntry b = pool.elements(1, row);
    if (a.count == 0 || b.count == 0) return false;
    left.assign(a);
    for (std::uint32_t place = b.first; place < b.first + b.count; ++place)
      if (!values.is_null(place) && left.find(place) != kNoRow) return true;
    return has_null(values, a) || has_null(values, b) ? std::nullopt : std::optional(false);
  });
}

ExprPtr bind_extreme_element(CallSite& site) {
  const Type element = require_array(site).child();
  require_orderable(site, element);
  return typed_call(site, element);
}

TypedKernel extreme(int sign) {
  return [sign](const Type&, Arguments args, std::size_t rows) {
    const Vector& values = *args[0]->children[0];
    return pick_elements(args, rows, [&](std::size_t, ListEntry elements) {
      std::uint32_t best = kNoRow;
      for (std::uint32_t place = elements.first; place < elements.first + elements.count; ++place)
        if (!values.is_null(place) && (best == kNoRow || sign * compare_rows(values, place, values, best) > 0))
          best = place;
      return best;
    });
  };
}

ExprPtr bind_join(CallSite& site) {
  coerce_argument(site, 0, Type::array(TypeId::string));
  for (std::size_t i = 1; i < site.args.size(); ++i) coerce_argument(site, i, TypeId::string);
  return make_call(site.name, TypeId::string, site.args);
}

VectorPtr join(const Type& type, Arguments args, std::size_t rows) {
  const NewVector out = strict_result(type, args, rows);
  TextHeap heap(*out);
  const Vector& values = *args[0]->children[0];
  std::string joined;
  for (std::size_t row = 0; row < rows; ++row) {
    if (out->is_null(row)) continue;
    const auto [first, count] = args[0]->at<ListEntry>(row);
    joined.clear();
    std::string_view separator;
    for (std::uint32_t place = first; place < first + count; ++place) {
      if (values.is_null(place) && args.size() < 3) continue;
      joined += std::exchange(separator, args[1]->at<Text>(row).view());
      joined += (values.is_null(place) ? args[2]->at<Text>(row) : values.at<Text>(place)).view();
    }
    out->values<Text>()[row] = heap.add(joined);
  }
  return out;
}

}  // namespace

void add_array_lookup_functions(Functions& functions) {
  constexpr Traits kSafe = Traits::strict_infallible;
  add_nested(functions, "array_item", {}, 2, 2, bind_index, by_index(false, "INVALID_ARRAY_INDEX"), Traits::strict);
  add_nested(functions, "map_item", {}, 2, 2, bind_key, by_key, kSafe);
  add_nested(functions, "get(array, index)", "The element at an index from 0, or null.", 2, 2, bind_index,
             by_index(false, {}), kSafe);
  add_nested(functions, "element_at(array | map, index | key)",
             "The element at an index from 1, or from the end if it is negative; or the value of a key.", 2, 2,
             bind_element_at, by_index(true, "INVALID_ARRAY_INDEX_IN_ELEMENT_AT"), Traits::strict);
  add_nested(functions, "try_element_at(array | map, index | key)", "As element_at, but null if it is out of range.", 2,
             2, bind_element_at, by_index(true, {}), Traits::strict);
  add_nested(functions, "size(array | map)", "The number of elements.", 1, 1, bind_size, size, kSafe).aliases = {
      "cardinality", "array_size"};
  add_nested(functions, "array_contains(array, value)", "Whether an element equals the value.", 2, 2, bind_search,
             contains, kSafe);
  add_nested(functions, "array_position(array, value)", "The index from 1 of the first equal element, or 0.", 2, 2,
             bind_search, position, kSafe);
  add_nested(functions, "map_contains_key(map, key)", "Whether the map has the key.", 2, 2, bind_contains_key);
  add_nested(functions, "arrays_overlap(a, b)", "Whether they share an element that is not null.", 2, 2, bind_overlap,
             overlap, kSafe);
  add_nested(functions, "array_min(array)", "The least element.", 1, 1, bind_extreme_element, extreme(-1), kSafe);
  add_nested(functions, "array_max(array)", "The greatest element.", 1, 1, bind_extreme_element, extreme(1), kSafe);
  add_nested(functions, "array_join(array, separator[, null_text])", "The elements as one string.", 2, 3, bind_join,
             join, kSafe);
}

}  // namespace sluice::sql
