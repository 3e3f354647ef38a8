// AnalyzePlan: what a client asks about a DataFrame without running it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "sluice/base/hash.hpp"
#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/translate/persisted.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/plan/describe.hpp"
#include "sluice/sql/session/display.hpp"
#include "sluice/sql/session/inspection.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/incremental.hpp"

namespace sluice::connect {
namespace {

/// The release whose protocol and semantics these are.
constexpr const char* kSparkRelease = "4.1.2";

sql::DataFrame frame_in(ClientSession& session, Message plan) {
  if (!plan.has("root")) sql::refuse(fmt::format("analyzing a plan that is a {}", plan.which("op_type")));
  return frame_of(session, plan["root"]);
}

std::string explanation(ClientSession& session, Message request) {
  const sql::PlanPtr plan = frame_in(session, request["plan"]).analyzed()->plan;
  // Each of a stream's batches is planned by itself.
  if (streaming::is_streaming(plan)) return "== Analyzed Logical Plan ==\n" + sql::describe(*plan);
  using enum sql::ExplainMode;
  const std::string_view name = request.choice("explain_mode");
  const sql::ExplainMode mode = name.ends_with("EXTENDED")    ? extended
                                : name.ends_with("CODEGEN")   ? codegen
                                : name.ends_with("COST")      ? cost
                                : name.ends_with("FORMATTED") ? formatted
                                                              : simple;
  const auto query = session.sql->query(plan, "explain");
  std::string text;
  session.sql->giving_way([&] { session.sql->wait_for([&] { text = query->explain(mode); }); });
  return text;
}

std::string ddl_of(std::span<const sql::Field> fields, std::string_view after_name, std::string_view between);

std::string ddl_of(const sql::Type& type) {
  if (type.is(sql::TypeId::structure)) return fmt::format("STRUCT<{}>", ddl_of(type.fields(), ": ", ", "));
  if (type.is(sql::TypeId::map)) return fmt::format("MAP<{}, {}>", ddl_of(type.child(0)), ddl_of(type.child(1)));
  return type.is(sql::TypeId::array) ? fmt::format("ARRAY<{}>", ddl_of(type.child())) : type.sql();
}

std::string ddl_of(std::span<const sql::Field> fields, std::string_view after_name, std::string_view between) {
  const auto spell = [after_name](const sql::Field& field) {
    constexpr std::string_view kPlain = "0123456789_abcdefghijklmnopqrstuvwxyz";
    const std::string lower = sql::lower_case(field.name);
    const bool plain = !lower.empty() && lower.front() > '9' && lower.find_first_not_of(kPlain) == std::string::npos;
    return fmt::format("{}{}{}{}", plain ? field.name : sql::quote_name(field.name), after_name, ddl_of(field.type),
                       field.nullable ? "" : " NOT NULL");
  };
  return fmt::to_string(fmt::join(fields | std::views::transform(spell), between));
}

struct StorageLevel {
  bool disk = false;
  bool memory = false;
  bool off_heap = false;
  bool deserialized = false;
  std::int64_t replication = 1;
};

/// What each persist() asked for, by the id of its relation, as several of Spark's levels are one of Sluice's.
struct AskedLevels : std::map<std::int64_t, StorageLevel> {};

StorageLevel level_in(Message message) {
  if (!message.has("storage_level")) return {true, true, false, true};
  const Message level = message["storage_level"];
  return {level.flag("use_disk"), level.flag("use_memory"), level.flag("use_off_heap"), level.flag("deserialized"),
          level.integer("replication")};
}

Storage nearest_storage(const StorageLevel& level) {
  if (!level.disk && !level.memory && !level.off_heap) return Storage::none;
  if (level.replication > 1) return Storage::replicated;
  return level.memory || level.off_heap ? Storage::memory_and_disk : Storage::disk;
}

std::int64_t relation_id(Message request) { return request["relation"]["common"].integer("plan_id"); }

void persist_as_asked(ClientSession& session, Message request) {
  if (storage_of(session, request["relation"]) != Storage::none) return;  // as in Spark, the first level stays
  persist(session, request["relation"], storage_wanted(request));
  session.part<AskedLevels>()[relation_id(request)] = level_in(request);
}

void write_storage_level(ClientSession& session, Message request, Draft into) {
  const Storage storage = storage_of(session, request["relation"]);
  const bool in_memory = storage != Storage::none && storage != Storage::disk;
  StorageLevel level{storage != Storage::none, in_memory, false, in_memory, storage == Storage::replicated ? 2 : 1};
  const AskedLevels& asked = session.part<AskedLevels>();
  if (const auto found = asked.find(relation_id(request));
      found != asked.end() && nearest_storage(found->second) == storage)
    level = found->second;
  into.set("use_disk", level.disk).set("use_memory", level.memory).set("use_off_heap", level.off_heap);
  into.set("deserialized", level.deserialized).set("replication", level.replication);
}

}  // namespace

Storage storage_wanted(Message message) { return nearest_storage(level_in(message)); }

void analyze_plan(ClientSession& session, Message request, Draft response) {
  const std::string_view kind = request.which("analyze");
  if (kind.empty()) sql::refuse("this analysis, which is of a later version of the protocol");
  const Message asked = request[kind];
  const Draft answer = response[kind];
  const auto plan = [&](std::string_view field = "plan") { return frame_in(session, asked[field]).analyzed()->plan; };

  if (kind == "schema") {
    write_schema(frame_in(session, asked["plan"]), answer["schema"]);
  } else if (kind == "explain") {
    answer.set("explain_string", explanation(session, asked));
  } else if (kind == "tree_string") {
    const std::int64_t levels = asked.integer("level");
    answer.set("tree_string",
               sql::draw_schema(sql::schema_of(*plan()), levels > 0 ? static_cast<std::size_t>(levels) : SIZE_MAX));
  } else if (kind == "is_local") {
    answer.set("is_local", sql::is_local(*plan()));
  } else if (kind == "is_streaming") {
    answer.set("is_streaming", streaming::is_streaming(plan()));
  } else if (kind == "input_files") {
    for (const std::string& path : sql::input_files(*plan()))
      answer.set("files", "file://" + std::filesystem::absolute(path).lexically_normal().native());
  } else if (kind == "spark_version") {
    answer.set("version", kSparkRelease);
  } else if (kind == "ddl_parse") {
    write_type(sql::parse_type_or_schema(asked.text("ddl_string")), answer["parsed"]);
  } else if (kind == "json_to_ddl") {
    answer.set("ddl_string", ddl_of(schema_of_text(asked.text("json_string")), " ", ","));
  } else if (kind == "same_semantics") {
    const sql::PlanPtr one = plan("target_plan");
    const sql::PlanPtr other = plan("other_plan");
    answer.set("result", sql::fingerprint(*one) == sql::fingerprint(*other));
  } else if (kind == "semantic_hash") {
    const std::string bytes = sql::fingerprint(*plan());
    answer.set("result", static_cast<std::int32_t>(hash_bytes(bytes.data(), bytes.size())));
  } else if (kind == "persist") {
    persist_as_asked(session, asked);
  } else if (kind == "unpersist") {
    unpersist(session, asked["relation"]);
    session.part<AskedLevels>().erase(relation_id(asked));
  } else if (kind == "get_storage_level") {
    write_storage_level(session, asked, answer["storage_level"]);
  } else {
    sql::refuse(fmt::format("the analysis `{}`", kind));
  }
}

}  // namespace sluice::connect
