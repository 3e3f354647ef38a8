#include "sluice/sql/analyzer/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "sluice/sql/functions/coercion.hpp"

namespace sluice::sql::analyzer {
namespace {

constexpr std::size_t kMostSets = 1U << 16U;

bool is_all(const syntax::GroupBy& group_by) {
  if (group_by.has_sets || group_by.elements.size() != 1) return false;
  const auto* column = group_by.elements[0].sets[0][0]->as<expr::Column>();
  return column != nullptr && column->name.size() == 1 && same_name(column->name[0], "all");
}

}  // namespace

Selection::Selection(Analysis& analysis, const Analyzed& input)
    : analysis_(analysis), input_(input), binder_(analysis, Binder::Clause::select, input.scope) {
  binder_.find_alias = [this](const syntax::Name& name) { return lateral_alias(name); };
  binder_.time_window.emplace();
  items_.reserve(input.scope->columns.size() + 1);
}

void Selection::find_time_window(const syntax::GroupBy& group_by) {
  for (const syntax::GroupingElement& element : group_by.elements)
    for (const syntax::Expressions& set : element.sets)
      for (const syntax::ExpressionPtr& key : set)
        if (const auto* call = key->as<expr::Call>(); call != nullptr && is_time_window(call->name))
          static_cast<void>(binder_.bind(*key));
}

PlanPtr Selection::input_rows() const {
  return binder_.time_window->add_to(expose(input_.plan, binder_.reached), analysis_.environment);
}

void Selection::pass(const Binding& binding) { items_.push_back({binding.column, binding, true}); }

void Selection::add(const std::string& name, const ExprPtr& value, std::shared_ptr<const std::string> metadata) {
  // Grouping sets may yet make nulls of what it reads, after later items have taken it for never null.
  items_.push_back({value, binding_of(new_attribute(name, value->type))});
  items_.back().binding.metadata = std::move(metadata);
}

void Selection::add_term(const Term& term, syntax::Offset offset) {
  if (term.binding == nullptr) {
    add(term.name, term.expr);
  } else {
    pass(*term.binding);
    Attribute spelt = attribute_of(*term.expr);
    spelt.name = term.name;
    if (term.name != term.expr->name) items_.back().binding.column = reference(spelt);
  }
  items_.back().offset = offset;
}

void Selection::add(const syntax::ExpressionPtr& item) {
  const auto* alias = item->as<expr::Alias>();
  if (std::optional<node::Generate> generate = binder_.bind_generator(alias != nullptr ? *item->args[0] : *item)) {
    if (alias != nullptr)
      at(item->offset, [&] { name_generated(*generate, alias->names, "UDTF_ALIAS_NUMBER_MISMATCH"); });
    if (!input_.plan->output.empty()) binder_.require_local("a generator");
    for (const Attribute& made : generate->made) items_.push_back({reference(made), binding_of(made), true, true});
    generators_.push_back(*std::move(generate));
    return;
  }
  has_star_ |= item->as<expr::Star>() != nullptr;
  for (const Term& term : binder_.bind_terms({&item, 1})) add_term(term, item->offset);
  if (alias == nullptr) return;
  items_.back().is_alias = true;
  items_.back().binding.metadata = metadata_for(*item);
}

std::shared_ptr<const std::string> Selection::metadata_for(const syntax::Expression& item) {
  if (const auto* alias = item.as<expr::Alias>())
    return alias->metadata ? std::make_shared<const std::string>(*alias->metadata) : metadata_for(*item.args[0]);
  if (item.as<expr::Column>() == nullptr && item.as<expr::BoundColumn>() == nullptr) return nullptr;
  const Binding* const column = binder_.find(item).binding;
  return column != nullptr ? column->metadata : nullptr;
}

ExprPtr Selection::lateral_alias(const syntax::Name& name) {
  ExprPtr found;
  for (const Item& item : items_) {
    if (!item.is_alias || !same_name(item.binding.name(), name[0])) continue;
    if (found) fail("AMBIGUOUS_LATERAL_COLUMN_ALIAS", fmt::format("several items before this are named `{}`", name[0]));
    found = item.binding.column;
    reads_items_ = true;
  }
  return found;
}

void Selection::check_key(const ExprPtr& key) const {
  if (binder_.reads_aggregate(key)) fail("GROUP_BY_AGGREGATE", "GROUP BY cannot call an aggregate function");
  if (binder_.reads_window(key)) fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "GROUP BY cannot call a window function");
  for (const node::Generate& generate : generators_)
    if (reads_any(key, generate.made))
      fail("UNRESOLVED_COLUMN.WITH_SUGGESTION", "GROUP BY cannot see the columns that a generator in SELECT makes");
  if (!reads_items_) return;
  for (const Item& item : items_)
    if (item.is_alias && reads_any(key, std::vector{attribute_of(*item.binding.column)}))
      fail("UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY",
           fmt::format("GROUP BY cannot take an item that reads the alias `{}`", item.binding.name()));
}

