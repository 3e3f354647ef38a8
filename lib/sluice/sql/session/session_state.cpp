#include "sluice/sql/session/session_state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <boost/scope/scope_exit.hpp>
#include <random>

#include "sluice/base/hash.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/session/measured_table.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kMostViewDepth = 100;

/// The session's mutex, while this thread is within giving_way().
thread_local std::mutex* yielded_mutex = nullptr;

/// In lower case, and without the catalog's name, which only a name of more than `parts` parts can have.
syntax::Name normalized(syntax::Name name, std::size_t parts) {
  for (std::string& part : name) part = lower_case(part);
  if (name.size() > parts && name.front() == kCatalogName) name.erase(name.begin());
  return name;
}

/// A view keeps the columns that it was made with, whatever its query gives now.
PlanPtr with_columns_of(const TableRecord& record, const syntax::Names& sources, const PlanPtr& plan) {
  std::vector<NamedExpr> columns;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto matches = [&](const Attribute& column) { return same_name(column.name, sources[index]); };
    const bool in_place = index < plan->output.size() && matches(plan->output[index]);
    if (!in_place && std::ranges::count_if(plan->output, matches) != 1)
      fail("INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
           fmt::format("its query no longer has the column `{}`; define the view again", sources[index]));
    const Attribute& source = in_place ? plan->output[index] : *std::ranges::find_if(plan->output, matches);
    const Field& field = record.definition.columns.at(index).field;
    columns.push_back(named(field.name, cast_to(reference(source), field.type)));
  }
  return make_plan(node::Project{std::move(columns)}, {plan});
}

bool tells_time(const Node& node) {
  bool found = false;
  for_each_expr(node, [&found](const ExprPtr& whole) {
    for_each_node(whole, [&found](const ExprPtr& expr) { found |= expr->is_call("query_time"); });
  });
  return found;
}

/// A view of a DataFrame was analyzed long ago, but tells the time of the query that reads it.
PlanPtr with_query_time(const PlanPtr& view, std::int64_t now) {
  const auto reset = [now](const ExprPtr& whole) {
    return rewrite(whole, [now](const ExprPtr& expr) {
      return expr->is_call("query_time") ? make_call(expr->name, expr->type, {}, false, Value::of_integer(now)) : expr;
    });
  };
  return analyzer::rewrite_plan(view, [&reset](const PlanPtr& plan) {
    return tells_time(plan->node) ? make_plan(map_exprs(plan->node, reset), plan->inputs) : plan;
  });
}

}  // namespace

/// The catalog for one analysis.
class SessionState::Resolver final : public Catalog {
 public:
  explicit Resolver(SessionState& session) : session_(session), environment_(session.config.environment()) {
    environment_.now = session.query_start.value_or(environment_.now);
  }

  AnalyzedPtr analyze(const syntax::RelationPtr& query) { return sql::analyze(query, *this, environment_); }

  PlanPtr query_of(const TableRecord& record, const ViewDefinition& view) {
    if (std::ranges::any_of(views_, [&record](const auto* outer) { return outer->full_name() == record.full_name(); }))
      fail("RECURSIVE_VIEW", fmt::format("the view `{}` would read itself", record.full_name()));
    if (views_.size() == kMostViewDepth)
      fail("VIEW_EXCEED_MAX_NESTED_DEPTH", fmt::format("views nest more than {} deep", kMostViewDepth));
    const Environment environment{view.time_zone, environment_.now};
    views_.push_back(&record);
    const boost::scope::scope_exit leave([this] { views_.pop_back(); });
    return sql::analyze(record.query ? record.query : parse_query(view.text, environment), *this, environment)->plan;
  }

  std::optional<Entry> find_relation(const syntax::Name& name) override {
    if (const auto record = find(name)) {
      if (record->database.empty()) return entry_of(*record, {record->name});
      return entry_of(*record, {std::string(kCatalogName), record->database, record->name});
    }
    const auto format = name.size() == 2 ? find_format(name[0]) : std::nullopt;
    if (!format) return std::nullopt;
    return entry_of({.database = {},
                     .name = fmt::format("{}.`{}`", *format, name[1]),
                     .definition = {.format = *format, .location = name[1]}},
                    name);
  }

  syntax::Names relation_names() override {
    syntax::Names names = session_.warehouse().tables(session_.database);
    for (const TableRecord& record : session_.temporaries()) names.push_back(record.full_name());
    return names;
  }

  std::string current_database() override { return session_.database; }

  std::optional<syntax::expr::Udf> find_udf(const std::string& name) override {
    const auto found = session_.functions.find(name);
    if (found == session_.functions.end()) return std::nullopt;
    if (in_stored_view()) fail_temporary(name);
    return found->second;
  }

  PlanPtr resolve(const TableRecord& record) {
    const std::string name = record.full_name();
    if (!resolved_.contains(name)) {
      std::string outer = std::exchange(basis_, fmt::format("{} ", record.generation));
      PlanPtr plan = cached(name, compute(record));
      resolved_[name] = {std::move(plan), std::hash<std::string>()(std::exchange(basis_, std::move(outer)))};
    }
    basis_ += fmt::format("{} ", resolved_[name].second);
    return resolved_[name].first;
  }

