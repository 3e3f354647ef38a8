// df.checkpoint() and df.localCheckpoint().
#include "sluice/base/log.hpp"
#include "sluice/connect/commands/parts.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/rdd/context.hpp"

namespace sluice::connect {
namespace {

/// A session's saved checkpoints last as long as it does, as the lineage of its caches may start from them.
struct SavedCheckpoints {
  std::vector<sql::TablePtr> tables;
};

/// Its files go when the table does. Its name is never used again: the server cannot tell whether a later run's
/// client is the same script, so it must not resume from them.
sql::TablePtr saved_checkpoint(Context& context, sql::Query& query, const std::string& name, sql::Schema schema) {
  const sql::TablePtr table = sql::checkpoint_table(query, name, std::move(schema));
  return {table.get(), [table, &context, name](const sql::Table* /*same*/) {
            try {
              context.remove_checkpoint(name);
            } catch (const std::exception& error) {
              notify("cannot remove the checkpoint " + name + ": " + error.what());
            }
          }};
}

}  // namespace

void run_checkpoint_command(ClientSession& session, Message command, Respond respond) {
  const sql::DataFrame frame = frame_of(session, command["relation"]);
  const sql::PlanPtr plan = frame.analyzed()->plan;
  Context& context = session.sql->context();
  const std::string id = "connect-" + io::unique_suffix();
  const bool local = command.flag("local");
  const bool eager = command.flag("eager");
  sql::TablePtr table;
  if (!local && eager && !context.settings().checkpoint_dir.empty()) {
    const auto query = session.sql->query(plan, "checkpoint");
    session.sql->wait_for([&] { table = saved_checkpoint(context, *query, id, sql::schema_of(*plan)); });
    session.part<SavedCheckpoints>().tables.push_back(table);
  } else {
    // A lazy one outlives this request, so it must not be cancelled with it.
    auto rows = std::make_unique<sql::CachedTable>(
        context, "checkpoint", plan, eager ? session.sql->query_options() : session.sql->config.query_options(),
        local ? storage_wanted(command) : Storage::disk);
    session.sql->wait_for([&] { table = sql::local_checkpoint_table(std::move(rows), !eager); });
  }
  session.frames.emplace(id, sql::DataFrame(session.sql, sql::analyzed_of(sql::scan_of(std::move(table)))));
  respond([&id](Draft response) { response["checkpoint_command_result"]["relation"].set("relation_id", id); });
}

}  // namespace sluice::connect
