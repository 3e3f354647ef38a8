// Functions whose value depends on where a row is: random numbers, and the numbers of rows and partitions.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/functions/seeds.hpp"
#include "sluice/sql/functions/xor_shift.hpp"

namespace sluice::sql {
namespace {

ExprPtr seed_of(const CallSite& site, std::size_t index) { return literal(TypeId::int64, seed_argument(site, index)); }

XorShift generator_of(const Expr& call, const Compiler& compiler) {
  return XorShift(static_cast<std::uint64_t>(call.args.back()->value.integer()) + compiler.partition());
}

/// `next` gives the value of each row in turn.
template <class Next>
Evaluator generated(const Expr& call, Next next) {
  return [type = call.type, next](const Batch& batch) mutable -> VectorPtr {
    const NewVector out = make_vector(type, batch.rows);
    TextHeap heap(*out);
    for (std::size_t row = 0; row < batch.rows; ++row) detail::store(*out, heap, row, next());
    return out;
  };
}

ExprPtr bind_random(CallSite& site) { return make_call(site.name, TypeId::float64, {seed_of(site, 0)}); }

Evaluator compile_random(const Expr& call, const Compiler& compiler) {
  return generated(call, [generator = generator_of(call, compiler), normal = call.name == "randn"]() mutable {
    return normal ? generator.normal() : generator.uniform();
  });
}

ExprPtr bind_uniform(CallSite& site) {
  for (std::size_t i = 0; i < 2; ++i) {
    if (site.args[i]->type.is(TypeId::null)) coerce_argument(site, i, TypeId::float64);
    if (!site.args[i]->type.is_numeric()) fail_argument_type(site, i, "NUMERIC");
    static_cast<void>(constant_argument(site, i));
  }
  const Type& a = site.args[0]->type;
  const Type& b = site.args[1]->type;
  const Type& type = a.is_float() != b.is_float() ? (a.is_float() ? a : b) : a.id() > b.id() ? a : b;
  const ExprPtr low = cast_to(site.args[0], TypeId::float64);
  const ExprPtr width = bind_other(site, "-", {cast_to(site.args[1], TypeId::float64), low});
  const ExprPtr fraction = bind_other(site, "rand", {seed_of(site, 2)});
  return cast_to(bind_other(site, "+", {low, bind_other(site, "*", {width, fraction})}), type);
}

ExprPtr bind_random_text(CallSite& site) {
  coerce_argument(site, 0, TypeId::int32);
  const Value length = constant_argument(site, 0);
  if (!length.is_null() && length.integer() < 0)
    fail("INVALID_PARAMETER_VALUE.LENGTH", fmt::format("the length of `randstr` is negative: {}", length.integer()));
  return make_call(site.name, TypeId::string,
                   {integer_literal(length.is_null() ? 0 : length.integer()), seed_of(site, 1)});
}

Evaluator compile_random_text(const Expr& call, const Compiler& compiler) {
  const auto length = static_cast<std::size_t>(call.args[0]->value.integer());
  return generated(call, [generator = generator_of(call, compiler), length]() mutable {
    constexpr std::string_view kAlphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    std::string text(length, ' ');
    for (char& c : text)
      c = kAlphabet[static_cast<std::size_t>(
          std::abs(static_cast<std::int32_t>(generator.bits(32)) % std::ssize(kAlphabet)))];
    return text;
  });
}

Evaluator compile_row_id(const Expr& call, const Compiler& compiler) {
  constexpr unsigned kRowBits = 33;
  return generated(call, [next = std::int64_t{compiler.partition()} << kRowBits]() mutable { return next++; });
}

Evaluator compile_partition_id(const Expr& /*call*/, const Compiler& compiler) {
  return compiler.compile(integer_literal(compiler.partition()));
}

}  // namespace

Value seed_argument(const CallSite& site, std::size_t index) {
  if (index >= site.args.size()) {
    std::random_device device;
    return Value::of_integer(std::uniform_int_distribution<std::int64_t>()(device));
  }
  const Type& type = site.args[index]->type;
  const bool is_integer = type.is(TypeId::int32) || type.is(TypeId::int64) || type.is(TypeId::null);
  if (!is_integer || !is_foldable(site.args[index])) {
    const std::string message = fmt::format("the seed of `{}` must be a constant INT or BIGINT", site.name);
    if (site.name == "uuid" || site.name == "shuffle") fail("INVALID_PARAMETER_VALUE.LONG", message);
    if (index == 0 && !is_foldable(site.args[0])) fail("SEED_EXPRESSION_IS_UNFOLDABLE", message);
    if (!is_integer) fail_argument_type(site, index, "INT or BIGINT");
  }
  const Value seed = constant_argument(site, index);
  return seed.is_null() ? Value::of_integer(0) : seed;
}

void add_random_functions(Functions& functions) {
  const auto add = [&functions](Function function, Evaluator (*compile)(const Expr&, const Compiler&)) {
    function.compile = compile;
    function.deterministic = false;
    function.infallible = true;
    functions.push_back(std::move(function));
  };
  const auto returning = [](TypeId type) { return [type](CallSite& site) { return make_call(site.name, type, {}); }; };
  add(rewritten("rand([seed])", "A random double from 0 up to 1.", 0, 1, bind_random, {"random"}), compile_random);
  add(rewritten("randn([seed])", "A random double from the standard normal distribution.", 0, 1, bind_random),
      compile_random);
  add(rewritten("randstr(length[, seed])", "Random letters and digits.", 1, 2, bind_random_text), compile_random_text);
  functions.push_back(rewritten("uniform(low, high[, seed])", "A random number between two constants, of their type.",
                                2, 3, bind_uniform));
  add(rewritten("monotonically_increasing_id()",
                "A BIGINT that no other row has: the partition times 2^33, plus the row.", 0, 0,
                returning(TypeId::int64)),
      compile_row_id);
  add(rewritten("spark_partition_id()", "The number of the row's partition.", 0, 0, returning(TypeId::int32)),
      compile_partition_id);
}

}  // namespace sluice::sql
