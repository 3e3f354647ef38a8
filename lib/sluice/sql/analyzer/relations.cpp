// What FROM reads: tables, inline tables, table functions, aliases and lateral views.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "sluice/base/hash.hpp"
#include "sluice/sql/analyzer/binder.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/sources/memory_tables.hpp"

namespace sluice::sql::analyzer {
namespace {

Analyzed relation_of(PlanPtr plan, const Qualifier& qualifier = {}, JoinHint hint = JoinHint::none) {
  ScopePtr scope = share({bindings_of(plan->output, qualifier)});
  return {std::move(plan), std::move(scope), hint};
}

ExprPtr bind_cell(Binder& binder, const syntax::Expression& written) {
  return at(written.offset, [&] {
    ExprPtr cell = binder.bind(written);
    for_each_node(cell, [](const ExprPtr& part) {
      if (part->query) fail_subquery("SCALAR_SUBQUERY_IN_VALUES", "VALUES cannot hold a subquery");
    });
    if (!is_foldable(cell))
      fail("INVALID_INLINE_TABLE.CANNOT_EVALUATE_EXPRESSION_IN_INLINE_TABLE", "VALUES can hold only constants");
    return cell;
  });
}

PlanPtr plan_range(Analysis& analysis, const syntax::Expressions& args) {
  if (args.empty() || args.size() > 4)
    fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "`range` takes an end, or start, end[, step[, partitions]]");
  Binder binder(analysis, Binder::Clause::other, nullptr);
  std::vector<std::int64_t> numbers;
  if (args.size() == 1) numbers.push_back(0);
  for (const syntax::ExpressionPtr& arg : args) {
    numbers.push_back(at(arg->offset, [&] {
      const ExprPtr number = binder.bind(*arg);
      if (!is_foldable(number)) fail("NON_FOLDABLE_ARGUMENT", "the arguments of `range` must be constants");
      const Type type = numbers.size() == 3 ? TypeId::int32 : TypeId::int64;
      const Value value =
          can_coerce(number->type, type) ? evaluate_constant(cast_to(number, type), analysis.environment) : Value();
      if (value.is_null()) fail("UNEXPECTED_INPUT_TYPE", "the arguments of `range` must be integers, and not null");
      return value.integer();
    }));
  }
  if (numbers.size() == 2) numbers.push_back(1);
  if (numbers[2] == 0) fail("FAILED_FUNCTION_CALL", "the step of `range` cannot be 0");
  std::optional<std::uint32_t> partitions;
  if (numbers.size() == 4) {
    if (numbers[3] < 1) fail("FAILED_FUNCTION_CALL", "`range` needs at least one partition");
    partitions = static_cast<std::uint32_t>(numbers[3]);
  }
  return scan_of(range_table(numbers[0], numbers[1], numbers[2], partitions));
}

}  // namespace

Analyzed analyze_table(Analysis& analysis, const rel::Table& table) {
  const JoinHint hint = hint_for(analysis, table.name);
  syntax::Names known;
  for (CommonTable* common : analysis.common_tables | std::views::reverse) {
    if (table.name.size() == 1 && same_name(common->name, table.name[0]))
      return relation_of(use_common_table(analysis, *common), qualifier_of(common->name), hint);
    known.push_back(common->name);
  }
  if (const std::optional<Catalog::Entry> entry = analysis.catalog.find_relation(table.name)) {
    check_size(analysis, entry->plan, true);
    analysis.version = mix(analysis.version, entry->version);
    return relation_of(renew(entry->plan),
                       entry->qualifier.empty() ? nullptr : std::make_shared<const syntax::Name>(entry->qualifier),
                       hint);
  }
  std::ranges::move(analysis.catalog.relation_names(), back_inserter(known));
  fail("TABLE_OR_VIEW_NOT_FOUND",
       fmt::format("there is no table or view {}{}", quoted(table.name), suggestion(table.name.back(), known)));
}

