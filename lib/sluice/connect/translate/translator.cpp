#include "sluice/connect/translate/translator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <ranges>
#include <tuple>

#include "sluice/base/hash.hpp"
#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/streams/streams.hpp"
#include "sluice/connect/translate/own_views.hpp"
#include "sluice/sql/functions/function.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

/// Other folders translate the inputs of their own relations by frame_of(), which then goes on with this one.
thread_local Translator* translator_at_work = nullptr;

using BuildFrame = sql::DataFrame (*)(Translator&, Message);

const std::map<std::string_view, BuildFrame>& frame_builders() {
  static const std::map<std::string_view, BuildFrame> builders{
      {"read",
       [](Translator& translator, Message read) {
         return read.flag("is_streaming") ? read_stream(translator.session, read)
                                          : read_frame(translator.session, read);
       }},
      {"with_watermark", [](Translator& translator, Message body) { return with_watermark(translator.session, body); }},
      {"local_relation", local_frame},
      {"cached_local_relation", cached_local_frame},
      {"chunked_cached_local_relation", chunked_local_frame},
      {"cached_remote_relation", remote_frame},
      {"range", range_frame},
      {"aggregate", pivoted_frame},
      {"sample", split_frame},
      {"as_of_join", as_of_frame},
      {"tail", tail_frame},
      {"to_schema", conformed_frame},
      {"transpose", transposed_frame},
      {"fill_na", filled_frame},
      {"drop_na", complete_rows_frame},
      {"replace", replaced_frame},
      {"summary", summary_frame},
      {"describe", description_frame},
      {"crosstab", crosstab_frame},
      {"cov", covariance_frame},
      {"corr", correlation_frame},
      {"approx_quantile", quantiles_frame},
      {"freq_items", frequent_items_frame},
      {"sample_by", stratified_frame},
      {"show_string", shown_frame},
      {"html_string", html_frame},
      {"collect_metrics", observed_frame}};
  return builders;
}

[[noreturn]] void refuse_relation(std::string_view kind) {
  static const std::map<std::string_view, std::string> features{
      {"ml_relation", "pyspark.ml"},
      {"extension", "a relation of a server extension"},
      {"parse", "parsing a DataFrame of strings; use from_json or from_csv"},
      {"apply_in_pandas_with_state", "applyInPandasWithState"},
      {"common_inline_user_defined_table_function", "a user-defined table function"},
      {"common_inline_user_defined_data_source", "a Python data source"}};
  const auto found = features.find(kind);
  sql::refuse(found != features.end() ? found->second : fmt::format("the relation `{}`", kind));
}

std::string_view kind_of_relation(Message relation) {
  const std::string_view kind = relation.which("rel_type");
  if (kind.empty()) throw UsageError("the request has a Relation of no kind that this server knows");
  return kind;
}

std::int64_t plan_id_of(Message relation) { return relation["common"].integer("plan_id"); }

/// Its parts may read each other's columns, and so may not be analyzed by themselves.
bool nests_queries(std::string_view kind) { return kind == "with_relations" || kind == "lateral_join"; }

/// It takes effect, runs a query or starts a stream each time.
bool is_never_kept(Message relation, std::string_view kind) {
  return kind == "catalog" || kind == "show_string" || kind == "html_string" ||
         (kind == "read" && relation[kind].flag("is_streaming"));
}

bool is_unresolved_column(const sql::SqlError& error) {
  return error.error_class().starts_with("UNRESOLVED_COLUMN") || error.error_class().starts_with("CANNOT_RESOLVE_");
}

/// The constants of the nodes that a relation has put on top of its inputs.
struct PlanConstants {
  PlanConstants(const sql::PlanPtr& root, const std::vector<Translated>& inputs) {
    pending.push_back(root.get());
    while (!pending.empty()) {
      const sql::Plan& plan = *pending.back();
      pending.pop_back();
      if (std::ranges::none_of(inputs, [&](const Translated& input) { return input.analyzed->plan.get() == &plan; }))
        add(plan);
    }
  }

  void add(const sql::Plan& plan) {
    for (const sql::PlanPtr& input : plan.inputs) pending.push_back(input.get());
    if (const auto* sample = plan.as<sql::node::Sample>()) {
      values.push_back(sql::Value::of_integer(sample->seed));
      may_vary = true;
    }
    sql::for_each_expr(plan.node, [this](const sql::ExprPtr& expr) {
      if (expr->is_column()) return;
      may_vary |= !sql::is_deterministic(expr);
      sql::for_each_node(expr, [this](const sql::ExprPtr& part) {
        if (part->query) pending.push_back(part->query.get());
        if (part->value.is_null()) return;
        values.push_back(part->value);
        may_vary |= part->type.is_timestamp() || part->type.is(sql::TypeId::date);
      });
    });
  }

