// Statements as they were written.
#pragma once
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/sources/formats.hpp"

namespace sluice::sql::statement {

using syntax::Name;
using syntax::Names;
using syntax::RelationPtr;

/// What to do if the thing to be made is there already.
enum class IfExists : std::uint8_t { fail, ignore, replace };

/// The columns of PARTITION (a = 1, b), each with its value if it has one.
using PartitionSpec = std::vector<std::pair<std::string, syntax::ExpressionPtr>>;

struct ColumnDefinition {
  Field field;
  std::string comment = {};
  std::optional<std::uint32_t> most_characters = {};  ///< of a VARCHAR
};

struct TableDefinition {
  std::vector<ColumnDefinition> columns = {};
  std::string format = "parquet";
  SourceOptions options = {};
  Names partition_columns = {};
  Bucketing bucketing = {};
  std::optional<std::string> location = {};
  std::string comment = {};
};

struct Select {
  RelationPtr query;
};

struct CreateView {
  Name name;
  IfExists if_exists = IfExists::fail;
  bool temporary = false;
  Names columns = {};
  RelationPtr query = {};
  std::string text = {};  ///< of the query
};

/// CREATE TEMPORARY VIEW ... USING is a `temporary` table.
struct CreateTable {
  Name name;
  IfExists if_exists = IfExists::fail;
  bool temporary = false;
  TableDefinition definition = {};
  RelationPtr query = {};
  Name like = {};
};

struct CreateDatabase {
  Name name;
  IfExists if_exists = IfExists::fail;
};

struct Drop {
  enum class Kind : std::uint8_t { table, view, database };

  Kind kind;
  Name name = {};
  bool if_exists = false;
  bool cascade = false;
};

struct Insert {
  Name table;
  bool overwrite = false;
  PartitionSpec partition = {};
  Names columns = {};
  bool by_name = false;
  RelationPtr query = {};
};

struct InsertDirectory {
  WriteSpec spec;
  RelationPtr query;
};

struct Truncate {
  Name table;
};

struct Cache {
  Name table;
  bool lazy = false;
  std::string storage_level = {};
  std::optional<CreateView> view = {};
};

/// CLEAR CACHE has no table.
struct Uncache {
  Name table = {};
  bool if_exists = false;
};

/// With no table, it is for all of them.
struct Refresh {
  Name table = {};
};

/// With no table, it is for all in the current database.
struct Analyze {
  Name table = {};
  Names columns = {};
};

struct DescribeTable {
  Name table;
  bool extended = false;
  Name column = {};
};

struct DescribeQuery {
  RelationPtr query;
};

struct DescribeFunction {
  std::string name;
};

struct Show {
  enum class Kind : std::uint8_t { tables, views, databases, functions, columns, partitions, create_table };

  Kind kind;
  Name within = {};  ///< the database or the table
  std::string pattern = "*";
};

struct Use {
  Name database;
};

/// With no value it shows the setting, and with no key all of them.
struct Set {
  std::string key = {};
  std::optional<std::string> value = {};
};

/// With no key it resets every setting.
struct Reset {
  std::string key = {};
};

struct Explain {
  ExplainMode mode;
  RelationPtr query;
};

}  // namespace sluice::sql::statement

namespace sluice::sql {

using Statement =
    std::variant<statement::Select, statement::CreateView, statement::CreateTable, statement::CreateDatabase,
                 statement::Drop, statement::Insert, statement::InsertDirectory, statement::Truncate, statement::Cache,
                 statement::Uncache, statement::Refresh, statement::Analyze, statement::DescribeTable,
                 statement::DescribeQuery, statement::DescribeFunction, statement::Show, statement::Use, statement::Set,
                 statement::Reset, statement::Explain>;

/// One statement, which may end with semicolons. Throws SqlError with the offset of the fault.
[[nodiscard]] Statement parse_statement(std::string_view text, const Environment& environment,
                                        const Parameters& parameters = {});

}  // namespace sluice::sql
