// Functions that choose among their arguments. CASE and coalesce compute each only for the rows that reach it.
#include <algorithm>
#include <numeric>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Copies of a larger expression would make nested calls grow exponentially.
constexpr std::size_t kMostCopiedNodes = 64;

using Rows = std::vector<std::uint32_t>;

/// Puts a vector together from parts that each cover some rows. A later part overwrites an earlier one.
class Patchwork {
 public:
  Patchwork(const Type& type, std::size_t rows)
      : out_(make_vector(type, rows)), sources_(type.is_nested() ? rows : 0) {}

  /// `rows` ascend, and `part` has a row for each.
  void put(Selection rows, const VectorPtr& part) {
    if (out_->type.is_nested()) {
      for (const std::uint32_t row : rows) sources_[row] = part_rows_++;
      parts_.push_back(part);
      return;
    }
    const VectorPtr values = without_dictionary(part);
    out_->share_heaps(*values);
    with_physical(out_->type.physical(),
                  [&]<class T>(T) { scatter(values->values<T>(), values->is_flat(), rows, out_->values<T>()); });
    constexpr std::uint8_t kNotNull = 0;
    if (values->nulls != nullptr)
      scatter<std::uint8_t>(values->nulls, values->is_flat(), rows, out_->writable_nulls());
    else if (out_->nulls != nullptr)
      scatter(&kNotNull, false, rows, out_->nulls);
  }

  [[nodiscard]] VectorPtr finish() const {
    return out_->type.is_nested() ? take(concatenate(out_->type, parts_), sources_) : out_;
  }

 private:
  template <class T>
  void scatter(const T* from, bool flat, Selection rows, T* to) const {
    if (rows.size() == out_->size)
      flat ? std::copy_n(from, rows.size(), to) : std::fill_n(to, rows.size(), *from);
    else
      for (std::size_t i = 0; i < rows.size(); ++i) to[rows[i]] = from[flat ? i : 0];
  }

  NewVector out_;
  // Nested values are gathered at the end.
  std::vector<VectorPtr> parts_;
  Rows sources_;
  std::uint32_t part_rows_ = 0;
};

void reset(Rows& rows, std::size_t count) {
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0U);
}

class Case {
 public:
  Case(const Expr& call, const Compiler& compiler)
      : type_(call.type),
        plain_else_(!type_.is_nested() && (call.args.back()->is_literal() || call.args.back()->is_column())) {
    args_.reserve(call.args.size());
    for (const ExprPtr& arg : call.args) args_.emplace_back(compiler, arg);
  }

  VectorPtr operator()(const Batch& batch) {
    if (batch.rows == 0) return VectorBuilder(type_).finish();
    Patchwork out(type_, batch.rows);
    reset(open_, batch.rows);
    chosen_.resize(batch.rows);
    // Laying it under the others spares finding the rows that the last condition leaves.
    if (plain_else_) out.put(open_, args_.back()(batch, open_));
    for (std::size_t i = 0; i + 1 < args_.size() && !open_.empty(); i += 2) {
      const Selection chosen = choose(*args_[i](batch, open_), batch.rows, !plain_else_ || i + 3 < args_.size());
      if (chosen.size() == batch.rows) return args_[i + 1](batch, chosen);
      if (!chosen.empty()) out.put(chosen, args_[i + 1](batch, chosen));
    }
    if (!plain_else_ && !open_.empty()) out.put(open_, args_.back()(batch, open_));
    return out.finish();
  }

 private:
  /// The open rows that meet the condition. With `close`, they are open no longer.
  Selection choose(const Vector& condition, std::size_t rows, bool close) {
    const std::span chosen(chosen_.data(), select_true(condition, chosen_.data()));
    if (open_.size() < rows)
      for (std::uint32_t& row : chosen) row = open_[row];
    if (close && !chosen.empty()) {
      taken_.assign(rows, 0);
      for (const std::uint32_t row : chosen) taken_[row] = 1;
      std::size_t kept = 0;
      for (const std::uint32_t row : open_) {
        open_[kept] = row;
        kept += 1U - taken_[row];
      }
      open_.resize(kept);
    }
    return chosen;
  }

  Type type_;
  bool plain_else_;
  std::vector<PartialEvaluator> args_;
  Rows open_;
  Rows chosen_;
  std::vector<std::uint8_t> taken_;
};

Evaluator compile_coalesce(const Expr& call, const Compiler& compiler) {
  std::vector<PartialEvaluator> args;
  args.reserve(call.args.size());
  for (const ExprPtr& arg : call.args) args.emplace_back(compiler, arg);
  return [args = std::move(args), type = call.type, open = Rows()](const Batch& batch) mutable {
    VectorPtr values = args[0](batch, all_rows(batch.rows));
    if (values->stored().nulls == nullptr || batch.rows == 0) return values;
    Patchwork out(type, batch.rows);
    reset(open, batch.rows);
    out.put(open, values);
    for (const PartialEvaluator& next : std::span(args).subspan(1)) {
      std::size_t kept = 0;
      for (std::size_t i = 0; i < open.size(); ++i) {
        open[kept] = open[i];
        kept += values->is_null(i) ? 1 : 0;
      }
      if (kept == 0) break;
      open.resize(kept);
      values = next(batch, open);
      out.put(open, values);
    }
    return out.finish();
  };
}