void Selection::check_subqueries_selected(const ExprPtr& key) const {
  for_each_node(key, [this](const ExprPtr& subquery) {
    if (!subquery->query || subquery->name != "scalar" || outer_columns(subquery->query).empty()) return;
    bool selected = false;
    for (const Item& item : items_)
      for_each_node(item.expr, [&](const ExprPtr& part) { selected |= part->query && equivalent(part, subquery); });
    if (!selected)
      fail_subquery("MUST_AGGREGATE_CORRELATED_SCALAR_SUBQUERY",
                    "a correlated scalar subquery in GROUP BY must be in SELECT too");
  });
}

ExprPtr Selection::bind_key(const rel::Select& select, const syntax::Expression& written) {
  const auto* ordinal = written.as<expr::Literal>();
  if (!select.ordinals || ordinal == nullptr || !ordinal->type.is(TypeId::int32) || ordinal->value.is_null())
    return binder_.bind(written);
  if (has_star_) fail("STAR_GROUP_BY_POS", "GROUP BY cannot take a position if SELECT has a `*`");
  const std::int64_t position = ordinal->value.integer();
  if (position < 1 || std::cmp_greater(position, items_.size()))
    fail("GROUP_BY_POS_OUT_OF_RANGE",
         fmt::format("GROUP BY {} is not among the items 1 to {}", position, items_.size()));
  const ExprPtr& key = items_[static_cast<std::size_t>(position - 1)].expr;
  if (binder_.reads_aggregate(key))
    fail("GROUP_BY_POS_AGGREGATE", fmt::format("GROUP BY {} is an item with an aggregate function", position));
  return key;
}

void Selection::group_by_all(Grouping& grouping) const {
  for (const Item& item : items_) {
    if (binder_.reads_aggregate(item.expr) || binder_.reads_window(item.expr)) continue;
    check_key(item.expr);
    grouping.add_key(item.expr, item.binding.name());
  }
  const auto reads_input = [this](const Item& item) { return reads_any(item.expr, input_.plan->output); };
  if (grouping.keys.empty() && std::ranges::any_of(items_, reads_input))
    fail("UNRESOLVED_ALL_IN_GROUP_BY", "GROUP BY ALL finds no item to group by; name the keys");
}

GroupingSets Selection::bind_keys(const rel::Select& select, Grouping& grouping) {
  const syntax::GroupBy& group_by = *select.group_by;
  const Override aliases(binder_.find_alias, [this](const syntax::Name& name) -> ExprPtr {
    for (const Item& item : items_)
      if (name.size() == 1 && same_name(item.binding.name(), name[0])) return item.expr;
    return nullptr;
  });
  if (is_all(group_by) && !binder_.find(*group_by.elements[0].sets[0][0]).expr && !binder_.find_alias({"all"})) {
    group_by_all(grouping);
    return {};
  }

  std::unordered_map<const syntax::Expression*, std::size_t> positions;
  const auto position_of = [&](const syntax::ExpressionPtr& written) {
    if (const auto known = positions.find(written.get()); known != positions.end()) return known->second;
    return positions[written.get()] = at(written->offset, [&] {
             const ExprPtr key = bind_key(select, *written);
             check_key(key);
             return grouping.add_key(key, binder_.name_of(*written));
           });
  };
  if (group_by.has_sets) grouping.id = new_attribute("grouping_id", TypeId::int64, false);
  std::ranges::for_each(group_by.keys, position_of);
  GroupingSets sets(1);
  for (const syntax::GroupingElement& element : group_by.elements) {
    if (sets.size() * element.sets.size() > kMostSets)
      refuse(fmt::format("a query of over {} grouping sets", kMostSets));
    GroupingSets product;
    for (const std::vector<std::size_t>& set : sets)
      for (const syntax::Expressions& more : element.sets)
        std::ranges::transform(more, back_inserter(product.emplace_back(set)), position_of);
    sets = std::move(product);
  }
  return sets;
}

ExprPtr Selection::bind_having(const syntax::Expression& having, Grouping& grouping) {
  Scope selected;
  for (const Item& item : items_)
    if (!binder_.reads_window(item.expr)) selected.columns.push_back(item.binding);
  const ScopePtr output = share(std::move(selected));
  const auto bind_with = [&](std::vector<ScopePtr> scopes) {
    Binder binder(analysis_, Binder::Clause::filter, input_.scope);
    binder.scopes = std::move(scopes);
    binder.ungrouped = input_.scope;
    binder.aggregations = grouping.aggregations;
    const ExprPtr bound = cast_to(binder.bind(having), TypeId::boolean);
    if (!binder.windows.empty()) fail("UNSUPPORTED_EXPR_FOR_OPERATOR", "HAVING cannot call a window function");
    ExprPtr condition = Regrouper(grouping, binder, Regrouper::Stray::unresolved)(bound);
    grouping.aggregations = std::move(binder.aggregations);
    std::ranges::copy(binder.reached, back_inserter(binder_.reached));
    return condition;
  };
  reads_items_ = true;
  // A name is the input's column if that makes a grouping key, and otherwise an item or the outer query's.
  return first_to_succeed(
      analysis_, [&] { return bind_with({input_.scope, output}); },
      [&] { return bind_with({share({grouping.key_columns()}), output}); });
}