 private:
  Entry entry_of(const TableRecord& record, syntax::Name qualifier) {
    PlanPtr plan = resolve(record);
    std::uint64_t version = mix(resolved_.at(record.full_name()).second, caches_read_);
    analyzer::for_each_plan(plan, [&](const Plan& part) {
      if (tells_time(part.node)) version = mix(version, static_cast<std::uint64_t>(environment_.now));
    });
    return {std::move(plan), std::move(qualifier), version};
  }

  [[nodiscard]] bool in_stored_view() const { return !views_.empty() && !views_.back()->is_temporary(); }

  [[noreturn]] static void fail_temporary(const std::string& name) {
    fail("INVALID_TEMP_OBJ_REFERENCE", fmt::format("a view that is stored cannot use `{}`, which is temporary", name));
  }

  /// A view's names are those of the database that it was made in.
  [[nodiscard]] std::optional<TableRecord> find(const syntax::Name& name) const {
    std::optional<TableRecord> record = session_.find(name);
    const bool temporary = record && record->is_temporary();
    if (views_.empty() || (temporary && !in_stored_view())) return record;
    const std::optional<ViewDefinition>& view = views_.back()->view;
    if (name.size() == 1 && view) record = session_.find({view->database, name[0]});
    if (temporary && (!record || record->is_temporary())) fail_temporary(name.back());
    return record;
  }

  PlanPtr compute(const TableRecord& record) {
    if (record.plan) return with_query_time(record.plan, environment_.now);
    if (!record.view) {
      const TablePtr table = session_.open(record);
      basis_ += session_.open_tables_.at(record.full_name()).basis;
      return scan_of(table);
    }
    try {
      return with_columns_of(record, record.view->sources, query_of(record, *record.view));
    } catch (const SqlError& error) {
      // Its offset is in another text.
      const bool names_view = error.message().starts_with("in the view ");
      fail(error.error_class(), (names_view ? "" : "in the view `" + record.full_name() + "`: ") + error.message());
    }
  }

  PlanPtr cached(const std::string& name, const PlanPtr& plan) {
    const auto found = session_.caches_.find(name);
    if (found == session_.caches_.end()) return plan;
    Cache& cache = found->second;
    if (cache.basis != basis_) {
      if (cache.table) cache.table->release();
      cache.table =
          std::make_shared<CachedTable>(session_.context_, name, plan, session_.config.query_options(), cache.level);
      cache.basis = basis_;
    }
    caches_read_ = mix(caches_read_, std::bit_cast<std::uintptr_t>(cache.table.get()));
    return scan_of(cache.table);
  }

  SessionState& session_;
  Environment environment_;
  std::vector<const TableRecord*> views_;  // those being resolved, outermost first
  std::string basis_;                      // tells the definitions and files that the current relation is made of
  std::map<std::string, std::pair<PlanPtr, std::size_t>> resolved_;  // with a hash of the basis
  std::uint64_t caches_read_ = 0;                                    // a hash
};

AnalyzedPtr SessionState::analyze(const syntax::RelationPtr& query) { return Resolver(*this).analyze(query); }

PlanPtr SessionState::analyze_view(const TableRecord& view) {
  return view.view ? Resolver(*this).query_of(view, *view.view) : view.plan;
}

QueryOptions SessionState::query_options() const {
  QueryOptions options = config.query_options();
  options.cancelled = [count = cancellations_, before = cancellations_->load(), interrupted = is_interrupted] {
    return *count != before || (interrupted != nullptr && interrupted());
  };
  return options;
}

std::unique_ptr<Query> SessionState::query(const PlanPtr& plan, std::string title) const {
  return std::make_unique<Query>(context_, plan, query_options(), std::move(title));
}

void SessionState::cancel() {
  ++*cancellations_;
  context_.cancel_all_jobs();
}

void SessionState::giving_way(FunctionRef<void()> work) {
  const boost::scope::scope_exit restore([outer = std::exchange(yielded_mutex, &mutex)] { yielded_mutex = outer; });
  work();
}

void SessionState::wait_for(FunctionRef<void()> jobs) const {
  // No other analysis may come between the steps of one.
  if (yielded_mutex != &mutex || query_start) return jobs();
  std::mutex* const held = std::exchange(yielded_mutex, nullptr);
  held->unlock();
  const boost::scope::scope_exit take_back([held] {
    held->lock();
    yielded_mutex = held;
  });
  jobs();
}

std::optional<TableRecord> SessionState::find(const syntax::Name& name) const {
  const syntax::Name parts = normalized(name, 2);
  if (parts.size() > 2) return std::nullopt;
  if (parts.size() == 2) return existing({parts[0], parts[1]});
  const auto temporary = existing({"", parts[0]});
  return temporary ? temporary : existing({database, parts[0]});
}

