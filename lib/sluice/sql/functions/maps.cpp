// Making maps, and taking them apart.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

ExprPtr bind_map(CallSite& site) {
  if (site.args.size() % 2 != 0) fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`map` takes keys and values in pairs");
  std::array<Exprs, 2> halves;
  for (std::size_t i = 0; i < site.args.size(); ++i) halves[i % 2].push_back(site.args[i]);
  for (Exprs& half : halves)
    if (!half.empty()) unify(half, site.name);  // so that an error names this function
  return bind_call("map_from_arrays",
                   {bind_call("array", halves[0], site.environment), bind_call("array", halves[1], site.environment)},
                   site.environment);
}

ExprPtr bind_from_arrays(CallSite& site) {
  const Type keys = require_array(site, 0);
  const Type values = require_array(site, 1);
  return make_call(site.name, checked_map_type(site, keys.child(), values.child(), values.fields()[0].nullable),
                   site.args);
}

VectorPtr from_arrays(const Type& type, Arguments args, std::size_t rows) {
  std::vector<VectorPtr> children;
  const VectorPtr lists = align_arrays(args, rows, children);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint32_t keys = elements_at(*args[0], row).count;
    const std::uint32_t values = elements_at(*args[1], row).count;
    if (!lists->is_null(row) && keys != values)
      fail("MAP_KEY_VALUE_DIFF_SIZES", fmt::format("a map cannot have {} keys and {} values", keys, values));
  }
  return check_keys(with_children(lists, type, std::move(children)));
}

ExprPtr bind_from_entries(CallSite& site) {
  const Type array = site.args[0]->type;
  if (!array.is(TypeId::array) || !array.child().is(TypeId::structure) || array.child().fields().size() != 2)
    fail_argument_type(site, 0, "ARRAY of pair STRUCT");
  const Type& entry = array.child();
  return make_call(site.name, checked_map_type(site, entry.child(0), entry.child(1), entry.fields()[1].nullable),
                   site.args, array.fields()[0].nullable);
}

VectorPtr from_entries(const Type& type, Arguments args, std::size_t /*rows*/) {
  const VectorPtr lists = packed(args[0]);
  const Vector& entries = *lists->children[0];
  const NewVector maps = with_children(lists, type, entries.children);
  const Places owners = owners_of(*lists);
  for (std::size_t place = 0; place < entries.size; ++place)
    if (entries.is_null(place)) maps->set_null(owners[place]);
  return check_keys(maps);
}

ExprPtr bind_entries(CallSite& site) {
  const Type map = require_map(site);
  return make_call(site.name, Type::array(Type::structure({map.fields().begin(), map.fields().end()}), false),
                   site.args);
}

VectorPtr entries(const Type& type, Arguments args, std::size_t /*rows*/) {
  return with_children(args[0], type, {make_struct(type.child(), args[0]->children, args[0]->children[0]->size)});
}

void add_half(Functions& functions, std::string_view usage, std::string_view summary, std::size_t child) {
  add_nested(
      functions, usage, summary, 1, 1,
      [child](CallSite& site) {
        const Type map = require_map(site);
        return make_call(site.name, Type::array(map.child(child)), site.args);
      },
      [child](const Type& type, Arguments args, std::size_t) {
        return with_children(args[0], type, {args[0]->children[child]});
      },
      Traits::strict_infallible);
}

ExprPtr bind_map_concat(CallSite& site) {
  if (site.args.empty()) return literal(Type::map(TypeId::string, TypeId::string), Value::of_list({}));
  for (const ExprPtr& arg : site.args)
    if (!arg->type.is(TypeId::map))
      fail_mismatch(site, "MAP_CONCAT_DIFF_TYPES", fmt::format("it takes maps, and has {}", arg->type.sql()));
  const Type type = unify(site.args, site.name);
  return make_call(site.name, type, site.args);
}

VectorPtr concat(const Type& type, Arguments args, std::size_t rows) {
  return check_keys(join_lists(type, args, rows));
}

/// As map_from_entries(transform(split(text, pairs), pair -> struct(halves[0], halves[1]))), where halves is
/// split(pair, separator, 2).
ExprPtr bind_from_text(CallSite& site) {
  if (site.args.size() == 1) site.args.push_back(string_literal(","));
  if (site.args.size() == 2) site.args.push_back(string_literal(":"));
  for (std::size_t i = 0; i < site.args.size(); ++i) require_type(site, i, TypeId::string);
  const auto call = [&site](std::string name, Exprs args) {
    return bind_call(std::move(name), std::move(args), site.environment);
  };
  const auto each = [&call](const ExprPtr& array, FunctionRef<ExprPtr(const ExprPtr&)> body_of) {
    const ExprPtr element = reference(new_attribute("x", array->type.child(), false));
    return call("transform", {array, make_lambda(body_of(element), {element})});
  };
  const ExprPtr halves = each(call("split", {site.args[0], site.args[1]}), [&](const ExprPtr& pair) {
    return call("split", {pair, site.args[2], integer_literal(2)});
  });
  const ExprPtr map =
      call("map_from_entries", {each(halves, [&](const ExprPtr& half) {
             return call("struct", {call("get", {half, integer_literal(0)}), call("get", {half, integer_literal(1)})});
           })});
  return site.args[2]->nullable ? call("if", {call("isnull", {site.args[2]}), literal(map->type, {}), map}) : map;
}

}  // namespace

void add_map_functions(Functions& functions) {
  add_nested(functions, "map(key, value, ...)", "A map of these entries, whose keys must differ.", 0, kAnyNumber,
             bind_map);
  add_nested(functions, "map_from_arrays(keys, values)", "A map of two arrays of one length.", 2, 2, bind_from_arrays,
             from_arrays, Traits::strict);
  add_nested(functions, "map_from_entries(array)", "A map of structs that are each a key and a value.", 1, 1,
             bind_from_entries, from_entries, Traits::strict);
  add_nested(functions, "map_concat(map, ...)", "The entries of all the maps.", 0, kAnyNumber, bind_map_concat, concat,
             Traits::strict);
  add_nested(functions, "str_to_map(text[, between_pairs[, within_pair]])",
             "A map of text that two regular expressions split; by default a comma and a colon.", 1, 3, bind_from_text);
  add_nested(functions, "map_entries(map)", "An array of structs of key and value.", 1, 1, bind_entries, entries,
             Traits::strict_infallible);
  add_half(functions, "map_keys(map)", "An array of the keys.", 0);
  add_half(functions, "map_values(map)", "An array of the values.", 1);
}

}  // namespace sluice::sql
