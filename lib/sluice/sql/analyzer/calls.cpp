// Binds calls of scalar, higher-order, aggregate and generator functions.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/binder.hpp"
#include "sluice/sql/analyzer/named_arguments.hpp"
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/operands.hpp"

namespace sluice::sql::analyzer {
namespace {

[[noreturn]] void fail_unknown_function(const std::string& name) {
  syntax::Names names;
  for (const Function& function : all_functions()) {
    if (function.usage.empty()) continue;
    names.emplace_back(function.name);
    names.insert(names.end(), function.aliases.begin(), function.aliases.end());
  }
  fail("UNRESOLVED_ROUTINE", fmt::format("there is no function `{}`{}", name, suggestion(name, names)));
}

/// `function` is null for those that the registry does not hold.
void check_modifiers(const Function* function, const expr::Call& written) {
  const auto forbid = [&written](bool found, std::string_view modifier) {
    if (found)
      fail("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX",
           fmt::format("`{}` does not take {}", written.name, modifier));
  };
  const bool aggregates = function != nullptr && function->kind == Function::Kind::aggregate;
  forbid(written.distinct && !aggregates, "DISTINCT");
  forbid(written.filter && !aggregates, "FILTER");
  forbid(written.ignore_nulls.value_or(false) && (function == nullptr || !function->takes_ignore_nulls),
         "IGNORE NULLS");
  forbid(!written.within_group.empty() && (function == nullptr || !function->takes_within_group), "WITHIN GROUP");
  if (written.distinct && !written.within_group.empty() && function->name != "listagg")
    fail("INVALID_WITHIN_GROUP_EXPRESSION.DISTINCT_UNSUPPORTED",
         fmt::format("`{}` cannot take both DISTINCT and WITHIN GROUP", written.name));
  if (written.over && !aggregates && (function == nullptr || function->kind != Function::Kind::window))
    fail("UNSUPPORTED_EXPR_FOR_WINDOW", fmt::format("`{}` is no window or aggregate function", written.name));
}

/// A schema shows whether a column is nullable, and for some functions Spark says so whatever they can return.
ExprPtr with_declared_nulls(const Function& function, const Exprs& args, const ExprPtr& bound) {
  const auto is_among = [&function](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, function.name);
  };
  if (bound->kind != Expr::Kind::call) return bound;
  if (is_among({"%",
                "/",
                "acos",
                "acosh",
                "asin",
                "asinh",
                "atan",
                "atanh",
                "bin",
                "bround",
                "cbrt",
                "ceil",
                "cos",
                "cosh",
                "cot",
                "csc",
                "degrees",
                "div",
                "elt",
                "exp",
                "expm1",
                "floor",
                "mask",
                "pmod",
                "radians",
                "rint",
                "round",
                "sec",
                "signum",
                "sin",
                "sinh",
                "sqrt",
                "tan",
                "tanh",
                "to_date",
                "to_timestamp",
                "to_timestamp_ntz",
                "try_add",
                "try_subtract"}))
    return with_nullable(bound, true);
  if (is_among({"like", "ilike", "lpad", "months_between", "regexp_extract", "regexp_replace", "repeat", "replace",
                "rlike", "rpad", "split"}))
    return with_nullable(bound, std::ranges::any_of(args, &Expr::nullable));
  return function.name == "concat_ws" ? with_nullable(bound, args[0]->nullable) : bound;
}

/// Whether it is count(*), and not a count of the rows in which no column is null.
bool counts_rows(const syntax::Expression& expression, const expr::Call& written) {
  if (written.name != "count") return false;
  if (expression.args.empty()) fail("WRONG_NUM_ARGS.WITH_SUGGESTION", "`count` needs an argument, as in count(*)");
  const auto* star = expression.args[0]->as<expr::Star>();
  if (star == nullptr || expression.args.size() > 1 || written.distinct || !star->except.empty()) return false;
  if (!star->qualifier.empty())
    fail("INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
         fmt::format("count({}.*) is not allowed: write count(*), or name the columns", quoted(star->qualifier)));
  return true;
}

syntax::ExpressionPtr as_aggregate(const expr::Udf& udf, const syntax::Expressions& args, expr::Call modifiers) {
  modifiers.name = kForeignAggregate;
  return syntax::make_expression(std::move(modifiers), {syntax::make_expression(udf, args)});
}

/// The arguments' values. The names of those that have one become the function's keywords.
syntax::Expressions without_keywords(syntax::Expressions args, ForeignFunction& function) {
  syntax::Names& keywords = function.keywords;
  for (syntax::ExpressionPtr& arg : args) {
    const auto* named = arg->as<expr::NamedArgument>();
    if (named == nullptr && !keywords.empty())
      fail("UNEXPECTED_POSITIONAL_ARGUMENT",
           fmt::format("in the call of `{}`, an argument with no name follows `{}`", function.name, keywords.back()));
    if (named == nullptr) continue;
    if (std::ranges::contains(keywords, named->name))
      fail("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
           fmt::format("the call of `{}` gives `{}` twice", function.name, named->name));
    keywords.push_back(named->name);
    arg = syntax::ExpressionPtr(arg->args[0]);
  }
  return args;
}

}  // namespace

