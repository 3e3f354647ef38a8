// The comparison operators, IN and BETWEEN.
#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {
namespace {

using Truth = std::int8_t;

/// Up to here, a pass over the rows for each item of an IN list beats a look-up for each row.
constexpr std::size_t kMostScannedItems = 8;

/// Every comparison is a = b or a < b, perhaps with its sides swapped and its answer negated.
struct Relation {
  bool less = false;
  bool swapped = false;
  bool negated = false;
};

Relation relation_of(std::string_view name) {
  return {.less = name == "<" || name == "<=" || name == ">" || name == ">=",
          .swapped = name == ">" || name == "<=",
          .negated = name == "!=" || name == "<=" || name == ">="};
}

// Like sql_less() and sql_equal(), but without branches.

template <class T>
bool is_less(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>)
    return (a == a) & !(a >= b);  // NOLINT(misc-redundant-expression)
  else
    return a < b;
}

template <class T>
bool is_equal(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>)
    return (a == b) | ((a != a) & (b != b));  // NOLINT(misc-redundant-expression)
  else
    return a == b;
}

/// Fills the values of `out`, whatever is null.
void relate(const Vector& left, const Vector& right, Relation relation, Vector& out) {
  const bool swapped = relation.less ? relation.swapped : left.is_constant();
  const Vector& a = swapped ? right : left;
  const Vector& b = swapped ? left : right;
  const Truth flip = relation.negated ? 1 : 0;
  if (a.type.is_nested() || (a.is_constant() && b.is_constant())) {
    for (std::size_t row = 0; row < out.size; ++row) {
      const int order = compare_rows(a, row, b, row);
      out.values<Truth>()[row] = static_cast<Truth>((relation.less ? order < 0 : order == 0) ^ flip);
    }
  } else if (a.type.physical() == Physical::text && !relation.less && b.is_constant() && b.at<Text>(0).is_inline()) {
    tight_loop<Text, Truth>(a, out, [head = b.at<Text>(0).head(), tail = b.at<Text>(0).tail(), flip](const Text& text) {
      return (((text.head() ^ head) | (text.tail() ^ tail)) == 0) ^ flip;
    });
  } else {
    with_physical(a.type.physical(), [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, ListEntry> && !std::is_same_v<T, Interval>) {
        if (relation.less)
          tight_loop<T, T, Truth>(a, b, out, [flip](const T& x, const T& y) { return is_less(x, y) ^ flip; });
        else
          tight_loop<T, T, Truth>(a, b, out, [flip](const T& x, const T& y) { return is_equal(x, y) ^ flip; });
      }
    });
  }
}

Evaluator compile_comparison(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [relation = relation_of(call.name)](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = strict_result(TypeId::boolean, args, rows);
    relate(*args[0], *args[1], relation, *out);
    return out;
  });
}

VectorPtr null_safe_equal(Arguments args, std::size_t rows) {
  const NewVector out = make_vector(TypeId::boolean, rows);
  const Vector& a = *args[0];
  const Vector& b = *args[1];
  relate(a, b, {}, *out);
  if (a.nulls != nullptr || b.nulls != nullptr)
    for (std::size_t row = 0; row < rows; ++row)
      if (a.is_null(row) || b.is_null(row)) out->values<Truth>()[row] = a.is_null(row) && b.is_null(row) ? 1 : 0;
  return out;
}

/// An integer or decimal literal in another such type, if that holds it exactly. Else a null pointer.
ExprPtr exact_literal(const Expr& item, const Type& type) {
  const auto is_exact = [](const Type& number) { return number.is_numeric() && !number.is_float(); };
  if (!item.is_literal() || !is_exact(type)) return nullptr;
  if (item.type.is(TypeId::null)) return literal(type, {});
  if (!is_exact(item.type) || item.value.is_null()) return nullptr;
  const Decimal value{item.value.wide(), as_decimal_type(item.type).scale()};
  const Type digits = as_decimal_type(type);
  const auto unscaled = rescale(value, digits);
  if (!unscaled || compare_decimals(value, {*unscaled, digits.scale()}) != 0) return nullptr;
  return type.is(TypeId::decimal) || if_held(*unscaled, type) ? literal(type, Value::of_integer(*unscaled)) : nullptr;
}

/// Gives all the other arguments the type of one, if they are literals that it holds. That spares a column its cast.
bool adopt_type_of(Exprs& args, std::size_t index) {
  const Type type = args[index]->type;
  Exprs adopted = args;
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (args[i]->type != type) adopted[i] = exact_literal(*args[i], type);
    if (!adopted[i]) return false;
  }
  args = std::move(adopted);
  return true;
}

ExprPtr bind_comparison(CallSite& site) {
  Exprs& args = site.args;
  if (!adopt_type_of(args, 0) && !adopt_type_of(args, 1)) {
    coerce_operands(site);
    if (args[0]->type.is(TypeId::decimal)) unify(args, site.name);
  }
  check_orderable(site, args[0]->type);
  return make_call(site.name, TypeId::boolean, args);
}

ExprPtr bind_in(CallSite& site) {
  Exprs& args = site.args;
  if (args.size() == 1) return boolean_literal(false);
  const Type type = args[0]->type;
  if (std::ranges::all_of(args, [&type](const ExprPtr& arg) { return same_shape(arg->type, type); }))
    for (ExprPtr& arg : args) arg = cast_to(arg, type);
  else if (!adopt_type_of(args, 0))
    unify(args, "in");
  check_orderable(site, args[0]->type);
  return make_call("in", TypeId::boolean, args);
}

/// Where nothing matched, a null in the list leaves the answer unknown.
void blur_misses(Vector& out, const Vector& item) {
  if (item.nulls == nullptr) return;
  for (std::size_t row = 0; row < out.size; ++row)
    if (out.values<Truth>()[row] == 0 && item.is_null(row)) out.set_null(row);
}

