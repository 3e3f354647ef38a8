// AND, OR, NOT and the tests for null.
#include <algorithm>
#include <array>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/row_kernel.hpp"

namespace sluice::sql {
namespace {

/// With under one row in so many still open, picking them out costs less than computing a cheap term for all.
constexpr std::size_t kSparse = 16;

/// It cannot fail, and takes about as long as picking rows out would.
bool is_cheap(const ExprPtr& expr) {
  if (expr->is_column() || expr->is_literal()) return !expr->type.is_nested();
  constexpr std::array<std::string_view, 13> kCheap = {"=",  "!=",  "<",  "<=",  ">",      ">=",       "<=>",
                                                       "in", "and", "or", "not", "isnull", "isnotnull"};
  const bool cheap = expr->is_call("cast")
                         ? is_lossless(expr->args[0]->type, expr->type)
                         : expr->kind == Expr::Kind::call && std::ranges::count(kCheap, expr->name) > 0;
  return cheap && std::ranges::all_of(expr->args, is_cheap);
}

/// AND or OR. A row is open until a term decides it, by being false for AND or true for OR.
class Junction {
 public:
  Junction(const Expr& call, const Compiler& compiler) : decisive_(call.name == "or" ? 1 : 0) {
    terms_.reserve(call.args.size());
    for (const ExprPtr& arg : call.args) terms_.push_back({PartialEvaluator(compiler, arg), is_cheap(arg)});
  }

  VectorPtr operator()(const Batch& batch) {
    const std::size_t rows = batch.rows;
    const NewVector out = make_vector(TypeId::boolean, rows);
    std::uint8_t* const open = out->values<std::uint8_t>();
    std::fill_n(open, rows, 1);
    std::size_t open_rows = rows;
    for (const Term& term : terms_) {
      if (open_rows == 0) break;
      if (open_rows == rows || (term.cheap && open_rows * kSparse > rows))
        open_rows = close_all(*flatten(term.evaluate(batch, all_rows(rows))), *out);
      else
        open_rows = close_some(term, batch, *out);
    }
    if (std::uint8_t* const unknown = out->nulls)
      for (std::size_t row = 0; row < rows; ++row) unknown[row] &= open[row];
    if (decisive_ != 0)
      for (std::size_t row = 0; row < rows; ++row) open[row] ^= 1U;
    return out;
  }

 private:
  struct Term {
    PartialEvaluator evaluate;
    bool cheap;
  };

  // These return how many rows stay open.

  std::size_t close_all(const Vector& term, Vector& out) const {
    std::uint8_t* const unknown = term.nulls == nullptr ? nullptr : out.writable_nulls();
    return vectorised([open = out.values<std::uint8_t>(), values = term.values<std::uint8_t>(), nulls = term.nulls,
                       unknown, rows = out.size, decisive = decisive_] {
      std::uint32_t count = 0;
      if (nulls == nullptr) {
        for (std::size_t row = 0; row < rows; ++row) count += open[row] &= values[row] ^ decisive;
      } else {
        for (std::size_t row = 0; row < rows; ++row) count += open[row] &= (values[row] ^ decisive) | nulls[row];
        for (std::size_t row = 0; row < rows; ++row) unknown[row] |= nulls[row];
      }
      return count;
    });
  }

  std::size_t close_some(const Term& term, const Batch& batch, Vector& out) {
    Vector open;  // without the nulls
    open.size = out.size;
    open.data = out.data;
    rows_.resize(out.size);
    const Selection rows(rows_.data(), select_true(open, rows_.data()));
    const VectorPtr values = flatten(term.evaluate(batch, rows));
    std::size_t count = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const bool unknown = values->nulls != nullptr && values->nulls[i] != 0;
      if (unknown) out.set_null(rows[i]);
      count += out.values<std::uint8_t>()[rows[i]] = unknown ? 1 : values->values<std::uint8_t>()[i] ^ decisive_;
    }
    return count;
  }

  std::uint8_t decisive_;
  std::vector<Term> terms_;
  std::vector<std::uint32_t> rows_;
};

ExprPtr bind_junction(CallSite& site) {
  ExprPtr so_far = site.args[0];
  Exprs terms;
  for (std::size_t i = 1; i < site.args.size(); ++i) {
    CallSite pair{site.name, {so_far, site.args[i]}, site.environment};
    coerce_operands(pair);
    const Type& type = pair.args[0]->type;
    if (!type.is(TypeId::boolean) && !type.is(TypeId::null)) fail_operand_type(pair, "BOOLEAN");
    so_far = boolean_literal(true);
  }
  for (const ExprPtr& arg : site.args) {
    if (arg->is_call(site.name))
      terms.insert(terms.end(), arg->args.begin(), arg->args.end());
    else
      terms.push_back(cast_to(arg, TypeId::boolean));
  }
  return make_call(site.name, TypeId::boolean, std::move(terms));
}

Function junction(std::string_view name, std::string_view usage, std::string_view summary) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .least_args = 2,
          .most_args = kAnyNumber,
          .bind = bind_junction,
          .compile = [](const Expr& call, const Compiler& compiler) { return Evaluator(Junction(call, compiler)); },
          .infallible = true};
}

VectorPtr negate(Arguments args, std::size_t rows) {
  const NewVector out = strict_result(TypeId::boolean, args, rows);
  tight_loop<std::int8_t, std::int8_t>(*args[0], *out, [](std::int8_t value) { return value == 0; });
  return out;
}

Evaluator compile_null_test(const Expr& call, const Compiler& compiler) {
  // Not by apply(), which would gather a dictionary's values only to look at their nulls.
  return [argument = compiler.compile(call.args[0]), wanted = call.name == "isnull"](const Batch& batch) -> VectorPtr {
    const VectorPtr in = argument(batch);
    if (in->stored().nulls == nullptr)
      return make_constant(TypeId::boolean, Value::of_integer(wanted ? 0 : 1), batch.rows);
    const NewVector out = make_vector(TypeId::boolean, batch.rows);
    std::uint8_t* const values = out->values<std::uint8_t>();
    const std::uint8_t flip = wanted ? 0 : 1;
    if (in->is_flat())
      std::transform(in->nulls, in->nulls + batch.rows, values, [flip](std::uint8_t null) { return null ^ flip; });
    else
      for (std::size_t row = 0; row < batch.rows; ++row) values[row] = in->is_null(row) == wanted ? 1 : 0;
    return out;
  };
}

Function null_test(std::string_view name, std::string_view usage, std::string_view summary) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .least_args = 1,
          .most_args = 1,
          .bind = [](CallSite& site) { return with_nullable(make_call(site.name, TypeId::boolean, site.args), false); },
          .compile = compile_null_test,
          .infallible = true};
}

}  // namespace

void add_logic_functions(Functions& functions) {
  functions.insert(
      functions.end(),
      {junction("and", "a AND b", "False if either is, and else null if either is. Where a is false, b cannot fail."),
       junction("or", "a OR b", "True if either is, and else null if either is. Where a is true, b cannot fail."),
       {.name = "not",
        .aliases = {"!"},
        .usage = "NOT a",
        .summary = "The opposite of a boolean.",
        .least_args = 1,
        .most_args = 1,
        .bind = signature({TypeId::boolean}, TypeId::boolean),
        .compile = [](const Expr& call, const Compiler& compiler) { return compiler.apply(call, negate); },
        .strict = true,
        .infallible = true},
       null_test("isnull", "isnull(value)", "Whether the value is null."),
       null_test("isnotnull", "isnotnull(value)", "Whether the value is not null.")});
}

}  // namespace sluice::sql
