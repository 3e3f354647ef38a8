// The tables and views that outlive a session, in a folder that all ranks share.
//
// A database is the folder NAME.db in it, or the folder itself for "default". A table's files are in a folder of its
// name there, unless it has a location. Its definition is .catalog/NAME.json, which has a version.
#pragma once
#include <filesystem>
#include <map>

#include "sluice/sql/parser/statement.hpp"

namespace sluice::sql {

inline constexpr std::string_view kDefaultDatabase = "default";
inline constexpr std::string_view kGlobalDatabase = "global_temp";

struct ViewDefinition {
  std::string text;
  /// The query's columns when the view was made.
  syntax::Names sources;
  std::string database;
  std::string time_zone;
};

struct ColumnAnalysis {
  std::string least;
  std::string greatest;
  std::uint64_t nulls = 0;
  std::uint64_t distinct = 0;
};

/// What ANALYZE found.
struct TableAnalysis {
  std::string stamp;  ///< of the files; it holds only while they are the same
  std::uint64_t rows = 0;
  std::map<std::string, ColumnAnalysis> columns = {};
};

/// A table or a view. Its name and its database's are in lower case.
struct TableRecord {
  std::string database;  ///< none for a temporary one, or kGlobalDatabase
  std::string name;
  /// A view has only the columns. A table with no location owns its files.
  statement::TableDefinition definition = {};
  std::optional<ViewDefinition> view = {};
  std::optional<TableAnalysis> analysis = {};
  /// A temporary view has one of these, from SQL or from a DataFrame.
  syntax::RelationPtr query = {};
  PlanPtr plan = {};
  /// Differs between any two definitions under one name.
  std::uint64_t generation = 0;

  [[nodiscard]] bool is_temporary() const { return database.empty() || database == kGlobalDatabase; }
  [[nodiscard]] bool is_view() const { return view || plan; }
  [[nodiscard]] std::string full_name() const { return database.empty() ? name : database + '.' + name; }
  [[nodiscard]] Schema schema() const;
};

/// It remembers nothing, so it sees what other sessions do. Names are in lower case.
class Warehouse {
 public:
  explicit Warehouse(const std::string& folder);

  [[nodiscard]] bool has_database(const std::string& database) const;
  [[nodiscard]] syntax::Names databases() const;
  [[nodiscard]] std::filesystem::path folder_of(const std::string& database) const;
  void create_database(const std::string& database) const;
  /// It must have no tables.
  void drop_database(const std::string& database) const;

  [[nodiscard]] syntax::Names tables(const std::string& database) const;
  [[nodiscard]] std::optional<TableRecord> find(const std::string& database, const std::string& name) const;
  /// Atomically. Unless it may `replace`, it throws FileError if another session was first.
  void save(const TableRecord& record, bool replace) const;
  /// Leaves its files.
  void remove(const TableRecord& record) const;
  /// Where its files are. Throws SqlError if its name cannot be that of a folder.
  [[nodiscard]] std::string location_of(const TableRecord& record) const;

 private:
  [[nodiscard]] std::filesystem::path record_path(const std::string& database, const std::string& name) const;

  std::filesystem::path root_;
};

}  // namespace sluice::sql
