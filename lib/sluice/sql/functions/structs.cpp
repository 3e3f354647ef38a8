// Making structs, and reaching into nested values with `a.b` and `a[i]`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using NamedValues = std::vector<std::pair<std::string, ExprPtr>>;

/// The call's arguments are just the values; its type has their names.
ExprPtr struct_of(const NamedValues& values, const Environment& environment) {
  CallSite site{"named_struct", {}, environment};
  Schema fields;
  for (const auto& [name, value] : values) {
    fields.push_back({name, value->type, value->nullable});
    site.args.push_back(value);
  }
  return typed_call(site, Type::structure(std::move(fields)), false);
}

ExprPtr bind_named_struct(CallSite& site) {
  if (site.args.size() % 2 != 0)
    fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`named_struct` takes names and values in pairs");
  NamedValues values;
  for (std::size_t i = 0; i < site.args.size(); i += 2) {
    if (!site.args[i]->type.is(TypeId::string) || !is_foldable(site.args[i]))
      fail_mismatch(site, "CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING", "each name must be a constant string");
    values.emplace_back(fold_present_argument(site, i, TypeId::string).text(), site.args[i + 1]);
  }
  return struct_of(values, site.environment);
}

ExprPtr bind_struct(CallSite& site) {
  NamedValues values;
  for (const ExprPtr& arg : site.args)
    values.emplace_back(field_name_of(*arg).value_or(fmt::format("col{}", values.size() + 1)), arg);
  return struct_of(values, site.environment);
}

std::size_t position_of_field(const Type& type, const std::string& name) {
  const auto fields = type.fields();
  const auto is_named = [&name](const Field& field) { return same_name(field.name, name); };
  const auto count = std::ranges::count_if(fields, is_named);
  if (count == 0)
    fail("FIELD_NOT_FOUND", fmt::format("there is no field `{}` among `{}`", name,
                                        fmt::join(fields | std::views::transform(&Field::name), "`, `")));
  if (count > 1) fail("AMBIGUOUS_REFERENCE_TO_FIELDS", fmt::format("{} fields are named `{}`", count, name));
  return std::ranges::find_if(fields, is_named) - fields.begin();
}

ExprPtr get_field(const ExprPtr& base, std::size_t position) {
  const Field& field = base->type.fields()[position];
  return make_call("get_field", field.type, {base}, field.nullable, Value::of_integer(position));
}

ExprPtr bind_extraction(CallSite& site) {
  const ExprPtr base = site.args[0];
  const Expr& key = *site.args[1];
  const Type& type = base->type;
  const bool is_name = key.is_literal() && key.type.is(TypeId::string) && !key.value.is_null();
  if (type.is(TypeId::structure)) {
    if (!is_name) fail("INVALID_EXTRACT_FIELD_TYPE", "the name of a struct's field must be a string literal");
    return get_field(base, position_of_field(type, key.value.text()));
  }
  if (type.is(TypeId::array) && type.child().is(TypeId::structure) && is_name) {
    const std::size_t position = position_of_field(type.child(), key.value.text());
    const Field& field = type.child().fields()[position];
    return make_call("get_fields", Type::array(field.type, field.nullable || type.fields()[0].nullable), {base}, false,
                     Value::of_integer(position));
  }
  if (!type.is_nested())
    fail("INVALID_EXTRACT_BASE_FIELD_TYPE",
         fmt::format("only a struct, an array or a map has parts to extract, and this is {}", type.sql()));
  return bind_call(type.is(TypeId::array) ? "array_item" : "map_item", site.args, site.environment);
}

Evaluator compile_get_field(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [type = call.type, position = call.value.integer()](Arguments args, std::size_t) {
    if (args[0]->type.is(TypeId::structure)) return field_of(args[0], position);
    return VectorPtr(with_children(args[0], type, {field_of(args[0]->children[0], position)}));
  });
}

/// Sets the field at a dotted path, or drops it if there is no `value`.
ExprPtr update_field(const CallSite& site, const ExprPtr& base, std::string_view path, const ExprPtr& value) {
  if (!base->type.is(TypeId::structure))
    fail_mismatch(site, "UNEXPECTED_INPUT_TYPE", fmt::format("it needs a STRUCT, and has {}", base->type.sql()));
  const bool is_quoted = path.starts_with('`');
  const std::size_t dot = path.find('.', is_quoted ? path.find('`', 1) : 0);
  const std::string name(is_quoted ? path.substr(1, path.find('`', 1) - 1) : path.substr(0, dot));
  ExprPtr replacement = value;
  if (dot != std::string_view::npos)
    replacement = update_field(site, get_field(base, position_of_field(base->type, name)), path.substr(dot + 1), value);

  NamedValues values;
  bool found = false;
  for (std::size_t i = 0; i < base->type.fields().size(); ++i) {
    const std::string& old_name = base->type.fields()[i].name;
    const bool matches = same_name(old_name, name);
    found |= matches;
    if (!matches) values.emplace_back(old_name, get_field(base, i));
    if (matches && replacement) values.emplace_back(name, replacement);
  }
  if (!found && replacement) values.emplace_back(name, replacement);
  if (values.empty()) fail_mismatch(site, "CANNOT_DROP_ALL_FIELDS", "a struct must keep a field");
  ExprPtr updated = struct_of(values, site.environment);
  if (!base->nullable) return updated;
  return bind_call("if", {bind_call("isnull", {base}, site.environment), literal(updated->type, {}), updated},
                   site.environment);
}

ExprPtr bind_with_field(CallSite& site) {
  return update_field(site, site.args[0], fold_present_argument(site, 1, TypeId::string).text(), site.args[2]);
}

ExprPtr bind_drop_fields(CallSite& site) {
  ExprPtr result = site.args[0];
  for (std::size_t i = 1; i < site.args.size(); ++i)
    result = update_field(site, result, fold_present_argument(site, i, TypeId::string).text(), nullptr);
  return result;
}

}  // namespace

void add_struct_functions(Functions& functions) {
  add_nested(functions, "named_struct(name, value, ...)", "A struct with these fields.", 0, kAnyNumber,
             bind_named_struct, make_struct, Traits::infallible);
  add_nested(functions, "struct(value, ...)", "A struct whose fields are named after the columns, or col1 and so on.",
             0, kAnyNumber, bind_struct);
  add_nested(functions, "with_field(struct, path, value)", "The struct with a field added or replaced.", 3, 3,
             bind_with_field);
  add_nested(functions, "drop_fields(struct, path, ...)", "The struct without these fields.", 2, kAnyNumber,
             bind_drop_fields);
  add_nested(functions, "extract_value", {}, 2, 2, bind_extraction);
  for (const std::string_view name : {"get_field", "get_fields"})
    add_nested(functions, name, {}, 2, 2, bind_extraction, {}, Traits::strict_infallible).compile = compile_get_field;
}

}  // namespace sluice::sql
