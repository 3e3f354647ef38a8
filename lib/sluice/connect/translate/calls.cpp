#include "sluice/connect/translate/calls.hpp"

#include <fmt/format.h>

#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

using sql::syntax::Expressions;
using sql::syntax::expr::Call;

/// Where SQL says IGNORE NULLS, the client has a last argument after the `count` of the function itself.
void take_null_treatment(Call& call, Expressions& args, std::size_t count) {
  if (args.size() != count + 1) return;
  const auto* flag = args.back()->as<sql::syntax::expr::Literal>();
  if (flag == nullptr || !flag->type.is(sql::TypeId::boolean) || flag->value.is_null())
    sql::fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
              fmt::format("the last argument of `{}` must be True or False", call.name));
  call.ignore_nulls = flag->value.integer() != 0;
  args.pop_back();
}

/// A loop that adds one condition after another makes a tree as high as it is long, and one call of them all is flat.
void flatten_chain(const Call& call, Expressions& args) {
  if (args.empty()) return;
  const sql::syntax::ExpressionPtr first = args.front();
  const auto* inner = first->as<Call>();
  if (inner == nullptr || inner->name != call.name || inner->over) return;
  args.erase(args.begin());
  args.insert_range(args.begin(), first->args);
}

}  // namespace

sql::syntax::ExpressionPtr call_of(std::string name, Expressions args, bool distinct) {
  name = sql::lower_case(name);
  Call call{.name = name, .distinct = distinct};
  if (name == "==") {
    call.name = "=";
  } else if (name == "when") {
    call.name = "case";
  } else if (name == "and" || name == "or") {
    flatten_chain(call, args);
  } else if (name == "nth_value") {
    take_null_treatment(call, args, 2);
  } else if (name == "lag" || name == "lead") {
    take_null_treatment(call, args, 3);
  }
  return sql::syntax::make_expression(std::move(call), std::move(args));
}

}  // namespace sluice::connect