ExprPtr Binder::bind_call(const syntax::Expression& expression, const expr::Call& written) {
  if (const std::optional<expr::Udf> udf = analysis_.catalog.find_udf(written.name)) {
    const std::optional<ForeignFunction> foreign = ForeignFunction::of(udf->payload);
    if (foreign && foreign->aggregates) return bind(*as_aggregate(*udf, expression.args, written));
    check_modifiers(nullptr, written);
    ExprPtr bound = bind_udf(*udf, expression);
    if (foreign) spellings_[&expression] = spell({*udf, expression.args}, spellings_);
    return bound;
  }
  if (written.name == "struct" || written.name == "grouping" || written.name == "grouping_id") {
    check_modifiers(nullptr, written);
    return written.name == "struct" ? bind_struct(expression)
                                    : bind_grouping(expression.args, written.name == "grouping_id");
  }
  const Function* function = find_function(written.name);
  if (function == nullptr || !(function->bind || function->generate)) fail_unknown_function(written.name);
  check_modifiers(function, written);
  if (function->name == "current_schema" && expression.args.empty())
    return string_literal(analysis_.catalog.current_database());
  if (written.over) return bind_window(*function, expression, written);
  if (is_time_window(function->name)) {
    if (!time_window) refuse(fmt::format("`{}` outside SELECT and GROUP BY", written.name));
    return time_window->set_aside(sql::bind_call(bind_site(*function, expression, written)));
  }
  switch (function->kind) {
    case Function::Kind::aggregate:
      return bind_aggregate(*function, expression, written);
    case Function::Kind::window:
      fail("WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE", fmt::format("`{}` needs an OVER clause", written.name));
    case Function::Kind::generator:
      fail(clause_ == Clause::select ? "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS"
                                     : "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
           fmt::format("the generator `{}` must be a whole item of SELECT, or stand in FROM", written.name));
    default:
      break;
  }
  CallSite site = bind_site(*function, expression, written);
  if (function->name == "assert_true" && site.args.size() == 1)
    site.args.push_back(string_literal(fmt::format("'{}' is not true!", spell(*expression.args[0], spellings_))));
  ExprPtr bound = sql::bind_call(site);
  spell_by_types(expression, site.args, bound->type, spellings_);
  return with_declared_nulls(*function, site.args, bound);
}

CallSite Binder::bind_site(const Function& function, const syntax::Expression& expression, const expr::Call& written) {
  CallSite site{written.name, {}, analysis_.environment, written.ignore_nulls, bind_order(written.within_group)};
  if (counts_rows(expression, written)) return site;
  if (function.name == kForeignAggregate) {
    const auto* udf = expression.args.size() == 1 ? expression.args[0]->as<expr::Udf>() : nullptr;
    std::optional<ForeignFunction> foreign = udf != nullptr ? ForeignFunction::of(udf->payload) : std::nullopt;
    if (!foreign || !foreign->aggregates)
      fail("UNSUPPORTED_EXPR_FOR_WINDOW", "a user-defined function over a window must be an aggregate");
    site.args.push_back(bind(*syntax::call("struct", without_keywords(expression.args[0]->args, *foreign))));
    site.args.push_back(literal(udf->result, foreign->payload()));
    return site;
  }
  for (const syntax::ExpressionPtr& arg : by_position(function.name, expression.args)) {
    if (arg->as<expr::Star>() != nullptr) {
      for (Term& term : bind_terms({&arg, 1})) site.args.push_back(std::move(term.expr));
    } else if (arg->as<expr::Lambda>() != nullptr && function.lambda_parameters) {
      site.args.push_back(at(arg->offset, [&] { return bind_lambda(function, site.args, *arg); }));
    } else {
      site.args.push_back(bind(*arg));
    }
  }
  return site;
}

