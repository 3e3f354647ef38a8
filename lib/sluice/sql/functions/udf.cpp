// The functions that the parser and the session put into plans, and that the reference page leaves out.
#include "sluice/sql/functions/udf.hpp"

#include <fmt/format.h>

#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

Evaluator compile_udf(const Expr& call, const Compiler& compiler) {
  const Value::List& payload = call.value.list();
  auto* const make = serial::function_with_id<MakeUdfKernel>(static_cast<serial::FunctionId>(payload[0].integer()));
  return compiler.apply(call, make(std::as_bytes(std::span(payload[1].text()))));
}

/// Spaces past the call's length are dropped, and anything else there is an error.
Evaluator compile_fit_varchar(const Expr& call, const Compiler& compiler) {
  const auto fit = [most = call.value.integer()](std::string_view text) {
    std::size_t end = 0;
    for (std::int64_t count = 0; end < text.size(); ++end) {
      count += (static_cast<unsigned char>(text[end]) & 0xC0U) != 0x80 ? 1 : 0;
      if (count > most) break;
    }
    if (text.find_first_not_of(' ', end) != std::string_view::npos)
      fail("EXCEED_LIMIT_LENGTH", fmt::format("'{:.40}' is too long for VARCHAR({})", text, most));
    return text.substr(0, end);
  };
  return compiler.apply(call, row_kernel<std::string_view>(call.type, fit));
}

/// Unlike NOT, it takes no string for a boolean.
ExprPtr bind_is_unknown(CallSite& site) {
  const Type& type = site.args[0]->type;
  if (!type.is(TypeId::boolean) && !type.is(TypeId::null)) fail_argument_type(site, 0, "BOOLEAN");
  return bind_call("isnull", site.args, site.environment);
}

}  // namespace

Value udf_payload(serial::FunctionId make, ByteSpan closure) {
  return Value::of_list(
      {Value::of_integer(make), Value::of_text({reinterpret_cast<const char*>(closure.data()), closure.size()})});
}

void add_session_functions(Functions& functions) {
  functions.push_back({.name = "isunknown", .least_args = 1, .most_args = 1, .bind = bind_is_unknown});
  functions.push_back({.name = "udf", .most_args = kAnyNumber, .compile = compile_udf});
  add_foreign_functions(functions);
  functions.push_back({.name = "fit_varchar", .compile = compile_fit_varchar, .strict = true});
}

}  // namespace sluice::sql
