// DataFrames as inputs of a query, and the calls that add, drop and rename their columns.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/selection.hpp"

namespace sluice::sql::analyzer {
namespace {

using Origins = std::vector<TracedOrigin>;

/// Plans that share any column share a leaf, as only renew() copies leaves. A cache has a leaf of its own, but keeps
/// the origins of its columns.
bool overlaps(const Analyzed& frame, const std::vector<Analyzed>& others) {
  if (others.empty()) return false;
  std::unordered_set<const Plan*> leaves;
  for_each_plan(frame.plan, [&leaves](const Plan& part) {
    if (part.inputs.empty()) leaves.insert(&part);
  });
  std::unordered_set<ColumnId> origins;
  for (const Binding& binding : frame.scope->columns) origins.insert(binding.origin);
  bool shared = false;
  for (const Analyzed& other : others) {
    for_each_plan(other.plan, [&](const Plan& part) { shared |= leaves.contains(&part); });
    for (const Binding& binding : other.scope->columns) shared |= origins.contains(binding.origin);
  }
  return shared;
}

Bindings renewed_bindings(const Bindings& bindings, RenewedIds& ids) {
  Bindings copies;
  for (const Binding& binding : bindings) {
    Attribute attribute = attribute_of(*binding.column);
    attribute.id = ids.at(attribute.id);
    copies.emplace_back(binding.as(attribute)).origin = ids.try_emplace(binding.origin, attribute.id).first->second;
  }
  return copies;
}

Origins trace(const Lineage& lineage, const Lineage* frame, ColumnId origin) {
  if (&lineage == frame) return {{false, origin}};
  Origins origins;
  if (lineage.steps <= frame->steps) return origins;
  for (const Lineage::Source& source : lineage.sources) {
    const bool derives = source.lineage.get() == frame && lineage.sources.size() == 1;
    for (const auto& [indirect, id] : trace(*source.lineage, frame, origin)) {
      const auto renewal = source.ids.find(id);
      origins.emplace_back(indirect || derives, renewal == source.ids.end() ? id : renewal->second);
    }
  }
  return origins;
}

std::optional<std::size_t> position_of(const syntax::Names& names, const std::string& name) {
  for (std::size_t i = 0; i < names.size(); ++i)
    if (same_name(names[i], name)) return i;
  return {};
}

}  // namespace

Analyzed analyze_frame(Analysis& analysis, const Analyzed& frame) {
  Lineage& lineage = analysis.lineage;
  Lineage::Source& source = lineage.sources.emplace_back(frame.lineage);
  lineage.steps = std::max(lineage.steps, frame.lineage->steps + 1);
  if (lineage.steps > kMostSteps)
    refuse(fmt::format("a chain of over {} DataFrame calls without a checkpoint", kMostSteps));
  Analyzed used = frame;
  if (overlaps(frame, analysis.frames)) {
    check_size(analysis, frame.plan, true);
    used.plan = renew(frame.plan, source.ids);
    used.scope =
        share({renewed_bindings(frame.scope->columns, source.ids), renewed_bindings(frame.scope->hidden, source.ids)});
  }
  lineage.renews |= frame.lineage->renews || !source.ids.empty();
  analysis.frames.push_back(used);
  return used;
}

Origins trace_origin(const Lineage& lineage, const Analyzed& frame, ColumnId origin) {
  Origins origins = lineage.renews ? trace(lineage, frame.lineage.get(), origin) : Origins();
  if (origins.empty()) origins.emplace_back(false, origin);
  std::ranges::sort(origins);
  return origins;
}

Analyzed analyze_with_columns(Analysis& analysis, const rel::WithColumns& with, const Analyzed& input) {
  Selection selection(analysis, input);
  std::vector<bool> placed(with.names.size());
  const auto place = [&](std::size_t i) {
    if (position_of(with.names, with.names[i]) != i)
      fail("COLUMN_ALREADY_EXISTS", fmt::format("the column `{}` is given twice", with.names[i]));
    // As in Spark, the new column has only the metadata that it is given.
    const auto* given = with.values[i]->as<expr::Alias>();
    const expr::Alias alias{{with.names[i]}, given != nullptr ? given->metadata.value_or("") : ""};
    selection.add(syntax::make_expression(alias, {syntax::without_alias(with.values[i])}, with.values[i]->offset));
    placed[i] = true;
  };
  for (const Binding& binding : input.scope->columns) {
    if (const std::optional<std::size_t> replacement = position_of(with.names, binding.name()))
      place(*replacement);
    else
      selection.pass(binding);
  }
  for (std::size_t i = 0; i < placed.size(); ++i) {
    if (placed[i]) continue;
    if (with.must_exist) fail_unresolved({with.names[i]}, input.scope->columns);
    place(i);
  }
  return selection.finish();
}

Analyzed analyze_drop(Analysis& analysis, const rel::Drop& drop, const Analyzed& input) {
  Binder binder(analysis, Binder::Clause::other, input.scope);
  Bindings kept = input.scope->columns;
  for (const syntax::ExpressionPtr& written : drop.columns) {
    const auto* column = written->as<expr::Column>();
    const auto* own = written->as<expr::BoundColumn>();
    if (own != nullptr && !own->position && find_column(own->frame->scope->columns, own->name).binding == nullptr)
      continue;
    if (column == nullptr || drop.one_each) {
      if (const Binding* bound = binder.find(*written).binding)
        std::erase_if(kept, [bound](const Binding& each) { return each.origin == bound->origin; });
      continue;
    }
    const syntax::Name& name = column->name;
    const std::size_t dropped = std::erase_if(kept, [&name](const Binding& each) {
      return same_name(each.name(), name.back()) && each.is_qualified_by(std::span(name).first(name.size() - 1));
    });
    if (dropped == 0 && drop.must_exist) at(written->offset, [&] { fail_unresolved(name, input.scope->columns); });
  }
  Selection selection(analysis, input);
  for (const Binding& binding : kept) selection.pass(binding);
  return selection.finish();
}

Analyzed analyze_rename(Analysis& analysis, const rel::Rename& rename, const Analyzed& input) {
  const Bindings& columns = input.scope->columns;
  if (rename.from.empty() && rename.to.size() != columns.size())
    fail("ASSIGNMENT_ARITY_MISMATCH",
         fmt::format("{} name(s) were given for {} column(s)", rename.to.size(), columns.size()));
  Selection selection(analysis, input);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string* name = rename.from.empty() ? &rename.to[i] : &columns[i].name();
    for (std::size_t step = 0; step < rename.from.size(); ++step)
      if (same_name(*name, rename.from[step])) name = &rename.to[step];
    if (name == &columns[i].name())
      selection.pass(columns[i]);
    else
      selection.add(*name, columns[i].column, columns[i].metadata);
  }
  return selection.finish();
}

}  // namespace sluice::sql::analyzer
