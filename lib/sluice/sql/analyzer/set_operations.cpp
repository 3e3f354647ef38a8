// UNION, INTERSECT, EXCEPT and DISTINCT, in terms of unions, joins and aggregations.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/analysis.hpp"
#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

using Kind = rel::SetOperation::Kind;

void require_comparable(const Attribute& column) {
  if (holds_map(column.type))
    fail("UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
         fmt::format("rows cannot be compared, as `{}` is {}", column.name, column.type.sql()));
}

std::vector<NamedExpr> as_keys(std::span<const Attribute> columns) {
  std::vector<NamedExpr> keys;
  keys.reserve(columns.size());
  for (const Attribute& column : columns) {
    require_comparable(column);
    keys.push_back(pass_on(column));
  }
  // With no keys, an aggregation would make a row of none.
  if (keys.empty()) keys.push_back(named("key", boolean_literal(true)));
  return keys;
}

const Field* field_named(const Type& structure, const std::string& name) {
  const std::span<const Field> fields = structure.fields();
  const auto found = std::ranges::find_if(fields, [&name](const Field& field) { return same_name(field.name, name); });
  return found == fields.end() ? nullptr : &*found;
}

/// Gives the structs in `value` the fields of their counterparts in `other` too, as nulls. Those of the first input of
/// the union come first.
class StructAligner {
 public:
  StructAligner(const Environment& environment, bool allow_missing, bool is_first)
      : environment_(environment), allow_missing_(allow_missing), is_first_(is_first) {}

  ExprPtr operator()(const ExprPtr& value, const Type& other) const {
    const Type& type = value->type;
    if (type == other || type.id() != other.id()) return value;
    if (type.is(TypeId::array)) {
      const ExprPtr element = reference(new_attribute("element", type.child()));
      const ExprPtr body = (*this)(element, other.child());
      return body == element ? value : bind_call("transform", {value, lambda_of(body, {element})}, environment_);
    }
    if (!type.is(TypeId::structure)) return value;
    const Type& first = is_first_ ? type : other;
    Exprs args;
    for (const Field& field : first.fields()) add_field(args, field.name, value, other);
    for (const Field& field : (is_first_ ? other : type).fields())
      if (field_named(first, field.name) == nullptr) add_field(args, field.name, value, other);
    const ExprPtr aligned = bind_call("named_struct", std::move(args), environment_);
    return bind_call("case", {bind_call("isnull", {value}, environment_), literal(aligned->type, {}), aligned},
                     environment_);
  }

 private:
  void add_field(Exprs& args, const std::string& name, const ExprPtr& value, const Type& other) const {
    const Field* own = field_named(value->type, name);
    const Field* twin = field_named(other, name);
    if ((own == nullptr || twin == nullptr) && !allow_missing_)
      fail("FIELD_NOT_FOUND", fmt::format("only one input of the union has the field `{}`", name));
    ExprPtr field = own == nullptr ? literal(twin->type, {})
                                   : field_of(value, static_cast<std::size_t>(own - value->type.fields().data()));
    args.insert(args.end(), {string_literal(name), twin == nullptr ? field : (*this)(field, twin->type)});
  }

  const Environment& environment_;
  bool allow_missing_;
  bool is_first_;
};

