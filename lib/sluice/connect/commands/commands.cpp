#include "sluice/connect/commands/commands.hpp"

#include <fmt/format.h>

#include <map>

#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/commands/view_files.hpp"
#include "sluice/connect/python/functions.hpp"
#include "sluice/connect/streams/streams.hpp"
#include "sluice/connect/translate/own_views.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

void create_dataframe_view(ClientSession& session, Message create) {
  const sql::syntax::Name name = sql::parse_name(create.text("name"));
  if (name.size() > 1) {
    sql::fail("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
              fmt::format("a temporary view is in no database, so `{}` cannot name one", create.text("name")));
  }
  using enum sql::statement::IfExists;
  const auto define = [&](const sql::DataFrame& frame) {
    sql::create_view(*session.sql, name[0], frame.analyzed()->plan, create.flag("replace") ? replace : fail,
                     create.flag("is_global"));
  };
  if (create.flag("is_global")) return define(frame_of(session, create["input"]));
  define_view_of(session, create["input"], sql::lower_case(name[0]), define);
}

[[noreturn]] void refuse_command(std::string_view kind) {
  static const std::map<std::string_view, std::string> features{
      {"create_resource_profile_command", "resource profiles"},
      {"execute_external_command", "commands for external engines"},
      {"get_resources_command", "resource discovery"},
      {"merge_into_table_command", "mergeInto"},
      {"ml_command", "pyspark.ml"},
      {"pipeline_command", "declarative pipelines"},
      {"register_data_source", "Python data sources"},
      {"register_table_function", "user-defined table functions"},
  };
  const auto found = features.find(kind);
  sql::refuse(found != features.end() ? found->second : fmt::format("the command `{}`", kind));
}

}  // namespace

void run_command(ClientSession& session, Message command, Respond respond) {
  const std::string_view kind = command.which("command_type");
  if (kind.empty()) sql::refuse("this command, which is of a later version of the protocol");
  if (kind.contains("stream")) return run_stream_command(session, command, respond);
  const Message given = command[kind];
  session.sql->giving_way([&] {
    if (kind == "sql_command") return run_sql_command(session, given, respond);
    if (kind == "write_operation") return write_operation(session, given);
    if (kind == "write_operation_v2") return write_operation_v2(session, given);
    if (kind == "create_dataframe_view") return create_dataframe_view(session, given);
    if (kind == "register_function") return register_python_function(session, given);
    if (kind == "checkpoint_command") return run_checkpoint_command(session, given, respond);
    if (kind != "remove_cached_remote_relation_command") refuse_command(kind);
    session.frames.erase(given["relation"].text("relation_id"));
  });
  if (kind == "write_operation_v2" || command["write_operation"].has("table")) refresh_tables_in_views(session);
}

}  // namespace sluice::connect