  std::vector<const sql::Plan*> pending;
  std::vector<sql::Value> values;
  /// They may hold a seed that was drawn, or the time.
  bool may_vary = false;
};

/// By view, the analyses of the relations within its DataFrame that read what it has replaced.
struct EarlierMeanings : std::map<std::string, std::map<Digest, sql::AnalyzedPtr>> {};

/// Null if the relation means what its names do now.
sql::AnalyzedPtr earlier_meaning(ClientSession& session, const Digest& identity) {
  EarlierMeanings& views = session.part<EarlierMeanings>();
  std::erase_if(views, [&session](const auto& view) { return !session.sql->existing({"", view.first}); });
  for (const auto& meanings : views | std::views::values)
    if (const auto found = meanings.find(identity); found != meanings.end()) return found->second;
  return nullptr;
}

sql::DataFrame translate_root(ClientSession& session, Message relation, Translator& translator) {
  Translator* const outer = std::exchange(translator_at_work, &translator);
  if (outer == nullptr) session.sql->query_start = session.sql->config.environment().now;
  const boost::scope::scope_exit leave([&] {
    translator_at_work = outer;
    if (outer != nullptr) return;
    session.sql->query_start.reset();
    translator.finish();
  });
  return translator.frame(relation);
}

}  // namespace

Translator::Translator(ClientSession& client)
    : session(client), recollection_(client.part<Recollection>()), frames_(recollection_.last_frames) {}

Translator::Translator(ClientSession& client, Message root, bool reads_caches)
    : session(client),
      recollection_(client.part<Recollection>()),
      prints_(fingerprints_of(root)),
      reads_caches_(reads_caches) {
  if (translator_at_work == nullptr) recollection_.begin(*session.sql);
}

void Translator::finish() {
  recollection_.last_frames = std::move(frames_);
  recollection_.end();
}

Message Translator::part(Message body, std::string_view field) {
  if (!body.has(field)) throw UsageError(fmt::format("the request's {} lacks its `{}`", body.type(), field));
  return body[field];
}

sql::DataFrame Translator::frame(Message relation) {
  const Fingerprint& print = prints_.at(&relation.raw());
  auto found = translated_.find(print.identity);
  if (found == translated_.end()) found = translated_.emplace(print.identity, translate(relation, print)).first;
  consulted_.push_back(found->second);
  frames_[plan_id_of(relation)] = found->second.analyzed;
  return {session.sql, found->second.analyzed};
}

Translated Translator::translate(Message relation, const Fingerprint& print) {
  const boost::scope::scope_exit leave(
      [this, outer = std::exchange(consulted_, {})]() mutable { consulted_ = std::move(outer); });
  const std::string_view kind = kind_of_relation(relation);
  if (!nests_queries(kind))
    for (const Message input : print.parts) (void)frame(input);
  if (is_never_kept(relation, kind)) return {build(relation).analyzed()};

  const std::uint64_t stamp = stamp_of(session, relation);
  Recollection::Entry* entry = recollection_.find(print.identity);
  if (entry == nullptr || !entry->is_settled || entry->stamp != stamp ||
      !std::ranges::starts_with(entry->consulted, consulted_))
    entry = &analyze(relation, print, stamp);
  Translated translated = entry->own;
  if (const sql::AnalyzedPtr stored = reads_caches_ ? stored_form(session, print.meaning, *entry) : nullptr) {
    translated.analyzed = stored;
    has_read_cache_ = true;
  }
  if (kind == "collect_metrics") note_observation(*this, relation);
  return translated;
}

// A relation that names a view, draws a seed or reads the clock is analyzed for each request. Where that gives what it
// gave before, the earlier analysis stays, and so do those of the relations that were made of it.
Recollection::Entry& Translator::analyze(Message relation, const Fingerprint& print, std::uint64_t stamp) {
  const sql::AnalyzedPtr earlier = earlier_meaning(session, print.identity);
  const sql::AnalyzedPtr analyzed = earlier ? earlier : build(relation).analyzed();
  std::uint64_t version = mix(mix(recollection_.epoch(), stamp), analyzed->version);
  for (const Translated& input : consulted_) version = mix(version, input.version);
  PlanConstants constants(analyzed->plan, consulted_);
  const std::string_view kind = kind_of_relation(relation);
  const bool may_settle = analyzed->version == 0 && kind != "sql" && !nests_queries(kind) &&
                          (kind != "read" || relation[kind].has("data_source"));

  Recollection::Entry* const known = recollection_.find(print.identity);
  if (known != nullptr && known->own.version == version && known->consulted == consulted_ &&
      std::ranges::equal(known->constants, constants.values, sql::identical)) {
    known->is_settled = may_settle;
    return *known;
  }
  return recollection_.keep(print.identity, {.own = {analyzed, version},
                                             .consulted = consulted_,
                                             .stamp = stamp,
                                             .constants = std::move(constants.values),
                                             .is_settled = may_settle && !constants.may_vary});
}

