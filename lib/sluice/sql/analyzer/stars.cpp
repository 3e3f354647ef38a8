// Expands `*`, `t.*`, `a_struct.*` and their EXCEPT clauses, and rebuilds structs with other fields.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/binder.hpp"
#include "sluice/sql/functions/regex.hpp"

namespace sluice::sql::analyzer {
namespace {

using Path = std::span<const std::string>;

std::vector<Term> fields_of(const ExprPtr& structure) {
  std::vector<Term> terms;
  const std::span<const Field> fields = structure->type.fields();
  terms.reserve(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) terms.push_back({field_of(structure, i), fields[i].name});
  return terms;
}

ExprPtr struct_of(const Binder& binder, const std::vector<Term>& fields) {
  Exprs args;
  for (const Term& field : fields) args.insert(args.end(), {string_literal(field.name), field.expr});
  return binder.call("named_struct", std::move(args));
}

/// Without a `value`, the field is dropped. A null struct stays null.
ExprPtr with_field(const Binder& binder, const ExprPtr& structure, Path path, ExprPtr value) {
  if (!structure->type.is(TypeId::structure))
    fail("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
         fmt::format("only a struct can have the field `{}`, and this is {}", path[0], structure->type.sql()));
  if (path.size() > 1)
    value =
        with_field(binder, binder.call("extract_value", {structure, string_literal(path[0])}), path.subspan(1), value);
  std::vector<Term> fields = fields_of(structure);
  const auto is_meant = [path](const Term& field) { return same_name(field.name, path[0]); };
  if (!value)
    std::erase_if(fields, is_meant);
  else if (std::ranges::any_of(fields, is_meant))
    std::ranges::replace_if(fields, is_meant, Term{value, path[0]});
  else
    fields.push_back({value, path[0]});
  if (fields.empty()) fail("DATATYPE_MISMATCH.CANNOT_DROP_ALL_FIELDS", "a struct must keep at least one field");
  ExprPtr updated = struct_of(binder, fields);
  if (!structure->nullable) return updated;
  return binder.call("if", {binder.call("isnull", {structure}), literal(updated->type, {}), updated});
}

/// Removes the terms whose paths are empty, and the fields that the other paths name.
void remove_paths(const Binder& binder, std::vector<Term>& terms, const std::vector<std::vector<Path>>& paths) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (paths[i].empty()) continue;
    Term& term = terms[i];
    if (std::ranges::any_of(paths[i], &Path::empty)) {
      if (paths[i].size() > 1) fail("EXCEPT_OVERLAPPING_COLUMNS", fmt::format("EXCEPT names `{}` twice", term.name));
      term.expr = nullptr;
      continue;
    }
    if (!term.expr->type.is(TypeId::structure))
      fail("EXCEPT_NESTED_COLUMN_INVALID_TYPE",
           fmt::format("EXCEPT names a field of `{}`, which is no struct", term.name));
    std::vector<Term> fields = fields_of(term.expr);
    std::vector<std::vector<Path>> inner(fields.size());
    for (const Path path : paths[i]) {
      const auto field =
          std::ranges::find_if(fields, [path](const Term& each) { return same_name(each.name, path[0]); });
      if (field == fields.end()) fail("FIELD_NOT_FOUND", fmt::format("`{}` has no field `{}`", term.name, path[0]));
      inner[static_cast<std::size_t>(field - fields.begin())].push_back(path.subspan(1));
    }
    remove_paths(binder, fields, inner);
    term = {struct_of(binder, fields), term.name};
  }
  std::erase_if(terms, [](const Term& term) { return !term.expr; });
}

}  // namespace

std::vector<Term> Binder::star_of(const syntax::Name& qualifier) {
  std::vector<Term> terms;
  const Scope& scope = *scopes_in_sight().front();
  for (const Binding& binding : scope.hidden) {
    if (qualifier.empty() || !binding.is_qualified_by(qualifier)) continue;
    terms.push_back({binding.column, binding.name(), &binding});
    reached.push_back(binding.column->id);
  }
  for (const Binding& binding : scope.columns)
    if (binding.is_qualified_by(qualifier)) terms.push_back({binding.column, binding.name(), &binding});
  if (!terms.empty() || qualifier.empty()) return terms;

  const syntax::Expression column{expr::Column{qualifier}};
  const ExprPtr structure = find(column).expr;
  spellings_.erase(&column);
  if (!structure) return {};
  if (!structure->type.is(TypeId::structure))
    fail("CANNOT_RESOLVE_STAR_EXPAND",
         fmt::format("{} is {}, and only a struct has fields to expand", quoted(qualifier), structure->type.sql()));
  return fields_of(structure);
}

std::vector<Term> Binder::columns_of(const std::shared_ptr<const Analyzed>& frame) {
  std::vector<Term> terms;
  for (const Binding& binding : frame->scope->columns) {
    const syntax::Expression column{expr::BoundColumn{frame, {binding.name()}, terms.size()}};
    terms.push_back(bind_term(column));
    spellings_.erase(&column);
  }
  return terms;
}

ExprPtr Binder::bind_update(const syntax::Expression& expression, const expr::UpdateField& update) {
  const ExprPtr structure = bind(*expression.args[0]);
  return with_field(*this, structure, update.path, expression.args.size() > 1 ? bind(*expression.args[1]) : nullptr);
}

std::vector<Term> Binder::expand_star(const expr::Star& star) {
  std::vector<Term> terms = star.frame ? columns_of(star.frame) : star_of(star.qualifier);
  if (terms.empty() && !star.qualifier.empty()) {
    if (outer_ != nullptr) terms = outer_->star_of(star.qualifier);
    if (terms.empty())
      fail("CANNOT_RESOLVE_STAR_EXPAND", fmt::format("there is no table or struct {}", quoted(star.qualifier)));
    for (Term& term : terms) {
      note_outer(term.expr);
      term.binding = nullptr;
    }
  }
  if (star.pattern) {
    Regex pattern(fmt::format(R"((?i)\A(?:{})\z)", *star.pattern));
    std::erase_if(terms, [&pattern](const Term& term) { return !pattern.is_found_in(term.name); });
  }
  if (star.except.empty()) return terms;

  Bindings columns;
  for (const Term& term : terms)
    columns.push_back(term.binding != nullptr ? *term.binding : binding_of(new_attribute(term.name, term.expr->type)));
  std::vector<std::vector<Path>> paths(terms.size());
  for (const syntax::Name& name : star.except) {
    const Match match = find_column(columns, name);
    if (match.binding == nullptr) fail_unresolved(name, columns);
    paths[static_cast<std::size_t>(match.binding - columns.data())].push_back(Path(name).subspan(match.parts));
  }
  remove_paths(*this, terms, paths);
  return terms;
}

}  // namespace sluice::sql::analyzer
