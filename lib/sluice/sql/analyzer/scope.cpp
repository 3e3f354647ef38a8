#include "sluice/sql/analyzer/scope.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/base/spelling.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::analyzer {
namespace {

constexpr std::size_t kLongestQualifier = 3;
constexpr std::size_t kMostListed = 8;

std::string full_name(const Binding& binding) {
  syntax::Name name;
  if (binding.qualifier) name.push_back(binding.qualifier->back());
  name.push_back(binding.name());
  return quoted(name);
}

}  // namespace

bool Binding::is_qualified_by(std::span<const std::string> parts) const {
  return parts.empty() || (qualifier && qualifier->size() >= parts.size() &&
                           std::ranges::equal(std::span(*qualifier).last(parts.size()), parts, same_name));
}

ScopePtr share(Scope scope) { return std::make_shared<const Scope>(std::move(scope)); }

Binding binding_of(const Attribute& attribute, Qualifier qualifier) {
  return {reference(attribute), attribute.id, std::move(qualifier)};
}

Bindings bindings_of(std::span<const Attribute> attributes, const Qualifier& qualifier) {
  Bindings bindings;
  bindings.reserve(attributes.size());
  for (const Attribute& attribute : attributes) bindings.push_back(binding_of(attribute, qualifier));
  return bindings;
}

Qualifier qualifier_of(const std::string& alias) {
  return alias.empty() ? nullptr : std::make_shared<const syntax::Name>(1, alias);
}

Analyzed with_columns_of(PlanPtr plan, const Bindings& columns) {
  Scope scope;
  scope.columns.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) scope.columns.push_back(columns[i].as(plan->output[i]));
  return {std::move(plan), share(std::move(scope))};
}

Match find_column(std::span<const Binding> columns, const syntax::Name& name) {
  for (std::size_t parts = std::min(name.size(), kLongestQualifier + 1); parts > 0; --parts) {
    const Binding* found = nullptr;
    for (const Binding& binding : columns) {
      if (!same_name(binding.name(), name[parts - 1]) || !binding.is_qualified_by(std::span(name).first(parts - 1)))
        continue;
      if (found == nullptr) found = &binding;
      if (found->origin != binding.origin)
        fail("AMBIGUOUS_REFERENCE",
             fmt::format("{} is ambiguous: it could be {} or {}", quoted(name), full_name(*found), full_name(binding)));
    }
    if (found != nullptr) return {found, parts};
  }
  return {};
}

void fail_unresolved(const syntax::Name& name, std::span<const Binding> columns) {
  if (columns.empty()) fail("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", fmt::format("there is no column {}", quoted(name)));
  syntax::Names names;
  syntax::Names listed;
  for (const Binding& binding : columns) {
    names.push_back(binding.name());
    if (listed.size() < kMostListed) listed.push_back(full_name(binding));
  }
  const std::optional<std::string> nearest = nearest_name(name.back(), names);
  const std::string meant =
      nearest ? fmt::format(" Did you mean {}?", full_name(*std::ranges::find(columns, *nearest, &Binding::name))) : "";
  fail("UNRESOLVED_COLUMN.WITH_SUGGESTION",
       fmt::format("there is no column {}.{} The columns are {}{}", quoted(name), meant, fmt::join(listed, ", "),
                   columns.size() > listed.size() ? fmt::format(" and {} more", columns.size() - listed.size()) : ""));
}

std::string quoted(std::span<const std::string> name) { return fmt::format("`{}`", fmt::join(name, "`.`")); }

std::string suggestion(std::string_view word, std::span<const std::string> names) {
  const std::optional<std::string> nearest = nearest_name(word, names);
  return nearest ? fmt::format(". Did you mean `{}`?", *nearest) : "";
}

}  // namespace sluice::sql::analyzer
