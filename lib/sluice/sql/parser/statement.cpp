#include "sluice/sql/parser/statement.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "sluice/sql/parser/grammar.hpp"
#include "sluice/sql/types/calendar.hpp"

namespace sluice::sql {
namespace {

using namespace statement;
using parser::Cursor;

std::string identifier(Cursor& in) { return in.identifier(); }

std::string option_text(Cursor& in) {
  if (in.peek().kind == Token::Kind::string) return in.string();
  const std::size_t start = in.offset();
  in.accept("-");
  if (in.peek().kind != Token::Kind::number && !in.at_any({"TRUE", "FALSE"})) in.fail_syntax("a value in quotes");
  in.take();
  return lower_case(in.text_since(start));
}

void read_options(Cursor& in, SourceOptions& options) {
  in.expect("(");
  do {
    std::string key = in.peek().kind == Token::Kind::string ? in.take().value : in.identifier();
    while (in.accept(".")) key += '.' + in.identifier();
    if (options.find(key)) in.fail("DUPLICATE_KEY", fmt::format("the option {} is given twice", key));
    in.accept("=");
    options.set(key, option_text(in));
  } while (in.accept(","));
  in.expect(")");
}

void skip_properties(Cursor& in) {
  SourceOptions properties;
  read_options(in, properties);
}

ColumnDefinition column_definition(Cursor& in) {
  if (in.at_any({"PRIMARY KEY", "FOREIGN KEY", "CHECK (", "UNIQUE (", "CONSTRAINT"})) in.refuse("a constraint");
  ColumnDefinition column{{in.identifier(), {}}};
  if (in.at_any({"CHAR (", "CHARACTER ("})) in.refuse("a column of the padded type CHAR");
  if (in.accept("VARCHAR (")) {
    column.field.type = TypeId::string;
    column.most_characters = in.whole_number();
    in.expect(")");
  } else {
    column.field.type = parser::data_type(in);
  }
  // As in Spark, a table of files does not enforce NOT NULL.
  while (in.at_any({"NOT NULL", "COMMENT"}))
    if (!in.accept("NOT NULL") && in.accept("COMMENT")) column.comment = in.string();
  if (in.at_any({"DEFAULT", "GENERATED"})) in.refuse(fmt::format("a {} column", in.peek().value));
  return column;
}

std::string partition_column(Cursor& in, TableDefinition& table) {
  if (in.at("(", 1)) in.refuse("partitioning by a transform");
  return in.at_any({",", ")"}, 1) ? in.identifier() : table.columns.emplace_back(column_definition(in)).field.name;
}

Bucketing bucketing(Cursor& in) {
  Bucketing made{.columns = in.identifier_list()};
  if (in.accept("SORTED BY")) {
    made.sort_columns = in.bracketed_list([](Cursor& list) {
      std::string column = list.identifier();
      list.accept("ASC");
      return column;
    });
  }
  in.expect("INTO");
  made.buckets = in.whole_number();
  if (made.buckets == 0) in.fail("INVALID_BUCKET_COUNT", "there must be at least one bucket");
  in.expect("BUCKETS");
  return made;
}

void read_table_clauses(Cursor& in, TableDefinition& table) {
  for (;;) {
    if (in.accept_any({"USING", "STORED AS"})) {
      table.format = in.name().back();
    } else if (in.accept("OPTIONS")) {
      read_options(in, table.options);
    } else if (in.accept("PARTITIONED BY")) {
      table.partition_columns = in.bracketed_list([&table](Cursor& list) { return partition_column(list, table); });
    } else if (in.accept("CLUSTERED BY")) {
      table.bucketing = bucketing(in);
    } else if (in.accept("LOCATION")) {
      table.location = in.string();
    } else if (in.accept("COMMENT")) {
      table.comment = in.string();
    } else if (in.accept("TBLPROPERTIES")) {
      skip_properties(in);
    } else if (in.at_any({"ROW FORMAT", "SKEWED BY", "CLUSTER BY", "DEFAULT COLLATION"})) {
      in.refuse(in.peek().value + ' ' + in.peek(1).value + " in a table's definition");
    } else {
      return;
    }
  }
}

CreateTable create_table(Cursor& in, CreateTable table) {
  if (in.accept("LIKE"))
    table.like = in.name();
  else if (in.at("(") && !parser::at_query(in, 1))
    table.definition.columns = in.bracketed_list(column_definition);
  read_table_clauses(in, table.definition);
  if (in.accept("AS") || !in.at_end()) table.query = parser::query(in);
  return table;
}

CreateView with_query(Cursor& in, CreateView view) {
  const std::size_t start = in.offset();
  view.query = parser::query(in);
  view.text = in.text_since(start);
  return view;
}

CreateView create_view(Cursor& in, CreateView view) {
  if (in.at("(")) {
    view.columns = in.bracketed_list([](Cursor& list) {
      std::string column = list.identifier();
      if (list.accept("COMMENT")) list.string();
      return column;
    });
  }
  if (in.accept("COMMENT")) in.string();
  if (in.accept("TBLPROPERTIES")) skip_properties(in);
  in.expect("AS");
  return with_query(in, std::move(view));
}

Statement create(Cursor& in) {
  IfExists if_exists = in.accept("OR REPLACE") ? IfExists::replace : IfExists::fail;
  const bool global = in.accept("GLOBAL");
  const bool temporary = in.accept_any({"TEMPORARY", "TEMP"});
  if (global && !temporary) in.fail_syntax("TEMPORARY");
  in.accept("EXTERNAL");
  if (in.at_any({"FUNCTION", "PROCEDURE", "INDEX", "MATERIALIZED", "STREAMING"}))
    in.refuse("CREATE " + in.peek().value);
  if (!in.at_any({"TABLE", "VIEW", "DATABASE", "SCHEMA", "NAMESPACE"})) in.fail_syntax("TABLE, VIEW or DATABASE");
  const Token& kind = in.take();
  if (in.at("IF NOT EXISTS")) {
    if (if_exists == IfExists::replace || temporary)
      in.fail("_LEGACY_ERROR_TEMP_0052", "IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY");
    in.expect("IF NOT EXISTS");
    if_exists = IfExists::ignore;
  }
  if (temporary && in.at(".", 1))
    in.fail("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", "a temporary view is in no database, so its name has one part");
  Name name = in.name();
  if (global) name.insert(name.begin(), "global_temp");

  if (kind.is("TABLE") || (kind.is("VIEW") && temporary && in.at("USING", in.at("(") ? in.beyond() : 0)))
    return create_table(in, {std::move(name), if_exists, temporary});
  if (kind.is("VIEW")) return create_view(in, {std::move(name), if_exists, temporary});
  if (in.accept("COMMENT")) in.string();
  if (in.at("LOCATION")) in.refuse("a database outside the warehouse");
  return CreateDatabase{std::move(name), if_exists};
}

Drop drop(Cursor& in) {
  if (!in.at_any({"TABLE", "VIEW", "DATABASE", "SCHEMA", "NAMESPACE"})) {
    if (in.at_any({"FUNCTION", "TEMPORARY", "INDEX", "PROCEDURE"})) in.refuse("DROP " + in.peek().value);
    in.fail_syntax("TABLE, VIEW or DATABASE");
  }
  const Token& kind = in.take();
  Drop made{kind.is("TABLE") ? Drop::Kind::table : kind.is("VIEW") ? Drop::Kind::view : Drop::Kind::database};
  made.if_exists = in.accept("IF EXISTS");
  made.name = in.name();
  made.cascade = !in.accept_any({"PURGE", "RESTRICT"}) && in.accept("CASCADE");
  return made;
}

std::pair<std::string, syntax::ExpressionPtr> partition_value(Cursor& in) {
  std::string column = in.identifier();
  if (!in.accept("=")) return {std::move(column), nullptr};
  syntax::ExpressionPtr value = parser::literal_if_any(in);
  if (!value) in.fail_syntax("a constant");
  return {std::move(column), std::move(value)};
}

/// `with` is the CTEs that stood before INSERT.
Statement insert(Cursor& in, const std::optional<syntax::rel::With>& with) {
  const auto source = [&] { return with ? syntax::make_relation(*with, {parser::query(in)}) : parser::query(in); };
  in.expect("INSERT");
  if (in.accept_any({"OVERWRITE DIRECTORY", "OVERWRITE LOCAL DIRECTORY"})) {
    WriteSpec spec{.format = {}, .path = in.at("USING") ? "" : in.string(), .mode = SaveMode::overwrite};
    in.expect("USING");
    spec.format = in.name().back();
    if (in.accept("OPTIONS")) read_options(in, spec.options);
    if (spec.path.empty()) spec.path = spec.options.text("path");
    return InsertDirectory{std::move(spec), source()};
  }
  Insert made{.table = {}, .overwrite = in.accept("OVERWRITE")};
  if (!made.overwrite) in.expect("INTO");
  in.accept("TABLE");
  made.table = in.name();
  if (in.accept("PARTITION")) made.partition = in.bracketed_list(partition_value);
  if (in.at_any({"IF NOT EXISTS", "REPLACE WHERE"})) in.refuse("a conditional INSERT");
  made.by_name = in.accept("BY NAME");
  if (!made.by_name && in.at("(") && !parser::at_query(in, 1)) made.columns = in.identifier_list();
  made.query = source();
  return made;
}

Cache cache(Cursor& in) {
  Cache made{.table = {}, .lazy = in.accept("LAZY")};
  in.expect("TABLE");
  made.table = in.name();
  SourceOptions options;
  if (in.accept("OPTIONS")) read_options(in, options);
  made.storage_level = options.text("storageLevel");
  if (in.accept("AS") || !in.at_end()) made.view = with_query(in, {made.table, IfExists::fail, true});
  return made;
}

Analyze analyze(Cursor& in) {
  Analyze made;
  if (!in.accept("TABLES")) {
    in.expect("TABLE");
    made.table = in.name();
  }
  in.expect("COMPUTE STATISTICS");
  if (!in.accept_any({"NOSCAN", "FOR ALL COLUMNS"}) && in.accept("FOR COLUMNS")) made.columns = in.list(identifier);
  return made;
}

Statement describe(Cursor& in) {
  if (in.accept("FUNCTION")) {
    in.accept("EXTENDED");
    return DescribeFunction{lower_case(in.take().value)};
  }
  if (in.at_any({"DATABASE", "SCHEMA", "NAMESPACE"}) && !in.at_end(1)) in.refuse("DESCRIBE " + in.peek().value);
  if (in.accept("QUERY") || in.at("(") || (parser::at_query(in) && !in.at("TABLE")))
    return DescribeQuery{parser::query(in)};
  in.accept("TABLE");
  DescribeTable made{.table = {}, .extended = in.accept_any({"EXTENDED", "FORMATTED"})};
  made.table = in.name();
  if (in.at_any({"PARTITION (", "AS JSON"})) in.refuse("this form of DESCRIBE");
  if (!in.at_end()) made.column = in.name();
  return made;
}

Show show(Cursor& in) {
  if (in.accept("CREATE TABLE")) return {Show::Kind::create_table, in.name()};
  if (in.accept("PARTITIONS")) return {Show::Kind::partitions, in.name()};
  if (in.accept_any({"COLUMNS IN", "COLUMNS FROM"})) {
    Show made{Show::Kind::columns, in.name()};
    if (in.accept_any({"IN", "FROM"})) made.within.insert(made.within.begin(), in.identifier());
    return made;
  }
  Show made{Show::Kind::tables};
  if (in.accept("VIEWS"))
    made.kind = Show::Kind::views;
  else if (in.accept_any({"DATABASES", "SCHEMAS", "NAMESPACES"}))
    made.kind = Show::Kind::databases;
  else if (in.accept_any({"FUNCTIONS", "ALL FUNCTIONS", "SYSTEM FUNCTIONS"}))
    made.kind = Show::Kind::functions;
  else if (in.at_end())
    in.fail_syntax("what to show");
  else if (!in.accept("TABLES"))
    in.refuse("SHOW " + in.peek().value);
  if (in.accept_any({"IN", "FROM"})) made.within = in.name();
  if (in.accept("LIKE") || !in.at_end()) made.pattern = in.peek().is_name() ? in.identifier() : in.string();
  return made;
}

/// Settings are not made of tokens: this is the text up to `stop`, or up to the end.
std::string raw_text(Cursor& in, std::string_view stop = ";") {
  if (in.peek().kind == Token::Kind::quoted_name) return in.take().value;
  const std::size_t start = in.offset();
  while (!in.at_end() && !in.at(stop)) in.take();
  return std::string(in.text_since(start));
}

std::string time_zone(Cursor& in) {
  if (in.accept("LOCAL")) return "LOCAL";
  if (!in.at("INTERVAL")) return in.string();
  const syntax::ExpressionPtr interval = parser::literal_if_any(in);
  const auto* const literal = interval ? interval->as<syntax::expr::Literal>() : nullptr;
  if (literal == nullptr || !literal->type.is(TypeId::day_time) || literal->value.integer() % kMicrosPerSecond != 0)
    in.fail("INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE", "a zone is whole seconds, within 18 hours");
  const std::int64_t seconds = std::abs(literal->value.integer() / kMicrosPerSecond);
  return fmt::format("{}{:02}:{:02}{}", literal->value.integer() < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60,
                     seconds % 60 == 0 ? "" : fmt::format(":{:02}", seconds % 60));
}

Set set(Cursor& in) {
  if (in.accept("TIME ZONE")) return {"spark.sql.session.timeZone", time_zone(in)};
  if (in.at_any({"VAR", "VARIABLE", "CATALOG", "ROLE"}) && !in.at_any({"=", "."}, 1))
    in.refuse("SET " + in.peek().value);
  if (in.accept("- V")) return {};
  Set made{raw_text(in, "=")};
  if (in.accept("=")) made.value = raw_text(in);
  if (made.key.find_first_of(" \t\n") != std::string::npos || (made.key.empty() && made.value))
    in.fail("INVALID_SET_SYNTAX", "write SET, SET key, or SET key=value");
  return made;
}

Explain explain(Cursor& in) {
  ExplainMode mode = ExplainMode::simple;
  if (in.accept("EXTENDED"))
    mode = ExplainMode::extended;
  else if (in.accept("COST"))
    mode = ExplainMode::cost;
  else if (in.accept("FORMATTED"))
    mode = ExplainMode::formatted;
  else if (in.accept("CODEGEN"))
    mode = ExplainMode::codegen;
  else if (in.accept("ANALYZE"))
    mode = ExplainMode::analyze;
  if (in.peek().is_name() && !parser::at_query(in)) in.refuse("EXPLAIN of anything but a query");
  return {mode, parser::query(in)};
}

/// Whether it is WITH ... INSERT.
bool at_insert_with_tables(const Cursor& in) {
  if (!in.at("WITH")) return false;
  for (std::size_t ahead = 0; !in.at_end(ahead); ahead = in.beyond(ahead))
    if (in.at_any({"INSERT INTO", "INSERT OVERWRITE"}, ahead)) return true;
  return false;
}

Statement any_statement(Cursor& in) {
  if (in.at_end()) in.fail("PARSE_EMPTY_STATEMENT", "there is no statement");
  if (at_insert_with_tables(in)) return insert(in, parser::common_tables(in));
  if (in.at("INSERT")) return insert(in, std::nullopt);
  if (in.accept("CREATE")) return create(in);
  if (in.accept("DROP")) return drop(in);
  if (in.accept("TRUNCATE TABLE")) return Truncate{in.name()};
  if (in.accept("CACHE")) return cache(in);
  if (in.accept("UNCACHE TABLE IF EXISTS")) return Uncache{in.name(), true};
  if (in.accept("UNCACHE TABLE")) return Uncache{in.name()};
  if (in.accept("CLEAR CACHE")) return Uncache{};
  if (in.accept_any({"REFRESH TABLE", "MSCK REPAIR TABLE", "REPAIR TABLE"})) return Refresh{in.name()};
  if (in.accept("REFRESH")) {
    in.string();
    return Refresh{};
  }
  if (in.accept("ANALYZE")) return analyze(in);
  if (in.accept_any({"DESCRIBE", "DESC"})) return describe(in);
  if (in.accept("SHOW")) return show(in);
  if (in.accept_any({"USE DATABASE", "USE SCHEMA", "USE NAMESPACE", "USE"})) return Use{in.name()};
  if (in.accept("SET")) return set(in);
  if (in.accept("RESET")) return Reset{raw_text(in)};
  if (in.accept("EXPLAIN")) return explain(in);
  if (in.at_any({"ALTER", "UPDATE", "DELETE", "MERGE", "REPLACE", "DECLARE", "EXECUTE", "BEGIN", "CALL", "LOAD", "ADD",
                 "LIST", "COMMENT", "GRANT", "REVOKE", "COMMIT", "ROLLBACK", "START"}))
    in.refuse("the statement " + in.peek().value);
  return Select{parser::query(in)};
}

}  // namespace

Statement parse_statement(std::string_view text, const Environment& environment, const Parameters& parameters) {
  Cursor in(text, environment, parameters);
  Statement parsed = any_statement(in);
  in.expect_end();
  return parsed;
}

}  // namespace sluice::sql