TableRecord SessionState::get(const syntax::Name& name) {
  if (auto record = find(name)) return std::move(*record);
  // The analyzer has the message, with its suggestions.
  (void)analyze(syntax::make_relation(syntax::rel::Table{name}));
  fail("TABLE_OR_VIEW_NOT_FOUND", fmt::format("`{}` is a path, and no table or view", fmt::join(name, "`.`")));
}

TableRecord SessionState::record_for(const syntax::Name& name, bool temporary) const {
  syntax::Name parts = normalized(name, 2);
  std::string last = parts.back();
  parts.pop_back();
  if (temporary) return {parts.empty() ? "" : parts[0], std::move(last)};
  TableRecord record{database_named(parts), std::move(last)};
  (void)warehouse().location_of(record);
  return record;
}

std::optional<TableRecord> SessionState::existing(const TableRecord& record) const {
  if (!record.is_temporary()) return warehouse().find(record.database, record.name);
  if (record.database == kGlobalDatabase) return global_views_->find(record.name);
  const auto found = temporaries_.find(record.full_name());
  return found == temporaries_.end() ? std::nullopt : std::optional(found->second);
}

std::string SessionState::database_named(const syntax::Name& name) const {
  const syntax::Name parts = name.empty() ? syntax::Name{database} : normalized(name, 1);
  if (parts.size() == 1 && warehouse().has_database(parts[0])) return parts[0];
  fail("SCHEMA_NOT_FOUND", fmt::format("there is no database `{}`", fmt::join(parts, "`.`")));
}

std::vector<TableRecord> SessionState::temporaries() const {
  std::vector<TableRecord> records = global_views_->all();
  for (const auto& [name, record] : temporaries_) records.push_back(record);
  return records;
}

void SessionState::define(TableRecord record, bool replace) {
  std::random_device random;
  record.generation = std::uniform_int_distribution<std::uint64_t>()(random);
  if (!record.is_temporary()) warehouse().save(record, replace);
  uncache(record);
  if (record.is_temporary()) update(record);
}

void SessionState::update(const TableRecord& record) {
  open_tables_.erase(record.full_name());
  if (record.database == kGlobalDatabase)
    global_views_->put(record);
  else if (record.is_temporary())
    temporaries_.insert_or_assign(record.full_name(), record);
  else
    warehouse().save(record, true);
}

void SessionState::remove(const TableRecord& record) {
  uncache(record);
  open_tables_.erase(record.full_name());
  if (record.database == kGlobalDatabase)
    global_views_->remove(record.name);
  else if (record.is_temporary())
    temporaries_.erase(record.full_name());
  else
    warehouse().remove(record);
}

std::vector<io::InputFile> SessionState::files_of(const TableRecord& table) const {
  const std::string location = warehouse().location_of(table);
  try {
    return io::list_files({&location, 1});
  } catch (const FileError&) {
    return {};  // opening the table says what is wrong
  }
}

std::string SessionState::stamp_of(const TableRecord& table) const {
  std::uint64_t bytes = 0;
  std::string listing;
  for (const io::InputFile& file : files_of(table)) {
    bytes += file.size;
    listing += fmt::format("{} {} {}\n", file.path, file.size, file.modified_ns);
  }
  return fmt::format("{}-{:x}", bytes, std::hash<std::string>()(listing));
}

TablePtr SessionState::open(const TableRecord& table) {
  const Environment environment = config.environment();
  const std::string stamp = stamp_of(table);
  const std::string basis = fmt::format("{} {} {}", table.generation, environment.time_zone, stamp);
  OpenTable& open = open_tables_[table.full_name()];
  if (open.basis == basis) return open.table;

  const statement::TableDefinition& definition = table.definition;
  TablePtr opened = open_table({.format = definition.format,
                                .paths = {warehouse().location_of(table)},
                                .options = definition.options,
                                .schema = definition.columns.empty() ? std::nullopt : std::optional(table.schema()),
                                .partition_columns = definition.partition_columns,
                                .bucketing = definition.bucketing,
                                .may_be_missing = !table.is_temporary()},
                               environment);
  if (table.analysis && table.analysis->stamp == stamp)
    opened = std::make_shared<MeasuredTable>(opened, *table.analysis);
  open = {basis, opened};
  return opened;
}

void SessionState::refresh() {
  open_tables_.clear();
  for (auto& [name, cache] : caches_) cache.basis.clear();
}

void SessionState::cache(const TableRecord& record, Storage level, bool lazy) {
  const std::string name = record.full_name();
  caches_.try_emplace(name, Cache{level});
  try {
    Resolver(*this).resolve(record);
    if (!lazy) wait_for([table = caches_.at(name).table] { table->fill(); });
  } catch (...) {
    uncache(record);
    throw;
  }
}

void SessionState::uncache(const TableRecord& record) {
  const auto entry = caches_.extract(record.full_name());
  if (entry && entry.mapped().table) entry.mapped().table->release();
}

void SessionState::clear_cache() {
  ++cache_clearings_;
  for (const auto& [name, cache] : std::exchange(caches_, {}))
    if (cache.table) cache.table->release();
}

}  // namespace sluice::sql
