// A DataFrame's state, its caches and its actions.
#include "sluice/sql/api/dataframe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/session/display.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

/// Whether every value that fits `to` arrives whole, or rounded to a float.
bool is_readable(const Type& from, const Type& to) {
  if (from.is(TypeId::null) || to.is(TypeId::string)) return true;
  if (from.is_nested())
    return from.id() == to.id() &&
           std::ranges::equal(from.fields(), to.fields(), is_readable, &Field::type, &Field::type);
  if (to.is_float()) return from.is_numeric();
  if (to.is_numeric()) return from.is_integer() || (from.is(TypeId::decimal) && from.scale() == 0);
  return from.id() == to.id() || (from.is(TypeId::date) && to.is_timestamp());
}

bool is_tuple(const Type& type) { return type.fields().empty() || type.fields()[0].name == "_1"; }

/// A cast matches the fields of structs by position, so those of a C++ struct must have the column's order.
bool has_same_names(const Type& from, const Type& to) {
  if (from.id() != to.id()) return true;
  const bool named = to.is(TypeId::structure) && !is_tuple(to) && !is_tuple(from);
  return std::ranges::equal(from.fields(), to.fields(), [named](const Field& a, const Field& b) {
    return (!named || same_name(a.name, b.name)) && has_same_names(a.type, b.type);
  });
}

ExplainMode explain_mode(std::string_view name) {
  std::uint8_t mode = 0;
  for (const std::string_view known : {"simple", "extended", "cost", "formatted", "codegen", "analyze"}) {
    if (same_name(name, known)) return ExplainMode{mode};
    ++mode;
  }
  throw UsageError(
      fmt::format("explain takes simple, extended, cost, formatted, codegen or analyze, not \"{}\"", name));
}

}  // namespace

struct DataFrame::State {
  std::shared_ptr<SessionState> session;
  AnalyzedPtr analyzed;
  std::string title;
  std::shared_ptr<Query> last_query = {};
  std::shared_ptr<CachedTable> cache = {};
  AnalyzedPtr before_caching = {};
};

DataFrame::DataFrame(std::shared_ptr<SessionState> session, AnalyzedPtr analyzed, std::string title)
    : state_(std::make_shared<State>(State{std::move(session), std::move(analyzed), std::move(title)})) {}

const std::shared_ptr<SessionState>& DataFrame::session() const { return state_->session; }
const AnalyzedPtr& DataFrame::analyzed() const { return state_->analyzed; }
syntax::RelationPtr DataFrame::relation() const { return syntax::make_relation(syntax::rel::Resolved{analyzed()}); }
DataFrame DataFrame::derive(const syntax::RelationPtr& relation) const {
  return {session(), session()->analyze(relation)};
}
Schema DataFrame::schema() const { return schema_of(*analyzed()->plan); }

DataFrame::Names DataFrame::columns() const {
  Names names;
  for (const Attribute& column : analyzed()->plan->output) names.push_back(column.name);
  return names;
}

DataFrame DataFrame::persist(Storage level) const {
  unpersist();
  if (level == Storage::none) return *this;
  const PlanPtr plan = analyzed()->plan;
  state_->cache = std::make_shared<CachedTable>(session()->context(), state_->title, plan,
                                                session()->config.query_options(), level);
  state_->before_caching = std::exchange(state_->analyzed, standing_in_for(*analyzed(), scan_of(state_->cache)));
  state_->last_query.reset();
  return *this;
}

void DataFrame::unpersist() const {
  if (!state_->cache) return;
  std::exchange(state_->cache, nullptr)->release();
  state_->analyzed = std::exchange(state_->before_caching, nullptr);
  state_->last_query.reset();
}

DataFrame DataFrame::checkpoint(const std::string& name) const {
  return {session(), analyzed_of(scan_of(checkpoint_table(new_query(), name, schema())))};
}

DataFrame DataFrame::local_checkpoint() const {
  const auto table = std::make_shared<CachedTable>(session()->context(), state_->title, analyzed()->plan,
                                                   session()->query_options(), Storage::memory_and_disk);
  table->fill();
  return {session(), analyzed_of(scan_of(table->detached()))};
}

void DataFrame::create_temp_view(const std::string& name) const {
  create_view(*session(), name, analyzed()->plan, statement::IfExists::fail);
}

void DataFrame::create_or_replace_temp_view(const std::string& name) const {
  create_view(*session(), name, analyzed()->plan, statement::IfExists::replace);
}

DataFrame DataFrame::fitted(const Type& row, bool by_name) const {
  const Schema have = schema();
  const std::span<const Field> wanted = row.fields();
  if (!by_name && have.size() != wanted.size())
    fail("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH",
         fmt::format("the row type takes {} columns, and the DataFrame has {}", wanted.size(), have.size()));
  node::Project project;
  bool changes = have.size() != wanted.size();
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const std::size_t position = by_name ? position_in(have, wanted[index].name) : index;
    const Attribute& column = analyzed()->plan->output[position];
    const auto is_namesake = [&column](const Field& field) { return same_name(field.name, column.name); };
    if (by_name && std::ranges::count_if(have, is_namesake) > 1)
      fail("AMBIGUOUS_REFERENCE", fmt::format("the DataFrame has several columns named `{}`", column.name));
    const Type& type = wanted[index].type;
    if (!is_readable(column.type, type) || !has_same_names(column.type, type))
      fail("CANNOT_UP_CAST_DATATYPE", fmt::format("the column `{}` is {}, and the row type wants {}; cast it first",
                                                  column.name, column.type.sql(), type.sql()));
    changes |= position != index || column.type != type;
    project.columns.push_back(named(column.name, cast_to(reference(column), type)));
  }
  if (!changes) return *this;
  return {session(), analyzed_of(make_plan(std::move(project), {analyzed()->plan})), state_->title};
}

Query& DataFrame::new_query() const {
  state_->last_query = session()->query(analyzed()->plan, state_->title);
  return *state_->last_query;
}

std::vector<Batch> DataFrame::collect_batches() const { return new_query().collect(); }
std::shared_ptr<scheduler::Dataset> DataFrame::dataset() const { return new_query().dataset(); }

std::vector<Batch> DataFrame::collect_as(const DataFrame& fitted) const {
  std::vector<Batch> batches = fitted.collect_batches();
  state_->last_query = fitted.state_->last_query;
  return batches;
}

std::int64_t DataFrame::count() const {
  std::int64_t rows = 0;
  for (const Batch& batch : group_by({}).count().collect_batches())
    if (batch.rows > 0) rows = batch.columns[0]->at<std::int64_t>(0);
  return rows;
}

std::string DataFrame::show_string(std::int32_t rows, std::size_t width) const {
  rows = std::clamp(rows, 0, std::numeric_limits<std::int32_t>::max() - 1);
  return draw_table(schema(), limit(rows + 1).collect_batches(), session()->config.environment(),
                    {static_cast<std::size_t>(rows), width});
}

void DataFrame::show(std::int32_t rows, std::size_t width) const { std::cout << show_string(rows, width); }
std::string DataFrame::schema_string() const { return draw_schema(schema()); }
void DataFrame::print_schema() const { std::cout << schema_string(); }

std::string DataFrame::explain(std::string_view mode) const {
  const ExplainMode chosen = explain_mode(mode);
  return (state_->last_query && chosen != ExplainMode::analyze ? *state_->last_query : new_query()).explain(chosen);
}

}  // namespace sluice::sql