/// Puts the right's columns in the left's order. If columns may be missing, each side gets nulls for the other's.
void align_by_name(const Environment& environment, bool allow_missing, Analyzed& left, PlanPtr& right) {
  const Bindings offered = bindings_of(right->output);
  Bindings columns = left.scope->columns;
  node::Project first;
  node::Project second;
  for (const Binding& own : left.scope->columns) {
    const Binding* twin = find_column(offered, {own.name()}).binding;
    if (twin == nullptr && !allow_missing)
      fail("UNRESOLVED_COLUMN_AMONG_FIELD_NAMES", fmt::format("the second input has no column `{}`", own.name()));
    const ExprPtr other = twin != nullptr ? twin->column : literal(own.column->type, {});
    first.columns.push_back(
        named(own.name(), StructAligner(environment, allow_missing, true)(own.column, other->type)));
    second.columns.push_back(
        named(own.name(), StructAligner(environment, allow_missing, false)(other, own.column->type)));
  }
  for (const Binding& extra : offered) {
    if (find_column(left.scope->columns, {extra.name()}).binding != nullptr) continue;
    second.columns.push_back(named(extra.name(), extra.column));
    if (allow_missing)
      columns.push_back(
          binding_of(first.columns.emplace_back(named(extra.name(), literal(extra.column->type, {}))).attribute));
  }
  left = with_columns_of(make_plan(std::move(first), {left.plan}), columns);
  right = make_plan(std::move(second), {right});
}

std::vector<Type> widened_types(const Plan& left, const Plan& right) {
  if (left.output.size() != right.output.size())
    fail("NUM_COLUMNS_MISMATCH",
         fmt::format("the first input has {} column(s), and the next has {}", left.output.size(), right.output.size()));
  std::vector<Type> types;
  for (std::size_t i = 0; i < left.output.size(); ++i) {
    const Type& a = left.output[i].type;
    const Type& b = right.output[i].type;
    std::optional<Type> type = common_type(a, b);
    if (!type && same_shape(a, b)) type = a;
    if (!type)
      fail("INCOMPATIBLE_COLUMN_TYPE",
           fmt::format("column {} is {} in the first input, and {} in the next", i + 1, a.sql(), b.sql()));
    types.push_back(*type);
  }
  return types;
}

PlanPtr unite(const PlanPtr& left, const PlanPtr& right, std::span<const Type> types) {
  std::vector<Attribute> output = renewed(left->output);
  for (std::size_t i = 0; i < output.size(); ++i) output[i].nullable |= right->output[i].nullable;
  for (std::size_t i = 0; i < types.size(); ++i) output[i].type = types[i];
  std::vector<PlanPtr> inputs = left->as<node::Union>() != nullptr ? left->inputs : std::vector{left};
  inputs.push_back(right);
  return make_plan(node::Union{std::move(output)}, std::move(inputs));
}

/// The left's rows that the right has, or lacks.
PlanPtr match_rows(const Environment& environment, Kind kind, const PlanPtr& left, const PlanPtr& right) {
  Exprs terms;
  for (std::size_t i = 0; i < left->output.size(); ++i) {
    require_comparable(left->output[i]);
    terms.push_back(bind_call("<=>", {reference(left->output[i]), reference(right->output[i])}, environment));
  }
  return make_plan(node::Join{kind == Kind::intersect ? JoinType::semi : JoinType::anti, conjunction(std::move(terms))},
                   {left, right});
}

/// Counts each row on both sides, and repeats it by the lesser count or by their difference.
PlanPtr count_rows(const Environment& environment, Kind kind, const PlanPtr& left, const PlanPtr& right) {
  const auto call = [&environment](std::string name, Exprs args) {
    return bind_call(std::move(name), std::move(args), environment);
  };
  const auto marked = [](const PlanPtr& side, bool is_left) {
    return add_columns(side, std::vector{named("is_left", boolean_literal(is_left))});
  };
  const PlanPtr both = unite(marked(left, true), marked(right, false), {});
  const std::span<const Attribute> columns = std::span(both->output).first(left->output.size());
  const ExprPtr is_left = reference(both->output.back());
  node::Aggregate aggregate{as_keys(columns), {}};
  Exprs counts;
  for (const ExprPtr& side : {is_left, call("not", {is_left})}) {
    aggregate.aggregations.push_back({new_attribute("count", TypeId::int64, false), call("count", {}), false, side});
    counts.push_back(reference(aggregate.aggregations.back().attribute));
  }
  const ExprPtr copies = cast_to(call(kind == Kind::intersect ? "least" : "-", counts), TypeId::int32);
  const node::Generate repeat{
      call("array_repeat", {boolean_literal(true), copies}), {new_attribute("copy", TypeId::boolean)}, true};
  return keep_columns(make_plan(repeat, {make_plan(std::move(aggregate), {both})}), columns);
}

}  // namespace

