// uuid(), version(), and the names of the functions of text and time that Spark has and Sluice has not.
#include <fmt/format.h>

#include <random>

#include "sluice/base/random.hpp"
#include "sluice/sql/functions/scalar.hpp"

namespace sluice::sql {
namespace {

/// The seed is drawn now, so that a task that runs again makes the same ids.
ExprPtr bind_uuid(CallSite& site) {
  if (!site.args.empty()) refuse("a seed for `uuid`");
  std::random_device device;
  return make_call("uuid", TypeId::string, {}, false,
                   Value::of_integer(std::uniform_int_distribution<std::int64_t>()(device)));
}

Evaluator compile_uuid(const Expr& call, const Compiler& compiler) {
  Random random(static_cast<std::uint64_t>(call.value.integer()), compiler.partition());
  return compiler.apply(call, row_kernel<>(call.type, [random]() mutable {
                          const std::uint64_t high = random();
                          const std::uint64_t low = random();
                          return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, high >> 16U & 0xFFFFU,
                                             high & 0xFFFU, low >> 50U | 0x8000U, low & 0xFFFF'FFFF'FFFFU);
                        }));
}

}  // namespace

void add_identifier_functions(Functions& functions) {
  functions.push_back({.name = "uuid",
                       .usage = "uuid()",
                       .summary = "A random UUID of version 4.",
                       .most_args = 1,
                       .bind = bind_uuid,
                       .compile = compile_uuid,
                       .deterministic = false,
                       .infallible = true});
  functions.push_back(rewritten("version()", "The version of Spark whose SQL this is, and then `sluice`.", 0, 0,
                                [](CallSite&) { return string_literal("4.1.2 sluice"); }));
  for (const std::string_view name : {"collate", "collation", "sentences", "window", "session_window", "window_time",
                                      "current_time", "make_time", "time_diff", "time_trunc", "to_time", "try_to_time"})
    functions.push_back({.name = name, .most_args = kAnyNumber, .bind = [](CallSite& site) -> ExprPtr {
                           refuse(fmt::format("the function `{}`", site.name));
                         }});
}

}  // namespace sluice::sql
