#include "sluice/sql/functions/argument_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

void fail_mismatch(const CallSite& site, std::string_view subclass, const std::string& why) {
  fail(fmt::format("DATATYPE_MISMATCH.{}", subclass), fmt::format("cannot resolve `{}`: {}", site.name, why));
}

void require_type(CallSite& site, std::size_t index, const Type& type) {
  ExprPtr& arg = site.args[index];
  if (arg->type.is(TypeId::null)) arg = literal(type, {});
  if (!same_shape(arg->type, type)) fail_argument_type(site, index, type.sql());
}

void require_orderable(const CallSite& site, const Type& type) {
  if (!type.is_orderable()) fail_mismatch(site, "INVALID_ORDERING_TYPE", fmt::format("{} has no order", type.sql()));
}

Value fold_argument(CallSite& site, std::size_t index, const Type& type) {
  coerce_argument(site, index, type);
  if (!is_foldable(site.args[index]))
    fail_mismatch(site, "NON_FOLDABLE_INPUT", fmt::format("argument {} must be a constant {}", index + 1, type.sql()));
  site.args[index] = literal(type, evaluate_constant(site.args[index], site.environment));
  return site.args[index]->value;
}

Value fold_present_argument(CallSite& site, std::size_t index, const Type& type) {
  Value value = fold_argument(site, index, type);
  if (value.is_null()) fail_mismatch(site, "UNEXPECTED_NULL", fmt::format("argument {} must not be null", index + 1));
  return value;
}

bool holds_map(const Type& type) {
  return type.is(TypeId::map) || std::ranges::any_of(type.fields(), holds_map, &Field::type);
}

ExprPtr typed_call(const CallSite& site, Type type, bool nullable, Value value) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::call,
                                           .type = std::move(type),
                                           .nullable = nullable,
                                           .name = site.name,
                                           .args = site.args,
                                           .value = std::move(value)});
}

}  // namespace sluice::sql
