#include "sluice/sql/session/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/spelling.hpp"
#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

Storage storage_named(const std::string& name) {
  const std::string level = upper_case(name);
  if (level.empty() || level == "MEMORY_ONLY" || level == "MEMORY_AND_DISK") return Storage::memory_and_disk;
  if (level == "MEMORY_ONLY_SER" || level == "MEMORY_AND_DISK_SER") return Storage::serialised;
  if (level == "MEMORY_ONLY_2" || level == "MEMORY_AND_DISK_2") return Storage::replicated;
  if (level == "DISK_ONLY") return Storage::disk;
  refuse("the storage level " + name);
}

void run(SessionState& session, const statement::Cache& cache) {
  const Storage level = storage_named(cache.storage_level);
  if (cache.view) run(session, *cache.view);
  const TableRecord record = session.get(cache.table);
  try {
    session.cache(record, level, cache.lazy);
  } catch (...) {
    if (cache.view) session.remove(record);
    throw;
  }
}

void run(SessionState& session, const statement::Uncache& uncache) {
  if (uncache.table.empty()) return session.clear_cache();
  if (!uncache.if_exists || session.find(uncache.table)) session.uncache(session.get(uncache.table));
}

void run(SessionState& session, const statement::Refresh& refresh) {
  if (!refresh.table.empty()) (void)session.get(refresh.table);
  session.refresh();
}

void run(SessionState& session, const statement::Use& use) { session.database = session.database_named(use.database); }

void run(SessionState& session, const statement::Reset& reset) { session.config.reset(reset.key); }

PlanPtr run(SessionState& session, const statement::Set& set) {
  if (set.value) session.config.set(set.key, *set.value);
  std::vector<TextRow> rows;
  if (!set.key.empty())
    rows.push_back({set.key, session.config.find(set.key).value_or("<undefined>")});
  else
    for (const auto& [key, value] : session.config.all()) rows.push_back({key, value});
  return text_table({"key", "value"}, rows);
}

PlanPtr run(SessionState& session, const statement::Explain& explain) {
  const auto query = session.query(session.analyze(explain.query)->plan, "EXPLAIN");
  std::string text;
  session.wait_for([&] { text = query->explain(explain.mode); });
  return text_table({"plan"}, {{std::move(text)}});
}

/// Null for a query.
PlanPtr run_if_command(SessionState& session, const Statement& parsed) {
  return std::visit(
      [&session]<class Kind>(const Kind& statement) -> PlanPtr {
        if constexpr (std::is_same_v<Kind, statement::Select>) {
          return nullptr;
        } else if constexpr (std::is_void_v<decltype(run(session, statement))>) {
          run(session, statement);
          return text_table({}, {});
        } else {
          return run(session, statement);
        }
      },
      parsed);
}

template <class Kind>
void let_name(Kind& statement, const syntax::rel::With& frames) {
  if constexpr (std::is_same_v<Kind, statement::CreateView>) {
    if (!statement.temporary) fail("INVALID_TEMP_OBJ_REFERENCE", "a view that is stored cannot use a DataFrame");
  }
  if constexpr (std::is_same_v<Kind, statement::Cache>) {
    if (statement.view) let_name(*statement.view, frames);
  } else if constexpr (requires { statement.query; }) {
    if (statement.query) statement.query = syntax::make_relation(frames, {statement.query});
  }
}

auto pointing_at_faults(std::string_view text, std::size_t first_line, auto work) {
  try {
    return work();
  } catch (const SqlError& error) {
    const auto offset = error.offset();
    if (!offset) throw;
    throw SqlError(error.error_class(), error.message() + '\n' + point_at(text, *offset, first_line), offset);
  }
}

}  // namespace

AnalyzedPtr execute(SessionState& session, std::string_view text, const Parameters& parameters,
                    std::size_t first_line) {
  return pointing_at_faults(text, first_line, [&] {
    const Statement parsed = parse_statement(text, session.config.environment(), parameters);
    const auto* const select = std::get_if<statement::Select>(&parsed);
    return select != nullptr ? session.analyze(select->query) : analyzed_of(run_if_command(session, parsed));
  });
}

PlanPtr execute_command(SessionState& session, std::string_view text, const Parameters& parameters,
                        const syntax::rel::With& frames) {
  return pointing_at_faults(text, 1, [&] {
    Statement parsed = parse_statement(text, session.config.environment(), parameters);
    if (!frames.tables.empty()) std::visit([&frames](auto& statement) { let_name(statement, frames); }, parsed);
    return run_if_command(session, parsed);
  });
}

PlanPtr text_table(const syntax::Names& columns, const std::vector<TextRow>& rows) {
  node::Values values;
  for (const std::string& name : columns) values.output.push_back(new_attribute(name, TypeId::string));
  for (const TextRow& row : rows) {
    Exprs& cells = values.rows.emplace_back();
    for (const auto& cell : row) cells.push_back(cell ? string_literal(*cell) : literal(TypeId::string, {}));
  }
  return make_plan(std::move(values));
}

std::size_t position_in(const Schema& schema, const std::string& name) {
  syntax::Names names;
  for (const Field& field : schema) {
    if (same_name(field.name, name)) return names.size();
    names.push_back(field.name);
  }
  const auto nearest = nearest_name(name, names);
  fail("UNRESOLVED_COLUMN.WITH_SUGGESTION",
       fmt::format("there is no column `{}`{}", name, nearest ? "; did you mean `" + *nearest + "`?" : ""));
}

}  // namespace sluice::sql