ExprPtr bind_case(CallSite& site) {
  Exprs& args = site.args;
  if (args.size() % 2 == 0) args.push_back(literal(TypeId::null, {}));
  const auto is_condition = [&args](std::size_t i) { return i % 2 == 0 && i + 1 < args.size(); };
  Exprs results;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (!is_condition(i))
      results.push_back(args[i]);
    else if (args[i]->type.is(TypeId::null) && site.name == "if")
      args[i] = cast_to(args[i], TypeId::boolean);
    else if (!args[i]->type.is(TypeId::boolean))
      fail_argument_type(site, i, "BOOLEAN");
  }
  const Type type = unify(results, site.name);
  for (std::size_t i = 0; i < args.size(); ++i)
    if (!is_condition(i)) args[i] = results[i / 2];
  return with_nullable(make_call("case", type, args), std::ranges::any_of(results, &Expr::nullable));
}

ExprPtr bind_coalesce(CallSite& site) {
  const Type type = unify(site.args, site.name);
  return with_nullable(make_call("coalesce", type, site.args), std::ranges::all_of(site.args, &Expr::nullable));
}

ExprPtr bind_nullif(CallSite& site) {
  const ExprPtr other = site.args.size() > 1 ? site.args[1] : integer_literal(0);
  return computed_once(site.args[0], [&](const ExprPtr& value) {
    return bind_other(site, "if", {bind_other(site, "=", {value, other}), literal(value->type, {}), value});
  });
}

ExprPtr bind_nanvl(CallSite& site) {
  const auto is_single = [](const ExprPtr& arg) { return arg->type.is(TypeId::float32); };
  const bool single = is_single(site.args[0]) && (is_single(site.args[1]) || site.args[1]->type.is(TypeId::null));
  for (std::size_t i = 0; i < 2; ++i) coerce_argument(site, i, single ? TypeId::float32 : TypeId::float64);
  return computed_once(site.args[0], [&site](const ExprPtr& value) {
    return bind_other(site, "if", {bind_other(site, "isnan", {value}), site.args[1], value});
  });
}

ExprPtr bind_decode(CallSite& site) {
  return computed_once(site.args[0], [&site](const ExprPtr& value) {
    Exprs args(site.args.begin() + 1, site.args.end());
    for (std::size_t i = 0; i + 1 < args.size(); i += 2) args[i] = bind_other(site, "<=>", {value, args[i]});
    // Spark's default is a null string, which turns other results into strings or wider numbers.
    if (args.size() % 2 == 0) args.push_back(literal(TypeId::string, {}));
    return bind_other(site, "case", std::move(args));
  });
}

ExprPtr bind_extreme_argument(CallSite& site) {
  const Type type = unify(site.args, site.name, Widening::decimals);
  check_orderable(site, type);
  return with_nullable(make_call(site.name, type, site.args), std::ranges::all_of(site.args, &Expr::nullable));
}

/// The rows in which `next` is greater than `best`, or with a negative `sign` less, or in which only `best` is null.
void find_better(const Vector& next, const Vector& best, std::size_t rows, int sign, Rows& better) {
  better.resize(rows);
  std::size_t count = 0;
  const Vector& low = sign > 0 ? best : next;
  const Vector& high = sign > 0 ? next : best;
  const auto find = [&](auto is_less) {
    for (std::uint32_t row = 0; row < rows; ++row) {
      better[count] = row;
      count += next.is_null(row) ? 0 : best.is_null(row) || is_less(row);
    }
  };
  const auto find_as = [&]<class T>(T) {
    find([&](std::size_t row) { return sql_less(low.at<T>(row), high.at<T>(row)); });
  };
  if (next.type.physical() == Physical::int32)
    find_as(std::int32_t{});
  else if (next.type.physical() == Physical::int64)
    find_as(std::int64_t{});
  else if (next.type.physical() == Physical::float64)
    find_as(double{});
  else
    find([&](std::size_t row) { return compare_rows(low, row, high, row) < 0; });
  better.resize(count);
}

Evaluator compile_extreme(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [sign = call.name == "greatest" ? 1 : -1](Arguments args, std::size_t rows) {
    VectorPtr best = args[0];
    Rows better;
    for (const VectorPtr& arg : args.subspan(1)) {
      find_better(*arg, *best, rows, sign, better);
      if (better.empty()) continue;
      Patchwork out(best->type, rows);
      out.put(all_rows(rows), best);
      out.put(better, take(arg, better));
      best = out.finish();
    }
    return best;
  });
}

