// ANALYZE, DESCRIBE and SHOW.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using Kind = statement::Show::Kind;
using syntax::Names;

void analyze_table(SessionState& session, TableRecord table, const Names& columns) {
  const Schema schema = session.open(table)->schema();
  for (const std::string& name : columns) (void)position_in(schema, name);
  Names measured;
  std::string items = "count(*)";
  for (const Field& field : schema) {
    const auto is_field = [&field](const std::string& name) { return same_name(name, field.name); };
    if (field.type.is_nested() || !field.type.is_orderable() ||
        (!columns.empty() && std::ranges::none_of(columns, is_field)))
      continue;
    measured.push_back(field.name);
    items += fmt::format(", min({0}), max({0}), count({0}), approx_count_distinct({0})", quote_name(field.name));
  }
  TableAnalysis analysis{session.stamp_of(table)};
  if (table.analysis && table.analysis->stamp == analysis.stamp) analysis = *table.analysis;
  const std::string text = fmt::format("SELECT {} FROM {}{}", items, table.database.empty() ? "" : table.database + '.',
                                       quote_name(table.name));
  const std::vector<Batch> batches = session.query(execute(session, text)->plan, "ANALYZE " + table.name)->collect();
  const Batch& row = *std::ranges::find_if(batches, [](const Batch& batch) { return batch.rows > 0; });
  const auto count = [&row](std::size_t at) {
    return static_cast<std::uint64_t>(value_at(*row.columns[at], 0).integer());
  };
  const auto shown = [&](std::size_t at) {
    const Type& type = row.columns[at]->type;
    if (type.physical() == Physical::text) return std::string("NULL");  // it may be long, or no text at all
    return to_text(value_at(*row.columns[at], 0), type, session.config.environment());
  };
  analysis.rows = count(0);
  for (std::size_t index = 0, at = 1; index < measured.size(); ++index, at += 4)
    analysis.columns[measured[index]] = {shown(at), shown(at + 1), analysis.rows - count(at + 2), count(at + 3)};
  table.analysis = std::move(analysis);
  session.update(table);
}

const TableAnalysis* current_analysis(const SessionState& session, const TableRecord& table) {
  return table.analysis && table.analysis->stamp == session.stamp_of(table) ? &*table.analysis : nullptr;
}

TextRow column_row(const statement::ColumnDefinition& column) {
  return {column.field.name,
          column.most_characters ? fmt::format("varchar({})", *column.most_characters) : column.field.type.name(),
          column.comment.empty() ? std::nullopt : std::optional(column.comment)};
}

PlanPtr describe_column(const SessionState& session, const TableRecord& table,
                        const statement::DescribeTable& describe) {
  const TextRow column = column_row(table.definition.columns[position_in(table.schema(), describe.column.back())]);
  std::vector<TextRow> rows{{"col_name", column[0]}, {"data_type", column[1]}, {"comment", column[2].value_or("NULL")}};
  const TableAnalysis* const analysis = describe.extended ? current_analysis(session, table) : nullptr;
  if (analysis != nullptr && analysis->columns.contains(column[0].value_or(""))) {
    const ColumnAnalysis& found = analysis->columns.at(column[0].value_or(""));
    rows.insert(rows.end(), {{"min", found.least},
                             {"max", found.greatest},
                             {"num_nulls", std::to_string(found.nulls)},
                             {"distinct_count", std::to_string(found.distinct)}});
  }
  return text_table({"info_name", "info_value"}, rows);
}

void add_details(const SessionState& session, const TableRecord& table, std::vector<TextRow>& rows) {
  const auto add = [&rows](const char* name, const std::string& value) {
    if (!value.empty()) rows.push_back({name, value, ""});
  };
  const statement::TableDefinition& definition = table.definition;
  rows.insert(rows.end(), {{"", "", ""}, {"# Detailed Table Information", "", ""}});
  add("Database", table.database);
  add("Table", table.name);
  add("Type", table.is_view() ? "VIEW" : definition.location ? "EXTERNAL" : "MANAGED");
  if (table.view) add("View Text", table.view->text);
  if (table.is_view()) return;
  add("Provider", definition.format);
  add("Comment", definition.comment);
  if (definition.bucketing.buckets > 0) {
    add("Num Buckets", std::to_string(definition.bucketing.buckets));
    add("Bucket Columns", fmt::format("[`{}`]", fmt::join(definition.bucketing.columns, "`, `")));
  }
  if (const TableAnalysis* const analysis = current_analysis(session, table))
    add("Statistics",
        fmt::format("{} bytes, {} rows", analysis->stamp.substr(0, analysis->stamp.find('-')), analysis->rows));
  add("Location", session.warehouse().location_of(table));
}

