#include "sluice/sql/foreign/foreign_function.hpp"

#include <numeric>
#include <ranges>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/collector.hpp"

namespace sluice::sql {
namespace {

/// Each batch is a run of its own.
std::function<VectorPtr(const Batch&)> batch_by_batch(const Expr& call, std::vector<Type> types,
                                                      const Environment& environment) {
  ForeignFunction function = *ForeignFunction::of(call.value);
  ForeignCall only{std::move(function.closure), call.type, std::vector<std::size_t>(types.size()),
                   std::move(function.keywords)};
  std::ranges::iota(only.arguments, 0);
  return [run = serial::function_with_id<RunForeign>(function.run), only = std::move(only), types = std::move(types),
          environment](const Batch& arguments) {
    std::vector<VectorPtr> parts;
    if (arguments.rows > 0) {
      run(
          {&only, 1}, types, environment, [&arguments](BatchSink sink) { sink(arguments); },
          [&parts](const Batch& results) { parts.push_back(results.columns[0]); });
    }
    return concatenate(only.result, parts);
  };
}

/// For a call that has stayed in its expression, as in a join's condition.
Evaluator compile_foreign_call(const Expr& call, const Compiler& compiler) {
  std::vector<Evaluator> arguments;
  std::vector<Type> types;
  for (const ExprPtr& arg : call.args) {
    arguments.push_back(compiler.compile(arg));
    types.push_back(arg->type);
  }
  return [run = batch_by_batch(call, std::move(types), compiler.environment()),
          arguments = std::move(arguments)](const Batch& batch) {
    Batch values{{}, batch.rows};
    for (const Evaluator& argument : arguments) values.columns.push_back(argument(batch));
    return run(values);
  };
}

ExprPtr bind_foreign_aggregate(CallSite& site) {
  return make_call(std::string(kForeignAggregate), site.args[1]->type, {site.args[0]}, true, site.args[1]->value);
}

std::unique_ptr<Aggregator> make_foreign_aggregator(const Expr& call, const Environment& environment) {
  const Type type = Type::array(call.args[0]->type);
  return make_collector(
      call, [type, run = batch_by_batch(call, {type}, environment)](const VectorPtr& lists, Arguments columns) {
        const NewVector groups = alias(lists);
        groups->type = type;
        groups->children = {columns[0]};
        return run({{groups}, groups->size});
      });
}

}  // namespace

Value ForeignFunction::payload() const {
  return Value::of_list(
      {Value::of_text(name), Value::of_integer(run), Value::of_text(closure), Value::of_integer(family),
       Value::of_integer(deterministic ? 1 : 0), Value::of_integer(aggregates ? 1 : 0),
       Value::of_list(keywords | std::views::transform(Value::of_text) | std::ranges::to<Value::List>())});
}

std::optional<ForeignFunction> ForeignFunction::of(const Value& payload) {
  const Value::List& parts = payload.list();
  if (!std::holds_alternative<std::string>(parts[0].held())) return std::nullopt;
  return ForeignFunction{parts[0].text(),
                         static_cast<serial::FunctionId>(parts[1].integer()),
                         parts[2].text(),
                         static_cast<std::uint64_t>(parts[3].integer()),
                         parts[4].boolean(),
                         parts[5].boolean(),
                         parts[6].list() | std::views::transform(&Value::text) | std::ranges::to<std::vector>()};
}

ExprPtr ForeignFunction::call(Type result, Exprs args) const {
  return make_call(deterministic ? "foreign" : "volatile_foreign", std::move(result), std::move(args), true, payload());
}

bool is_foreign_call(const Expr& expr) { return expr.is_call("foreign") || expr.is_call("volatile_foreign"); }

void add_foreign_functions(Functions& functions) {
  functions.push_back({.name = "foreign", .compile = compile_foreign_call});
  functions.push_back({.name = "volatile_foreign", .compile = compile_foreign_call, .deterministic = false});
  functions.push_back({.name = kForeignAggregate,
                       .least_args = 2,
                       .most_args = 2,
                       .kind = Function::Kind::aggregate,
                       .bind = bind_foreign_aggregate,
                       .aggregator = make_foreign_aggregator});
}

}  // namespace sluice::sql