ExprPtr Binder::bind_lambda(const Function& function, const Exprs& before, const syntax::Expression& lambda) {
  const syntax::Names& names = std::get<expr::Lambda>(lambda.node).parameters;
  const std::vector<Type> types = function.lambda_parameters(before, names.size());
  if (types.size() != names.size())
    fail("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH",
         fmt::format("this lambda of `{}` must have {} parameter(s), not {}", function.name, types.size(),
                     names.size()));
  const Override enclosing(lambda_parameters_, lambda_parameters_);
  Exprs parameters;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (std::ranges::count_if(names, [&](const std::string& name) { return same_name(name, names[i]); }) > 1)
      fail("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", fmt::format("two parameters are named `{}`", names[i]));
    lambda_parameters_.push_back(parameters.emplace_back(reference(new_attribute(names[i], types[i]))));
  }
  const ExprPtr body = bind(*lambda.args[0]);
  for_each_node(body, [](const ExprPtr& part) {
    if (part->query) fail_subquery("HIGHER_ORDER_FUNCTION", "a lambda cannot hold a subquery");
  });
  return lambda_of(body, std::move(parameters));
}

ExprPtr Binder::bind_struct(const syntax::Expression& expression) {
  Exprs args;
  for (const syntax::ExpressionPtr& arg : expression.args) {
    const auto* key = arg->as<expr::Subscript>() != nullptr ? arg->args[1]->as<expr::Literal>() : nullptr;
    const bool has_name = arg->as<expr::BoundColumn>() != nullptr || arg->as<expr::Alias>() != nullptr ||
                          arg->as<expr::Star>() != nullptr;
    for (Term& term : bind_terms({&arg, 1})) {
      if (key != nullptr && key->type.is(TypeId::string) && !key->value.is_null())
        term.name = key->value.text();
      else if (const auto* column = arg->as<expr::Column>())
        term.name = column->name.back();
      else if (!has_name)
        term.name = fmt::format("col{}", &arg - expression.args.data() + 1);
      args.insert(args.end(), {string_literal(std::move(term.name)), std::move(term.expr)});
    }
  }
  return call("named_struct", std::move(args));
}

ExprPtr Binder::bind_udf(const expr::Udf& udf, const syntax::Expression& expression) {
  if (std::optional<ForeignFunction> foreign = ForeignFunction::of(udf.payload)) {
    if (foreign->aggregates) return bind(*as_aggregate(udf, expression.args, {}));
    Exprs args;
    for (Term& term : bind_terms(without_keywords(expression.args, *foreign))) args.push_back(std::move(term.expr));
    return foreign->call(udf.result, std::move(args));
  }
  CallSite site{"udf", {}, analysis_.environment};
  for (Term& term : bind_terms(expression.args)) site.args.push_back(std::move(term.expr));
  if (site.args.size() != udf.parameters.size())
    fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION",
         fmt::format("the function takes {} argument(s), and was given {}", udf.parameters.size(), site.args.size()));
  for (std::size_t i = 0; i < site.args.size(); ++i) coerce_argument(site, i, udf.parameters[i]);
  return make_call("udf", udf.result, std::move(site.args), true, udf.payload);
}

ExprPtr Binder::bind_grouping(const syntax::Expressions& args, bool is_id) {
  if (!is_id && args.size() != 1) fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`grouping` takes one argument");
  const Override inside(in_aggregate_, true);
  GroupingCall grouping{new_attribute("grouping", is_id ? TypeId::int64 : TypeId::int8, false), {}, is_id};
  for (const syntax::ExpressionPtr& arg : args) grouping.args.push_back(bind(*arg));
  return reference(grouping_calls.emplace_back(std::move(grouping)).attribute);
}

