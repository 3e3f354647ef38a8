#include "sluice/connect/translate/persisted.hpp"

#include <algorithm>

#include "sluice/connect/translate/recollection.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/parser/parser.hpp"

namespace sluice::connect {
namespace {

struct PersistedRelation {
  Storage level;
  std::uint64_t version = 0;
  std::shared_ptr<sql::CachedTable> table = {};

  void release() const {
    if (table) table->release();
  }
};

struct PersistedRelations {
  std::map<Digest, PersistedRelation> by_meaning;
  /// Of the tables and views that were persisted whole, by full name.
  std::map<std::string, Storage> table_levels;
};

auto& persisted_in(ClientSession& session) { return session.part<PersistedRelations>().by_meaning; }
Digest meaning_of(Message relation) { return fingerprints_of(relation).at(&relation.raw()).meaning; }

/// To persist all of a table or a view is CACHE LAZY TABLE, so that SQL reads that cache too.
std::optional<sql::TableRecord> table_read_by(const ClientSession& session, Message relation) {
  if (!relation["read"].has("named_table") || relation["read"].flag("is_streaming")) return {};
  return session.sql->find(sql::parse_name(relation["read"]["named_table"].text("unparsed_identifier")));
}

auto persisted_as(ClientSession& session, const sql::TableRecord& view) {
  const auto* const scan = view.plan ? view.plan->as<sql::node::Scan>() : nullptr;
  return std::ranges::find_if(persisted_in(session),
                              [scan](const auto& each) { return scan != nullptr && each.second.table == scan->table; });
}

/// A view that was made of the DataFrame before it was persisted reads the cache too.
void redirect_views(sql::SessionState& state, const sql::PlanPtr& from, const sql::PlanPtr& to) {
  for (sql::TableRecord& view : state.temporaries()) {
    if (view.plan != from) continue;
    view.plan = to;
    ++view.generation;
    state.update(view);
  }
}

}  // namespace

sql::AnalyzedPtr stored_form(ClientSession& session, const Digest& meaning, Recollection::Entry& entry) {
  const auto found = persisted_in(session).find(meaning);
  if (found == persisted_in(session).end()) return entry.stored = nullptr;
  PersistedRelation& persisted = found->second;
  const sql::Analyzed& own = *entry.own.analyzed;
  if (!persisted.table || persisted.version != entry.own.version) {
    persisted.release();
    persisted.table = std::make_shared<sql::CachedTable>(session.sql->context(), "DataFrame", own.plan,
                                                         session.sql->config.query_options(), persisted.level);
    persisted.version = entry.own.version;
  }
  if (!entry.stored || entry.stored->plan->as<sql::node::Scan>()->table != persisted.table) {
    entry.stored = sql::standing_in_for(own, sql::scan_of(persisted.table));
    redirect_views(*session.sql, own.plan, entry.stored->plan);
  }
  return entry.stored;
}

void persist(ClientSession& session, Message relation, Storage level) {
  if (level == Storage::none) return;
  if (const auto table = table_read_by(session, relation)) {
    if (session.sql->is_cached(*table)) return;
    session.sql->cache(*table, level, true);
    session.part<PersistedRelations>().table_levels[table->full_name()] = level;
    return;
  }
  const auto [added, is_new] = persisted_in(session).try_emplace(meaning_of(relation), level);
  try {
    (void)frame_of(session, relation);
  } catch (...) {
    if (is_new) persisted_in(session).erase(added);
    throw;
  }
}

void unpersist(ClientSession& session, Message relation) {
  if (const auto table = table_read_by(session, relation)) {
    session.sql->uncache(*table);
    session.part<PersistedRelations>().table_levels.erase(table->full_name());
  }
  if (const auto removed = persisted_in(session).extract(meaning_of(relation))) removed.mapped().release();
}

Storage storage_of(ClientSession& session, Message relation) {
  if (const auto table = table_read_by(session, relation)) {
    const auto& levels = session.part<PersistedRelations>().table_levels;
    if (!session.sql->is_cached(*table)) return Storage::none;
    return levels.contains(table->full_name()) ? levels.at(table->full_name()) : Storage::memory_and_disk;
  }
  const auto found = persisted_in(session).find(meaning_of(relation));
  return found == persisted_in(session).end() ? Storage::none : found->second.level;
}

void unpersist_all(ClientSession& session) {
  session.part<PersistedRelations>().table_levels.clear();
  for (const auto& [meaning, persisted] : std::exchange(persisted_in(session), {})) persisted.release();
}

bool is_persisted(ClientSession& session, const sql::TableRecord& view) {
  return persisted_as(session, view) != persisted_in(session).end();
}

void unpersist(ClientSession& session, const sql::TableRecord& view) {
  if (is_persisted(session, view)) persisted_in(session).extract(persisted_as(session, view)).mapped().release();
}

}  // namespace sluice::connect