Message Translator::enter(Message relation) {
  while (relation.has("with_relations")) {
    for (const Message reference : relation["with_relations"].list("references"))
      references_.insert_or_assign(plan_id_of(reference), reference);
    relation = part(relation["with_relations"], "root");
  }
  return relation;
}

sql::DataFrame Translator::build(Message relation) {
  const Message root = enter(relation);
  const std::string_view kind = kind_of_relation(root);
  if (kind == "sql") return sql_frame(*this, root[kind], relation["with_relations"].list("references"));
  if (kind == "catalog") return catalog_frame(session, root);
  if (kind == "map_partitions" || kind == "group_map" || kind == "co_group_map") return python_frame(session, root);
  if (const auto written = syntax_of(*this, root, [this](Message input) { return frame(input).relation(); }))
    return {session.sql, session.sql->analyze(written)};
  const auto builder = frame_builders().find(kind);
  if (builder == frame_builders().end()) refuse_relation(kind);
  return builder->second(*this, root[kind]);
}

// Nothing in the protocol marks a name as the enclosing query's: it is that if the relation's inputs do not have it.
sql::syntax::RelationPtr Translator::nested(Message relation) {
  std::exception_ptr unresolved;
  if (!prints_.at(&relation.raw()).reaches_out) {
    try {
      return frame(relation).relation();
    } catch (const sql::SqlError& error) {
      if (!is_unresolved_column(error)) throw;
      unresolved = std::current_exception();
    }
  }
  const Message root = enter(relation);
  sql::syntax::RelationPtr written = syntax_of(*this, root, [this](Message input) { return nested(input); });
  if (!written && unresolved) std::rethrow_exception(unresolved);
  if (!written) sql::refuse(fmt::format("`{}` in a subquery that reads its outer query", kind_of_relation(root)));
  frames_[plan_id_of(relation)] = nullptr;
  return written;
}

sql::DataFrame frame_of(ClientSession& session, Message relation) {
  if (translator_at_work != nullptr && translator_at_work->covers(relation)) return translator_at_work->frame(relation);
  Translator translator(session, relation, true);
  try {
    return translate_root(session, relation, translator);
  } catch (const sql::SqlError& error) {
    if (!translator.has_read_cache() || !is_unresolved_column(error)) throw;
  }
  // A filter or a sort may name a column that a projection below it dropped, and that a cache therefore lacks.
  Translator uncached(session, relation, false);
  return translate_root(session, relation, uncached);
}

void define_view_of(ClientSession& session, Message relation, const std::string& name,
                    FunctionRef<void(const sql::DataFrame&)> define) {
  const bool replaces = session.sql->find({name}).has_value();
  define(frame_of(session, relation));
  if (!replaces) return;
  // All are looked up first, as each further analysis counts as a request, after which entries may go.
  std::vector<std::tuple<Message, Digest, sql::AnalyzedPtr>> readers;
  for (const auto& [raw, print] : fingerprints_of(relation)) {
    const Message part(*raw);
    if (!part.has("sql") && !part["read"].has("named_table")) continue;
    if (!part["common"].has("plan_id")) continue;  // or a later one of the same text would be taken for it
    if (const Recollection::Entry* const entry = session.part<Recollection>().find(print.identity))
      readers.emplace_back(part, print.identity, entry->own.analyzed);
  }
  const auto has_changed = [&session](Message reader, const sql::Analyzed& before) {
    try {
      Translator translator(session, reader, false);
      return translate_root(session, reader, translator).analyzed()->version != before.version;
    } catch (const sql::SqlError&) {
      return true;
    }
  };
  std::map<Digest, sql::AnalyzedPtr> meanings;
  for (const auto& [reader, identity, before] : readers)
    if (earlier_meaning(session, identity) || has_changed(reader, *before)) meanings.emplace(identity, before);
  session.part<EarlierMeanings>()[name] = std::move(meanings);
}

sql::syntax::ExpressionPtr expression_of(ClientSession& session, Message expression) {
  if (translator_at_work != nullptr) return translator_at_work->expression(expression);
  return Translator(session).expression(expression);
}

}  // namespace sluice::connect
