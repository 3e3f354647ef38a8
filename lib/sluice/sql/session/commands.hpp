// Runs statements.
#pragma once
#include "sluice/sql/session/session_state.hpp"

namespace sluice::sql {

/// A command has taken effect when this returns, and its result is rows that the driver holds, or has no columns.
/// A query has only been analyzed. A SqlError that has a place in the text ends with that line and a caret.
[[nodiscard]] AnalyzedPtr execute(SessionState& session, std::string_view text, const Parameters& parameters = {},
                                  std::size_t first_line = 1);

/// As execute(), but it leaves a query alone and gives null for it. The statement may name `frames` as tables.
[[nodiscard]] PlanPtr execute_command(SessionState& session, std::string_view text, const Parameters& parameters,
                                      const syntax::rel::With& frames);

// definitions.cpp
void run(SessionState& session, const statement::CreateView& create);
void run(SessionState& session, const statement::CreateTable& create);
void run(SessionState& session, const statement::CreateDatabase& create);
void run(SessionState& session, const statement::Drop& drop);
/// A temporary view of a DataFrame.
void create_view(SessionState& session, const std::string& name, const PlanPtr& plan, statement::IfExists if_exists,
                 bool global = false);
/// Those of its key=value folders that have files, as "year=2020/month=1".
[[nodiscard]] syntax::Names partitions_of(const SessionState& session, const TableRecord& table);

// insertion.cpp
/// Of `options`, only those count that leave the table readable as it is defined, such as its compression.
void run(SessionState& session, const statement::Insert& insert, const SourceOptions& options = {});
void run(SessionState& session, const statement::InsertDirectory& insert);
void run(SessionState& session, const statement::Truncate& truncate);
/// As write_table(), with the session's settings.
void write_files(const SessionState& session, const PlanPtr& plan, WriteSpec spec);
/// How the table's files are written.
[[nodiscard]] WriteSpec write_spec_of(const SessionState& session, const TableRecord& table, SaveMode mode);

// descriptions.cpp
void run(SessionState& session, const statement::Analyze& analyze);
[[nodiscard]] PlanPtr run(SessionState& session, const statement::DescribeTable& describe);
[[nodiscard]] PlanPtr run(SessionState& session, const statement::DescribeQuery& describe);
[[nodiscard]] PlanPtr run(SessionState& session, const statement::DescribeFunction& describe);
[[nodiscard]] PlanPtr run(SessionState& session, const statement::Show& show);
/// With the columns of its files, if its definition has none.
[[nodiscard]] TableRecord described(SessionState& session, const syntax::Name& name);
/// As {database, name}: what is in that database, or else in the current one, and then the temporary views.
[[nodiscard]] std::vector<syntax::Name> relations_in(const SessionState& session, const syntax::Name& database);
/// Sorted, with those that the session has registered.
[[nodiscard]] syntax::Names function_names(const SessionState& session);
/// A pattern has `*` for any text, and `|` between alternatives.
[[nodiscard]] bool matches_pattern(const std::string& name, const std::string& pattern);

using TextRow = std::vector<std::optional<std::string>>;
/// Columns of strings, held by the driver.
[[nodiscard]] PlanPtr text_table(const syntax::Names& columns, const std::vector<TextRow>& rows);

/// The position of a column. Throws SqlError, with a suggestion.
[[nodiscard]] std::size_t position_in(const Schema& schema, const std::string& name);

}  // namespace sluice::sql
