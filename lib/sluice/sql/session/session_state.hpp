// All that a session knows: its settings, its temporary views, its caches and its way to the warehouse.
#pragma once
#include <atomic>
#include <mutex>

#include "sluice/sql/analyzer/analyzer.hpp"
#include "sluice/sql/session/cached_table.hpp"
#include "sluice/sql/session/config.hpp"
#include "sluice/sql/session/global_views.hpp"

namespace sluice::streaming {
class Registry;
}

namespace sluice::sql {

inline constexpr std::string_view kCatalogName = "spark_catalog";

/// One thread uses it at a time, but any may call cancel(). Threads that share it take turns by `mutex`.
class SessionState {
 public:
  explicit SessionState(Context& context) : context_(context), global_views_(GlobalViews::of(context)) {}

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Warehouse warehouse() const { return Warehouse(config.warehouse()); }

  std::mutex mutex;
  Config config;
  /// If there is one, queries ask it between their jobs whether the calling thread is to stop.
  bool (*is_interrupted)() = nullptr;
  std::string database{kDefaultDatabase};
  /// By name in lower case.
  std::map<std::string, syntax::expr::Udf> functions;
  /// Its streaming queries, once it has had to do with any.
  std::shared_ptr<streaming::Registry> streams;

  /// Set while one query is analyzed in several steps, which must all see the same time.
  std::optional<std::int64_t> query_start;

  // Running queries.

  [[nodiscard]] AnalyzedPtr analyze(const syntax::RelationPtr& query);
  /// The plan of a view that is about to be defined, which must not read itself.
  [[nodiscard]] PlanPtr analyze_view(const TableRecord& view);
  [[nodiscard]] QueryOptions query_options() const;
  [[nodiscard]] std::unique_ptr<Query> query(const PlanPtr& plan, std::string title) const;
  /// Stops the queries that are running or prepared. Later ones run as usual.
  void cancel();
  /// Calls `work`, in which this thread, which holds `mutex`, gives others their turn whenever it waits for jobs.
  void giving_way(FunctionRef<void()> work);
  /// Calls `jobs`, which must not use the session: within giving_way() it runs without `mutex`.
  void wait_for(FunctionRef<void()> jobs) const;

  // Tables and views.

  /// A temporary one comes before one in the current database.
  [[nodiscard]] std::optional<TableRecord> find(const syntax::Name& name) const;
  /// Throws TABLE_OR_VIEW_NOT_FOUND.
  [[nodiscard]] TableRecord get(const syntax::Name& name);
  /// An empty record for a new one. Throws SCHEMA_NOT_FOUND.
  [[nodiscard]] TableRecord record_for(const syntax::Name& name, bool temporary) const;
  /// What is there under the record's own name.
  [[nodiscard]] std::optional<TableRecord> existing(const TableRecord& record) const;
  /// In lower case; the current one if `name` is empty. Throws SCHEMA_NOT_FOUND.
  [[nodiscard]] std::string database_named(const syntax::Name& name) const;
  [[nodiscard]] std::vector<TableRecord> temporaries() const;
  void define(TableRecord record, bool replace);
  /// Keeps its caches, as it means the same.
  void update(const TableRecord& record);
  /// Leaves its files.
  void remove(const TableRecord& record);

  /// The table's files as they are now.
  [[nodiscard]] std::vector<io::InputFile> files_of(const TableRecord& table) const;
  /// Changes when they do.
  [[nodiscard]] std::string stamp_of(const TableRecord& table) const;
  /// It reads their footers or samples again only if they have changed.
  [[nodiscard]] TablePtr open(const TableRecord& table);
  /// Forgets what it has read of all tables' files.
  void refresh();

  // Caches. One is filled again, when it is next read, if a view or a file under it has changed.

  void cache(const TableRecord& record, Storage level, bool lazy);
  void uncache(const TableRecord& record);
  [[nodiscard]] bool is_cached(const TableRecord& record) const { return caches_.contains(record.full_name()); }
  void clear_cache();
  /// How often that was called, for those that keep caches of their own.
  [[nodiscard]] std::uint64_t cache_clearings() const { return cache_clearings_; }

 private:
  class Resolver;

  struct OpenTable {
    std::string basis;
    TablePtr table;
  };
  struct Cache {
    Storage level;
    std::string basis = {};
    std::shared_ptr<CachedTable> table = {};
  };

  Context& context_;
  std::shared_ptr<GlobalViews> global_views_;
  // These are by full name.
  std::map<std::string, TableRecord> temporaries_;
  std::map<std::string, OpenTable> open_tables_;
  std::map<std::string, Cache> caches_;
  std::uint64_t cache_clearings_ = 0;
  std::shared_ptr<std::atomic<std::uint64_t>> cancellations_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

}  // namespace sluice::sql
