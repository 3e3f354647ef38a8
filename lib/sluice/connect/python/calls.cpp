// Python functions in expressions.
#include <fmt/format.h>

#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/python/job.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/serial/codec.hpp"
#include "sluice/sql/foreign/foreign_function.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace python {
namespace {

std::string closure_of(const Definition& definition) {
  const SharedBytes bytes = serial::to_bytes(definition);
  return {reinterpret_cast<const char*>(bytes.bytes().data()), bytes.size()};
}

Definition definition_in(const std::string& closure) {
  serial::Reader reader(std::as_bytes(std::span(closure)));
  return serial::decode<Definition>(reader);
}

void run_python_calls(std::span<const sql::ForeignCall> calls, std::span<const sql::Type> types,
                      const sql::Environment& environment, FunctionRef<void(sql::BatchSink)> arguments,
                      sql::BatchSink results) {
  std::vector<Definition> definitions;
  definitions.reserve(calls.size());
  Job job{.functions = {}, .input = {}, .output = {}, .time_zone = environment.time_zone};
  for (const sql::Type& type : types) job.input.push_back({fmt::format("_{}", job.input.size()), type});
  for (const sql::ForeignCall& call : calls) {
    job.functions.push_back({&definitions.emplace_back(definition_in(call.closure)), call.arguments, call.keywords});
    job.output.push_back({fmt::format("_{}", types.size() + job.output.size()), call.result});
  }
  run_job(job, arguments, results);
}

sql::syntax::expr::Udf callable_of(ClientSession& session, Message function) {
  using enum EvalType;
  const Message udf = python_udf_of(function, {row, arrow_row, pandas_scalar, pandas_scalar_iterator, pandas_aggregate,
                                               arrow_scalar, arrow_scalar_iterator, arrow_aggregate});
  if (function.flag("is_distinct")) sql::refuse("DISTINCT in the call of a Python function");
  sql::Type result = type_of(udf["output_type"]);
  const Definition definition = Definition::of(session, udf);
  const bool iterates = definition.type == pandas_scalar_iterator || definition.type == arrow_scalar_iterator;
  const sql::ForeignFunction foreign{
      .name = function.text("function_name"),
      .run = serial::function_id<&run_python_calls>(),
      .closure = closure_of(definition),
      .family = iterates ? 0 : definition.pool,
      .deterministic = function.flag("deterministic"),
      .aggregates = definition.type == pandas_aggregate || definition.type == arrow_aggregate};
  return {{}, std::move(result), foreign.payload()};
}

}  // namespace
}  // namespace python

sql::syntax::ExpressionPtr python_call(ClientSession& session, Message function) {
  sql::syntax::Expressions args;
  for (const Message argument : function.list("arguments")) args.push_back(expression_of(session, argument));
  return sql::syntax::make_expression(python::callable_of(session, function), std::move(args));
}

void register_python_function(ClientSession& session, Message function) {
  session.sql->functions.insert_or_assign(sql::lower_case(function.text("function_name")),
                                          python::callable_of(session, function));
}

void show_artifacts_to_python(ClientSession& session) {
  for (auto& [name, udf] : session.sql->functions) {
    std::optional<sql::ForeignFunction> foreign = sql::ForeignFunction::of(udf.payload);
    if (!foreign) continue;
    python::Definition definition = python::definition_in(foreign->closure);
    definition.take_variables_of(session);
    foreign->closure = python::closure_of(definition);
    udf.payload = foreign->payload();
  }
}

}  // namespace sluice::connect
