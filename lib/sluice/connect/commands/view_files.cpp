#include "sluice/connect/commands/view_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

struct OpenedPaths : std::map<std::weak_ptr<const sql::Table>, sql::TableSpec, std::owner_less<>> {};

class ViewRefresher {
 public:
  ViewRefresher(ClientSession& session, bool with_paths)
      : session_(session), state_(*session.sql), with_paths_(with_paths) {}

  void refresh_all(const std::string& named) {
    for (sql::TableRecord& view : state_.temporaries()) {
      const bool is_named = view.full_name() == named;
      if (!view.plan || (!view.database.empty() && !is_named)) continue;  // a global one may be another session's
      try {
        refresh(view);
      } catch (const Error&) {
        if (is_named) throw;
      }
    }
  }

 private:
  void refresh(sql::TableRecord& view) {
    const sql::PlanPtr plan = sql::analyzer::rewrite_plan(view.plan, [&](const sql::PlanPtr& part) {
      const auto* const scan = part->as<sql::node::Scan>();
      if (scan == nullptr) return part;
      sql::TablePtr& table = current_[scan->table];
      if (!table) table = reopened(scan->table);
      if (table == scan->table) return part;
      if (!std::ranges::equal(table->schema(), scan->table->schema(), has_name_and_type))
        sql::fail("INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
                  fmt::format("{} now has other columns; define the view `{}` again", table->name(), view.name));
      return sql::make_plan(sql::node::Scan{table, scan->fields, scan->output});
    });
    if (plan == view.plan) return;
    view.plan = plan;
    ++view.generation;
    state_.update(view);
  }

  static bool has_name_and_type(const sql::Field& one, const sql::Field& other) {
    return one.name == other.name && one.type == other.type;
  }

  sql::TablePtr reopened(const sql::TablePtr& table) {
    const OpenedPaths& opened = session_.part<OpenedPaths>();
    if (const auto found = opened.find(table); found != opened.end())
      return with_paths_ ? open_refreshable(session_, found->second) : table;
    // A table of files is named by its format and its path.
    const std::string name = table->name();
    const auto found = stored_tables().find(name.substr(name.find(' ') + 1));
    return found != stored_tables().end() ? state_.open(found->second) : table;
  }

  /// By location.
  const std::map<std::string, sql::TableRecord>& stored_tables() {
    if (stored_) return *stored_;
    stored_.emplace();
    const sql::Warehouse warehouse = state_.warehouse();
    for (const std::string& database : warehouse.databases())
      for (const std::string& name : warehouse.tables(database))
        if (const auto record = warehouse.find(database, name); record && !record->is_view())
          stored_->emplace(warehouse.location_of(*record), *record);
    return *stored_;
  }

  ClientSession& session_;
  sql::SessionState& state_;
  bool with_paths_;
  std::map<sql::TablePtr, sql::TablePtr> current_;
  std::optional<std::map<std::string, sql::TableRecord>> stored_;
};

}  // namespace

sql::TablePtr open_refreshable(ClientSession& session, const sql::TableSpec& spec) {
  sql::TablePtr table = sql::open_table(spec, session.sql->config.environment());
  OpenedPaths& opened = session.part<OpenedPaths>();
  opened.emplace(table, spec);
  std::erase_if(opened, [](const auto& each) { return each.first.expired(); });
  return table;
}

void refresh_tables_in_views(ClientSession& session) { ViewRefresher(session, false).refresh_all({}); }

void refresh_views(ClientSession& session, const std::string& named) {
  ViewRefresher(session, true).refresh_all(named);
}

}  // namespace sluice::connect