std::optional<Type> common_type_without_strings(const Type& a, const Type& b) {
  if (a.is(TypeId::string) != b.is(TypeId::string) && !a.is(TypeId::null) && !b.is(TypeId::null)) return {};
  if (a.id() == b.id() && !std::ranges::equal(a.fields(), b.fields(), [](const Field& x, const Field& y) {
        return common_type_without_strings(x.type, y.type).has_value();
      }))
    return {};
  return common_type(a, b);
}

Analyzed distinct(const Analyzed& input, node::Aggregate::Purpose purpose) {
  const PlanPtr plan = make_plan(node::Aggregate{as_keys(input.plan->output), {}, purpose}, {input.plan});
  return {keep_columns(plan, input.plan->output), share({input.scope->columns}), input.hint};
}

Analyzed combine(Analysis& analysis, const rel::SetOperation& operation, const Analyzed& left, const Analyzed& right) {
  Analyzed first = left;
  PlanPtr second = right.plan;
  if (operation.by_name) align_by_name(analysis.environment, operation.allow_missing_columns, first, second);
  const std::vector<Type> types = widened_types(*first.plan, *second);
  const PlanPtr a = cast_columns(first.plan, types);
  const PlanPtr b = cast_columns(second, types);
  const PlanPtr plan = operation.kind == Kind::unite ? unite(a, b, types)
                       : operation.all               ? count_rows(analysis.environment, operation.kind, a, b)
                                                     : match_rows(analysis.environment, operation.kind, a, b);
  // Two columns that were one on the left may differ now.
  Bindings columns = first.scope->columns;
  std::unordered_set<ColumnId> origins;
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (!origins.insert(columns[i].origin).second) columns[i].origin = plan->output[i].id;
  return with_columns_of(plan, columns);
}

Analyzed analyze_set_operation(Analysis& analysis, const rel::SetOperation& operation,
                               std::span<const syntax::RelationPtr> inputs) {
  Analyzed result = analyze_relation(analysis, *inputs[0]);
  for (const syntax::RelationPtr& input : inputs.subspan(1)) {
    const Analyzed next = analyze_relation(analysis, *input);
    result = at(input->offset, [&] { return combine(analysis, operation, result, next); });
  }
  return operation.all || inputs.size() == 1 ? result : distinct(result);
}

Analyzed analyze_drop_duplicates(Analysis& analysis, const rel::DropDuplicates& drop, const Analyzed& input) {
  using enum node::Aggregate::Purpose;
  const auto purpose = drop.within_watermark ? deduplication_within_watermark : deduplication;
  if (drop.columns.empty()) return distinct(input, purpose);
  for (const std::string& name : drop.columns)
    if (std::ranges::none_of(input.scope->columns,
                             [&name](const Binding& each) { return same_name(each.name(), name); }))
      fail_unresolved({name}, input.scope->columns);
  std::vector<Attribute> keys;
  std::vector<Aggregation> firsts;
  std::vector<Attribute> output;
  for (const Attribute& column : input.plan->output) {
    if (std::ranges::any_of(drop.columns, [&column](const std::string& name) { return same_name(name, column.name); }))
      output.push_back(keys.emplace_back(column));
    else
      output.push_back(
          firsts.emplace_back(renewed(column), bind_call("first", {reference(column)}, analysis.environment))
              .attribute);
  }
  const PlanPtr plan = make_plan(node::Aggregate{as_keys(keys), std::move(firsts), purpose}, {input.plan});
  return with_columns_of(keep_columns(plan, output), input.scope->columns);
}

}  // namespace sluice::sql::analyzer