VectorPtr scan_list(Arguments args, std::size_t rows) {
  const NewVector out = strict_result(TypeId::boolean, args.first(1), rows);
  const NewVector matches = make_vector(TypeId::boolean, rows);
  Truth* const found = out->values<Truth>();
  Truth* const matched = matches->values<Truth>();
  std::fill_n(found, rows, 0);
  for (const VectorPtr& item : args.subspan(1)) {
    relate(*args[0], *item, {}, *matches);
    if (item->nulls != nullptr)
      for (std::size_t row = 0; row < rows; ++row)
        if (item->is_null(row)) matched[row] = 0;
    for (std::size_t row = 0; row < rows; ++row) found[row] = static_cast<Truth>(found[row] | matched[row]);
  }
  for (const VectorPtr& item : args.subspan(1)) blur_misses(*out, *item);
  return out;
}

/// The literals of a long IN list.
class LiteralSet {
 public:
  explicit LiteralSet(const Expr& call) {
    const Type& type = call.args[0]->type;
    std::vector<Value> values;
    for (const ExprPtr& item : std::span(call.args).subspan(1)) {
      if (item->value.is_null())
        null_ = make_constant(type, {}, 1);
      else
        values.push_back(item->value);
    }
    std::ranges::sort(values, [](const Value& a, const Value& b) { return compare(a, b) < 0; });
    sorted_ = vector_of(type, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (type.physical() <= Physical::int64) integers_.insert(values[i].integer());
      if (type.physical() == Physical::text) texts_.insert(sorted_->at<Text>(i).view());
    }
  }

  VectorPtr operator()(Arguments args, std::size_t rows) const {
    const Vector& in = *args[0];
    const NewVector out = strict_result(TypeId::boolean, args, rows);
    const auto fill = [rows, found = out->values<Truth>()](auto contains) {
      for (std::size_t row = 0; row < rows; ++row) found[row] = contains(row) ? 1 : 0;
    };
    if (in.type.physical() <= Physical::int64) {
      with_integer(in.type.physical(), [&]<class T>(T) {
        fill([this, values = in.values<T>()](std::size_t row) { return integers_.contains(values[row]); });
      });
    } else if (in.type.physical() == Physical::text) {
      fill([&](std::size_t row) { return texts_.contains(in.values<Text>()[row].view()); });
    } else {
      fill([&](std::size_t row) { return search(in, row); });
    }
    if (null_) blur_misses(*out, *null_);
    return out;
  }

 private:
  [[nodiscard]] bool search(const Vector& in, std::size_t row) const {
    for (std::size_t first = 0, end = sorted_->size; first < end;) {
      const std::size_t middle = (first + end) / 2;
      const int order = compare_rows(in, row, *sorted_, middle);
      if (order == 0) return true;
      if (order < 0)
        end = middle;
      else
        first = middle + 1;
    }
    return false;
  }

  VectorPtr sorted_;
  VectorPtr null_;
  boost::unordered_flat_set<std::int64_t> integers_;
  boost::unordered_flat_set<std::string_view, boost::hash<std::string_view>> texts_;
};

Evaluator compile_in(const Expr& call, const Compiler& compiler) {
  const auto list = std::span(call.args).subspan(1);
  if (list.size() <= kMostScannedItems || !std::ranges::all_of(list, &Expr::is_literal))
    return compiler.apply(call, scan_list);
  return compiler.apply(*make_call("in", call.type, {call.args[0]}), LiteralSet(call));
}

ExprPtr bind_between(CallSite& site) {
  return computed_once(site.args[0], [&site](const ExprPtr& value) {
    return make_call("and", TypeId::boolean,
                     {bind_call(">=", {value, site.args[1]}, site.environment),
                      bind_call("<=", {value, site.args[2]}, site.environment)});
  });
}

Function comparison(std::string_view name, std::string_view usage, std::string_view summary,
                    std::vector<std::string_view> aliases = {}) {
  return {.name = name,
          .aliases = std::move(aliases),
          .usage = usage,
          .summary = summary,
          .least_args = 2,
          .most_args = 2,
          .bind = bind_comparison,
          .compile = compile_comparison,
          .strict = true,
          .infallible = true};
}

}  // namespace

void add_comparison_functions(Functions& functions) {
  functions.insert(
      functions.end(),
      {comparison("=", "a = b", "Whether they are equal. NaN equals itself.", {"=="}),
       comparison("!=", "a != b", "Whether they differ.", {"<>"}),
       comparison("<", "a < b", "Whether a is less. NaN is greater than any other number."),
       comparison("<=", "a <= b", "Whether a is less or equal."),
       comparison(">", "a > b", "Whether a is greater."),
       comparison(">=", "a >= b", "Whether a is greater or equal."),
       {.name = "<=>",
        .aliases = {"equal_null"},
        .usage = "a <=> b",
        .summary = "Whether they are equal or both null. It is never null.",
        .least_args = 2,
        .most_args = 2,
        .bind = [](CallSite& site) { return with_nullable(bind_comparison(site), false); },
        .compile = [](const Expr& call, const Compiler& compiler) { return compiler.apply(call, null_safe_equal); },
        .infallible = true},
       {.name = "in",
        .usage = "value IN (item, ...)",
        .summary = "Whether an item equals the value; null if none does and one is null.",
        .least_args = 1,
        .most_args = kAnyNumber,
        .bind = bind_in,
        .compile = compile_in,
        .infallible = true},
       {.name = "between",
        .usage = "value BETWEEN low AND high",
        .summary = "Whether value >= low and value <= high.",
        .least_args = 3,
        .most_args = 3,
        .bind = bind_between}});
}

}  // namespace sluice::sql