Function extreme(std::string_view name, std::string_view usage, std::string_view summary) {
  return {.name = name,
          .usage = usage,
          .summary = summary,
          .least_args = 2,
          .most_args = kAnyNumber,
          .bind = bind_extreme_argument,
          .compile = compile_extreme,
          .infallible = true};
}

VectorPtr raise_error(Arguments args, std::size_t) {
  fail("USER_RAISED_EXCEPTION", args[0]->is_null(0) ? "null" : std::string(args[0]->at<Text>(0).view()));
}

ExprPtr bind_assert(CallSite& site) {
  const ExprPtr message = site.args.size() > 1 ? site.args[1] : string_literal("the condition is not true");
  return bind_other(site, "if", {site.args[0], literal(TypeId::null, {}), bind_other(site, "raise_error", {message})});
}

/// The arguments of "let" are a value and a lambda of it.
Evaluator compile_let(const Expr& call, const Compiler& compiler) {
  const Expr& lambda = *call.args[1];
  std::vector<ColumnId> layout = compiler.layout();
  layout.push_back(lambda.args[1]->id);
  return [value = compiler.compile(call.args[0]), body = compiler.over(layout).compile(lambda.args[0]),
          columns = layout.size()](const Batch& batch) {
    Batch wider = batch;
    wider.columns.resize(columns);
    wider.columns.back() = value(batch);
    return body(wider);
  };
}

}  // namespace

ExprPtr computed_once(const ExprPtr& value, FunctionRef<ExprPtr(const ExprPtr&)> body) {
  std::size_t nodes = 0;
  for_each_node(value, [&nodes](const ExprPtr& node) { nodes += node->query ? kMostCopiedNodes + 1 : 1; });
  if (nodes <= kMostCopiedNodes && is_deterministic(value)) return body(value);
  const ExprPtr parameter = reference(new_attribute("value", value->type, value->nullable));
  const ExprPtr result = body(parameter);
  const auto lambda = std::make_shared<const Expr>(Expr{
      .kind = Expr::Kind::lambda, .type = result->type, .nullable = result->nullable, .args = {result, parameter}});
  return make_call("let", result->type, {value, lambda});
}

void add_conditional_functions(Functions& functions) {
  functions.insert(
      functions.end(),
      {{.name = "case",
        .aliases = {"when"},
        .usage = "CASE WHEN condition THEN result ... [ELSE result] END",
        .summary = "The result of the first condition that is true. The others are not computed.",
        .least_args = 2,
        .most_args = kAnyNumber,
        .bind = bind_case,
        .compile = [](const Expr& call, const Compiler& compiler) { return Evaluator(Case(call, compiler)); },
        .infallible = true},
       rewritten("if(condition, a, b)", "a where the condition is true, and else b.", 3, 3, bind_case),
       {.name = "coalesce",
        .usage = "coalesce(value, ...)",
        .summary = "The first value that is not null. Later ones are not computed.",
        .least_args = 1,
        .most_args = kAnyNumber,
        .bind = bind_coalesce,
        .compile = compile_coalesce,
        .infallible = true},
       rewritten("nvl(a, b)", "a, or b where a is null.", 2, 2, bind_coalesce, {"ifnull"}),
       rewritten("nvl2(value, a, b)", "a where the value is not null, and else b.", 3, 3,
                 [](CallSite& site) {
                   return bind_other(site, "if",
                                     {bind_other(site, "isnotnull", {site.args[0]}), site.args[1], site.args[2]});
                 }),
       rewritten("zeroifnull(value)", "The value, or 0 where it is null.", 1, 1,
                 [](CallSite& site) { return bind_other(site, "coalesce", {site.args[0], integer_literal(0)}); }),
       rewritten("nullif(a, b)", "a, or null where it equals b.", 2, 2, bind_nullif),
       rewritten("nullifzero(value)", "The value, or null where it is 0.", 1, 1, bind_nullif),
       rewritten("nanvl(a, b)", "a, or b where a is NaN.", 2, 2, bind_nanvl),
       {.name = "decode_case", .least_args = 3, .most_args = kAnyNumber, .bind = bind_decode},
       extreme("greatest", "greatest(a, b, ...)", "The greatest of the values that are not null."),
       extreme("least", "least(a, b, ...)", "The least of the values that are not null."),
       {.name = "raise_error",
        .usage = "raise_error(message)",
        .summary = "Fails the query with USER_RAISED_EXCEPTION.",
        .least_args = 1,
        .most_args = 1,
        .bind = signature({TypeId::string}, TypeId::null, true),
        .compile = [](const Expr& call, const Compiler& compiler) { return compiler.apply(call, raise_error); }},
       {.name = "assert_true",
        .usage = "assert_true(condition[, message])",
        .summary = "Null where the condition is true; otherwise it fails the query.",
        .least_args = 1,
        .most_args = 2,
        .bind = bind_assert},
       {.name = "let", .compile = compile_let, .infallible = true}});
}

}  // namespace sluice::sql