Analyzed analyze_values(Analysis& analysis, const rel::Values& values) {
  Binder binder(analysis, Binder::Clause::other, nullptr);
  node::Values table;
  const std::size_t width = values.rows.empty() ? 0 : values.rows[0].size();
  for (const syntax::Expressions& row : values.rows) {
    Exprs& cells = table.rows.emplace_back();
    for (const syntax::ExpressionPtr& cell : row) cells.push_back(bind_cell(binder, *cell));
    if (row.size() != width)
      throw SqlError("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH",
                     fmt::format("row {} has {} value(s), and the first has {}", table.rows.size(), row.size(), width),
                     row.empty() ? std::nullopt : row[0]->offset);
  }
  for (std::size_t i = 0; i < width; ++i) {
    Attribute& column =
        table.output.emplace_back(new_attribute(fmt::format("col{}", i + 1), table.rows[0][i]->type, false));
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
      const Type& type = table.rows[row][i]->type;
      const std::optional<Type> wider = common_type_without_strings(column.type, type);
      if (!wider)
        throw SqlError("INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES_IN_INLINE_TABLE",
                       fmt::format("column {} has values of both {} and {}", i + 1, column.type.sql(), type.sql()),
                       values.rows[row][i]->offset);
      // Here alone, as in Spark, integers and floats make floats and not doubles.
      const bool floats = std::max(column.type.id(), type.id()) == TypeId::float32;
      column.type = floats ? TypeId::float32 : *wider;
    }
    for (Exprs& row : table.rows) {
      row[i] = cast_to(row[i], column.type);
      column.nullable |= row[i]->nullable;
    }
  }
  return relation_of(make_plan(std::move(table)));
}

Analyzed analyze_table_function(Analysis& analysis, const rel::TableFunction& function) {
  if (function.name == "range") return relation_of(plan_range(analysis, function.args));
  Binder binder(analysis, Binder::Clause::other, nullptr);
  std::optional<node::Generate> generate = binder.bind_generator(*syntax::call(function.name, function.args));
  if (!generate)
    fail("UNRESOLVABLE_TABLE_VALUED_FUNCTION", fmt::format("there is no table function `{}`", function.name));
  binder.require_scalar("a table function");
  return relation_of(make_plan(*std::move(generate), {one_row()}));
}

PlanPtr rename_columns(const PlanPtr& plan, const syntax::Names& names) {
  if (names.empty()) return plan;
  if (names.size() != plan->output.size())
    fail("ASSIGNMENT_ARITY_MISMATCH",
         fmt::format("{} name(s) were given for {} column(s)", names.size(), plan->output.size()));
  std::vector<NamedExpr> columns;
  columns.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) columns.push_back(named(names[i], reference(plan->output[i])));
  return make_plan(node::Project{std::move(columns)}, {plan});
}

Analyzed analyze_alias(Analysis& analysis, const rel::Alias& alias, const syntax::Relation& input) {
  const JoinHint named_hint = hint_for(analysis, {alias.name});
  const Override hidden_hints(analysis.hints, {});
  const Analyzed aliased = analyze_relation(analysis, input);
  const JoinHint hint = named_hint != JoinHint::none ? named_hint : aliased.hint;
  const Qualifier qualifier = qualifier_of(alias.name);
  if (alias.columns.empty()) {
    Scope scope{aliased.scope->columns};
    for (Binding& binding : scope.columns) binding.qualifier = qualifier;
    return {aliased.plan, share(std::move(scope)), hint};
  }
  if (const std::size_t width = aliased.plan->output.size(); width != alias.columns.size()) {
    const std::string message = fmt::format("{} name(s) were given for {} column(s)", alias.columns.size(), width);
    if (input.as<rel::Values>() != nullptr) fail("INVALID_INLINE_TABLE.NUM_COLUMNS_MISMATCH", message);
    if (input.as<rel::TableFunction>() != nullptr) fail("NUM_TABLE_VALUE_ALIASES_MISMATCH", message);
  }
  return relation_of(rename_columns(aliased.plan, alias.columns), qualifier, hint);
}

Analyzed analyze_lateral_view(Analysis& analysis, const rel::LateralView& view, const Analyzed& input) {
  Binder binder(analysis, Binder::Clause::other, input.scope);
  std::optional<node::Generate> generate = binder.bind_generator(*view.generator);
  if (!generate) {
    const std::string name = binder.bind_term(*view.generator).name;
    fail("UNSUPPORTED_GENERATOR.NOT_GENERATOR", fmt::format("LATERAL VIEW needs a generator, and {} is none", name));
  }
  binder.require_scalar("a generator");
  if (!input.plan->output.empty()) binder.require_local("a generator");
  name_generated(*generate, view.columns, "UDTF_ALIAS_NUMBER_MISMATCH");
  generate->outer |= view.outer;

  Scope scope{input.scope->columns, input.scope->hidden};
  std::vector<Attribute> output = input.plan->output;
  for (Attribute& made : generate->made) {
    made.nullable |= view.outer;
    scope.columns.push_back(binding_of(output.emplace_back(made), qualifier_of(view.alias)));
  }
  const PlanPtr plan = make_plan(*std::move(generate), {expose(input.plan, binder.reached)});
  return {keep_columns(plan, output), share(std::move(scope)), input.hint};
}

}  // namespace sluice::sql::analyzer