std::string quote_text(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 1 : 0, '\\') += c;
  return quoted + '\'';
}

std::string name_list(Names names) {
  for (std::string& name : names) name = quote_name(name);
  return fmt::format("({})", fmt::join(names, ", "));
}

std::string create_statement(const TableRecord& table) {
  if (table.is_temporary())
    fail("EXPECT_PERMANENT_VIEW_NOT_TEMP", fmt::format("`{}` is a temporary view", table.full_name()));
  const statement::TableDefinition& definition = table.definition;
  Names columns;
  for (const statement::ColumnDefinition& column : definition.columns) {
    std::string& text = columns.emplace_back(quote_name(column.field.name));
    if (table.view) continue;
    text += ' ' + (column.most_characters ? column_row(column)[1].value_or("") : type_text(column.field.type));
    if (!column.comment.empty()) text += " COMMENT " + quote_text(column.comment);
  }
  std::string text = fmt::format("CREATE {} {} (\n  {})\n", table.view ? "VIEW" : "TABLE", table.full_name(),
                                 fmt::join(columns, ",\n  "));
  if (table.view) return text + "AS " + table.view->text;
  text += "USING " + definition.format;
  Names options;
  for (const auto& [name, value] : definition.options.entries)
    options.push_back(quote_text(name) + " = " + quote_text(value));
  if (!options.empty()) text += fmt::format("\nOPTIONS ({})", fmt::join(options, ", "));
  if (!definition.partition_columns.empty()) text += "\nPARTITIONED BY " + name_list(definition.partition_columns);
  if (const Bucketing& buckets = definition.bucketing; buckets.buckets > 0)
    text += fmt::format("\nCLUSTERED BY {}{} INTO {} BUCKETS", name_list(buckets.columns),
                        buckets.sort_columns.empty() ? "" : " SORTED BY " + name_list(buckets.sort_columns),
                        buckets.buckets);
  if (!definition.comment.empty()) text += "\nCOMMENT " + quote_text(definition.comment);
  if (definition.location) text += "\nLOCATION " + quote_text(*definition.location);
  return text;
}

PlanPtr show_relations(const SessionState& session, const statement::Show& show) {
  node::Values values{{new_attribute("namespace", TypeId::string, false),
                       new_attribute(show.kind == Kind::views ? "viewName" : "tableName", TypeId::string, false),
                       new_attribute("isTemporary", TypeId::boolean, false)},
                      {}};
  for (const syntax::Name& name : relations_in(session, show.within)) {
    const TableRecord record{name[0], name[1]};
    const bool wanted =
        show.kind == Kind::tables || record.is_temporary() || session.existing(record).value_or(record).is_view();
    if (wanted && matches_pattern(record.name, show.pattern))
      values.rows.push_back({string_literal(name[0]), string_literal(name[1]), boolean_literal(record.is_temporary())});
  }
  return make_plan(std::move(values));
}

PlanPtr one_column(const std::string& title, const Names& values, const std::string& pattern = "*") {
  std::vector<TextRow> rows;
  for (const std::string& value : values)
    if (matches_pattern(value, pattern)) rows.push_back({value});
  return text_table({title}, rows);
}

}  // namespace

TableRecord described(SessionState& session, const syntax::Name& name) {
  TableRecord table = session.get(name);
  if (!table.is_view() && table.definition.columns.empty())
    for (const Field& field : session.open(table)->schema()) table.definition.columns.push_back({field});
  return table;
}