std::shared_ptr<const Grouping> Selection::aggregate(const rel::Select& select) {
  const auto grouping = std::make_shared<Grouping>(input_.scope);
  const GroupingSets sets = select.group_by ? bind_keys(select, *grouping) : GroupingSets();
  grouping->aggregations = binder_.aggregations;

  for (const NamedExpr& key : grouping->keys) check_subqueries_selected(key.expr);
  const Regrouper regroup(*grouping, binder_, Regrouper::Stray::ungrouped);
  for (Item& item : items_) item.expr = at(item.offset, [&] { return regroup.item(item.expr); });
  for (node::Window& window : binder_.windows) window = std::get<node::Window>(map_exprs(window, regroup));
  for (node::Generate& generate : generators_) generate.rows = regroup(generate.rows);
  binder_.require_local("an aggregation");
  const ExprPtr having =
      select.having ? at(select.having->offset, [&] { return bind_having(*select.having, *grouping); }) : nullptr;

  plan_ = plan_grouping(*grouping, sets, input_rows(), analysis_.environment);
  if (having) add_node(node::Filter{having});
  return grouping;
}

void Selection::compute_items_for(const ExprPtr& expr) {
  if (!reads_items_) return;
  for (const ColumnId id : free_columns(expr)) {
    const auto item = std::ranges::find(items_, id, [](const Item& each) { return each.binding.column->id; });
    if (item == items_.end() || item->passes || item->is_computed) continue;
    compute_items_for(item->expr);
    const NamedExpr column{attribute_of(*item->binding.column), item->expr};
    plan_ = add_columns(plan_, {&column, 1});
    item->is_computed = true;
  }
}

void Selection::add_node(Node node) {
  for_each_expr(node, [this](const ExprPtr& expr) { compute_items_for(expr); });
  plan_ = make_plan(std::move(node), {plan_});
}

Bindings Selection::project() {
  for (const Item& item : items_)
    if (!item.passes) compute_items_for(item.expr);
  std::vector<NamedExpr> columns;
  Bindings bindings;
  columns.reserve(items_.size());
  bindings.reserve(items_.size());
  boost::unordered_flat_set<ColumnId> passed(items_.size());
  for (Item& item : items_) {
    Binding& binding = bindings.emplace_back(std::move(item.binding));
    const ExprPtr& value = item.is_computed ? binding.column : item.expr;
    NamedExpr& column = columns.emplace_back(attribute_of(*binding.column), value);
    Attribute& attribute = column.attribute;
    if (item.passes) attribute.id = passed.insert(value->id).second ? value->id : renewed(attribute).id;
    attribute.nullable = value->nullable;
    if (attribute.id != binding.column->id || attribute.nullable != binding.column->nullable)
      binding = binding.as(attribute);
  }
  plan_ = make_plan(node::Project{std::move(columns)}, {plan_});
  return bindings;
}

Analyzed Selection::finish(const rel::Select& select) {
  Scope scope;
  if (select.group_by || select.having || !binder_.aggregations.empty() || !binder_.grouping_calls.empty()) {
    if (generators_.size() > 1)
      fail("UNSUPPORTED_GENERATOR.MULTI_GENERATOR", "an aggregation can have only one generator");
    const std::shared_ptr<const Grouping> grouping = aggregate(select);
    scope.below = share({grouping->key_columns()});
    if (binder_.windows.empty() && generators_.empty()) scope.grouping = grouping;
  } else {
    plan_ = input_rows();
    scope.below = input_.scope;
  }

  // Windows see the generated rows, unless a generator needs a window.
  const bool windows_first =
      std::ranges::any_of(generators_, [this](const node::Generate& each) { return binder_.reads_window(each.rows); });
  if (windows_first)
    for (node::Window& window : binder_.windows) add_node(std::move(window));
  for (node::Generate& generate : generators_) add_node(std::move(generate));
  if (!windows_first)
    for (node::Window& window : binder_.windows) add_node(std::move(window));

  scope.columns = project();
  const Analyzed selected{plan_, share(std::move(scope)), input_.hint};
  return select.distinct ? distinct(selected) : selected;
}

}  // namespace sluice::sql::analyzer