ExprPtr Binder::bind_aggregate(const Function& function, const syntax::Expression& expression,
                               const expr::Call& written) {
  const Override inside(in_aggregate_, true);
  CallSite site = bind_site(function, expression, written);
  Exprs operands = site.args;
  for (const SortKey& key : site.within_group) operands.push_back(key.expr);
  ColumnIds read;
  for (const ExprPtr& operand : operands) {
    if (reads_aggregate(operand))
      fail("NESTED_AGGREGATE_FUNCTION", "an aggregate function cannot be an argument of another; use a subquery");
    if (reads_window(operand))
      fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "a window function cannot be an argument of an aggregate; use a subquery");
    if (!is_deterministic(operand))
      fail("AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
           fmt::format("the arguments of `{}` must be deterministic; compute them in a subquery", written.name));
    add_columns_of(operand, read);
  }

  const ExprPtr filter = written.filter ? bind(*written.filter) : nullptr;
  if (filter) {
    const auto forbid = [](bool found, std::string_view kind, std::string_view fault) {
      if (found)
        fail(fmt::format("INVALID_AGGREGATE_FILTER.{}", kind), fmt::format("the condition of FILTER {}", fault));
    };
    forbid(!is_deterministic(filter), "NON_DETERMINISTIC", "must be deterministic");
    forbid(!filter->type.is(TypeId::boolean), "NOT_BOOLEAN", "must be a boolean");
    forbid(reads_aggregate(filter), "CONTAINS_AGGREGATE", "cannot call an aggregate function");
    forbid(reads_window(filter), "CONTAINS_WINDOW_FUNCTION", "cannot call a window function");
    add_columns_of(filter, read);
  }

  for (const ExprPtr& parameter : lambda_parameters_)
    if (std::ranges::contains(read, parameter->id)) refuse("an aggregate function of a lambda's parameter");

  // An aggregate of outer columns alone belongs to the outer query's HAVING.
  const auto outer_count =
      static_cast<std::size_t>(std::ranges::count_if(read, [this](ColumnId id) { return is_outer(id); }));
  if (outer_count > 0 && outer_count < read.size())
    fail_subquery("AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES",
                  fmt::format("`{}` cannot read columns of both this query and the outer one", written.name));
  if (outer_count > 0 && clause_ != Clause::filter)
    fail_subquery("CORRELATED_REFERENCE", "an aggregate function here cannot read a column of the outer query");
  if (outer_count > 0 && !outer_->ungrouped)
    fail("INVALID_WHERE_CONDITION", "only a subquery in HAVING can aggregate the columns of its outer query");

  // A function may be bound as an expression of several aggregates.
  return rewrite(sql::bind_call(std::move(site)), [&](const ExprPtr& part) {
    if (part->kind != Expr::Kind::call || function_of(*part).kind != Function::Kind::aggregate) return part;
    if (written.distinct && !written.within_group.empty() &&
        (part->args.size() != 2 || !equivalent(part->args[0], part->args[1])))
      fail("INVALID_WITHIN_GROUP_EXPRESSION.MISMATCH_WITH_DISTINCT_INPUT",
           fmt::format("with DISTINCT, `{}` can be ordered only by its values, which must be strings or binary",
                       written.name));
    Aggregation aggregation{new_attribute(spell(expression, spellings_), part->type, part->nullable), part,
                            written.distinct, filter};
    if (outer_count == 0) return add_aggregation(std::move(aggregation));
    ExprPtr result = outer_->add_aggregation(std::move(aggregation));
    note_outer(result);
    return result;
  });
}

ExprPtr Binder::add_aggregation(Aggregation aggregation) {
  for (const Aggregation& known : aggregations)
    if (known.distinct == aggregation.distinct && equivalent(known.call, aggregation.call) &&
        equivalent(known.filter, aggregation.filter))
      return reference(known.attribute);
  return reference(aggregations.emplace_back(std::move(aggregation)).attribute);
}

std::optional<node::Generate> Binder::bind_generator(const syntax::Expression& expression) {
  const auto* written = expression.as<expr::Call>();
  const Function* function = written != nullptr ? find_function(written->name) : nullptr;
  if (function == nullptr || function->kind != Function::Kind::generator) return {};
  return at(expression.offset, [&] {
    check_modifiers(function, *written);
    const Override nested(clause_, Clause::select);
    CallSite site = bind_site(*function, expression, *written);
    check_argument_count(*function, site);
    node::Generate generate = function->generate(site);
    for (Attribute& attribute : generate.made) attribute.nullable |= generate.outer;
    return generate;
  });
}

void name_generated(node::Generate& generate, const syntax::Names& names, std::string_view error_class) {
  if (!names.empty() && names.size() != generate.made.size())
    fail(error_class,
         fmt::format("the generator makes {} column(s), and was given {} name(s)", generate.made.size(), names.size()));
  for (std::size_t i = 0; i < names.size(); ++i) generate.made[i].name = names[i];
}

}  // namespace sluice::sql::analyzer