std::vector<syntax::Name> relations_in(const SessionState& session, const syntax::Name& database) {
  const bool global = database.size() == 1 && same_name(database[0], kGlobalDatabase);
  std::vector<syntax::Name> names;
  if (!global) {
    const std::string stored = session.database_named(database);
    for (const std::string& name : session.warehouse().tables(stored)) names.push_back({stored, name});
  }
  for (const TableRecord& record : session.temporaries())
    if (global || record.database.empty()) names.push_back({record.database, record.name});
  return names;
}

Names function_names(const SessionState& session) {
  Names names;
  for (const Function& function : all_functions()) {
    if (function.usage.empty()) continue;
    names.emplace_back(function.name);
    names.insert(names.end(), function.aliases.begin(), function.aliases.end());
  }
  for (const auto& [name, function] : session.functions) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

bool matches_pattern(const std::string& name, const std::string& pattern) {
  return std::ranges::any_of(std::views::split(pattern, '|'), [&name](const auto& part) {
    return ::fnmatch(std::string(part.begin(), part.end()).c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
}

void run(SessionState& session, const statement::Analyze& analyze) {
  if (!analyze.table.empty()) {
    const TableRecord table = session.get(analyze.table);
    if (table.is_view()) fail("UNSUPPORTED_FEATURE.ANALYZE_VIEW", fmt::format("`{}` is a view", table.full_name()));
    return analyze_table(session, table, analyze.columns);
  }
  for (const std::string& name : session.warehouse().tables(session.database))
    if (const TableRecord table = session.get({session.database, name}); !table.is_view())
      analyze_table(session, table, {});
}

PlanPtr run(SessionState& session, const statement::DescribeTable& describe) {
  const bool is_path = describe.table.size() == 2 && find_format(describe.table[0]) && !session.find(describe.table);
  if (is_path) return run(session, statement::DescribeQuery{syntax::make_relation(syntax::rel::Table{describe.table})});
  const TableRecord table = described(session, describe.table);
  if (!describe.column.empty()) return describe_column(session, table, describe);
  const std::span columns(table.definition.columns);
  std::vector<TextRow> rows;
  std::ranges::transform(columns, std::back_inserter(rows), column_row);
  if (const std::size_t count = table.definition.partition_columns.size(); count > 0) {
    rows.insert(rows.end(), {{"# Partition Information", "", ""}, {"# col_name", "data_type", "comment"}});
    std::ranges::transform(columns.last(std::min(count, columns.size())), std::back_inserter(rows), column_row);
  }
  if (describe.extended) add_details(session, table, rows);
  return text_table({"col_name", "data_type", "comment"}, rows);
}

PlanPtr run(SessionState& session, const statement::DescribeQuery& describe) {
  std::vector<TextRow> rows;
  for (const Field& field : schema_of(*session.analyze(describe.query)->plan)) rows.push_back(column_row({field}));
  return text_table({"col_name", "data_type", "comment"}, rows);
}

PlanPtr run(SessionState& session, const statement::DescribeFunction& describe) {
  if (session.functions.contains(describe.name))
    return one_column("function_desc", {"Function: " + describe.name, "Usage: the program has registered it."});
  const Function* const function = find_function(describe.name);
  if (function == nullptr || function->usage.empty())
    fail("UNRESOLVED_ROUTINE", fmt::format("there is no function `{}`", describe.name));
  return one_column("function_desc",
                    {"Function: " + describe.name, fmt::format("Usage: {} - {}", function->usage, function->summary)});
}

PlanPtr run(SessionState& session, const statement::Show& show) {
  if (show.kind == Kind::tables || show.kind == Kind::views) return show_relations(session, show);
  if (show.kind == Kind::databases) return one_column("namespace", session.warehouse().databases(), show.pattern);
  if (show.kind == Kind::functions) return one_column("function", function_names(session), show.pattern);
  const TableRecord table = described(session, show.within);
  if (show.kind == Kind::create_table) return one_column("createtab_stmt", {create_statement(table)});
  if (show.kind == Kind::partitions) {
    if (table.definition.partition_columns.empty())
      fail("INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY",
           fmt::format("`{}` is not partitioned", table.full_name()));
    return one_column("partition", partitions_of(session, table));
  }
  Names names;
  for (const Field& field : table.schema()) names.push_back(field.name);
  return one_column("col_name", names);
}

}  // namespace sluice::sql
