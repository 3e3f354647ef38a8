#include "sluice/sql/functions/aggregate_states.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/sql/functions/aggregator.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/plan/codec.hpp"

namespace sluice::sql {
namespace {

/// The wrapped call travels as its wrapper's value, where the optimizer leaves it alone.
Value wrapped(const ExprPtr& call) {
  const SharedBytes encoded = serial::to_bytes(call);
  const ByteSpan bytes = encoded.bytes();
  return Value::of_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

ExprPtr unwrapped(const Expr& wrapper) {
  serial::Reader reader(std::as_bytes(std::span(wrapper.value.text())));
  return serial::decode<ExprPtr>(reader);
}

void merge_struct(Aggregator& aggregator, const std::uint32_t* groups, const VectorPtr& states, std::size_t rows) {
  std::vector<VectorPtr> fields(states->type.fields().size());
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = field_of(states, i);
  aggregator.merge(groups, fields, rows);
}

/// Gives the wrapped aggregator's states as its results.
class StateAggregator final : public Aggregator {
 public:
  StateAggregator(const Expr& call, const Environment& environment)
      : type_(call.type),
        takes_states_(call.name == "merge_states"),
        call_(unwrapped(call)),
        inner_(function_of(*call_).aggregator(*call_, environment)) {}

  [[nodiscard]] std::vector<Type> state_types() const override { return inner_->state_types(); }
  void resize(std::size_t count) override { inner_->resize(count); }
  void add(const std::uint32_t* groups, Arguments args, std::size_t rows) override {
    takes_states_ ? merge_struct(*inner_, groups, args[0], rows) : inner_->add(groups, args, rows);
  }
  void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) override {
    inner_->merge(groups, states, rows);
  }
  void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) override {
    inner_->states(first, count, out);
  }
  [[nodiscard]] VectorPtr results(std::size_t first, std::size_t count) override {
    std::vector<VectorPtr> fields;
    inner_->states(first, count, fields);
    return make_struct(type_, fields, count);
  }
  [[nodiscard]] std::size_t bytes() const override { return inner_->bytes(); }

 private:
  Type type_;
  bool takes_states_;
  ExprPtr call_;
  std::unique_ptr<Aggregator> inner_;
};

Evaluator compile_finish_state(const Expr& call, const Compiler& compiler) {
  const auto finish = [inner = unwrapped(call), &environment = compiler.environment()](Arguments args,
                                                                                       std::size_t rows) {
    const std::unique_ptr<Aggregator> aggregator = function_of(*inner).aggregator(*inner, environment);
    std::vector<std::uint32_t> groups(rows);
    std::ranges::iota(groups, 0U);
    aggregator->resize(rows);
    merge_struct(*aggregator, groups.data(), args[0], rows);
    return aggregator->results(0, rows);
  };
  return compiler.apply(call, finish);
}

ExprPtr wrapper_of(const ExprPtr& call, std::string name, Type type, Exprs args, bool nullable) {
  return std::make_shared<const Expr>(Expr{.kind = Expr::Kind::call,
                                           .type = std::move(type),
                                           .nullable = nullable,
                                           .name = std::move(name),
                                           .args = std::move(args),
                                           .value = wrapped(call)});
}

}  // namespace

ExprPtr state_of(const ExprPtr& call, const Environment& environment) {
  std::vector<Field> fields;
  for (const Type& type : function_of(*call).aggregator(*call, environment)->state_types())
    fields.push_back({"s" + std::to_string(fields.size()), type});
  return wrapper_of(call, "state_of", Type::structure(std::move(fields)), call->args, false);
}

ExprPtr merge_states(const ExprPtr& call, const ExprPtr& states) {
  return wrapper_of(call, "merge_states", states->type, {states}, false);
}

ExprPtr finish_state(const ExprPtr& call, const ExprPtr& state) {
  return wrapper_of(call, "finish_state", call->type, {state}, call->nullable);
}

bool ignores_order(const Expr& call) {
  if (call.name == "state_of") return ignores_order(*unwrapped(call));
  return std::ranges::contains(
      std::initializer_list<std::string_view>{"count", "sum", "avg", "min", "max", "stddev_samp", "stddev_pop",
                                              "var_samp", "var_pop", "approx_count_distinct"},
      call.name);
}

void add_aggregate_state_functions(Functions& functions) {
  const auto aggregator = [](const Expr& call, const Environment& environment) -> std::unique_ptr<Aggregator> {
    return std::make_unique<StateAggregator>(call, environment);
  };
  for (const std::string_view name : {"state_of", "merge_states"})
    functions.push_back({.name = name, .kind = Function::Kind::aggregate, .aggregator = aggregator});
  functions.push_back({.name = "finish_state", .compile = compile_finish_state});
}

}  // namespace sluice::sql
