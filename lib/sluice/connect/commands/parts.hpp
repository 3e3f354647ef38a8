// What the files of this folder share.
#pragma once
#include "sluice/connect/commands/commands.hpp"
#include "sluice/sql/sources/options.hpp"
#include "sluice/storage/level.hpp"

namespace sluice::connect {

// Each takes the message of its own name.
void run_sql_command(ClientSession& session, Message command, Respond respond);
void write_operation(ClientSession& session, Message write);
void write_operation_v2(ClientSession& session, Message write);
void run_checkpoint_command(ClientSession& session, Message command, Respond respond);

/// Sluice's name for the format that a client names; Parquet if it names none. Refuses Spark's other sources.
[[nodiscard]] std::string format_named(const std::string& source);
/// The field "options" of a message.
[[nodiscard]] sql::SourceOptions source_options(Message message);

/// The nearest to the field "storage_level" of a message, which may be absent.
[[nodiscard]] Storage storage_wanted(Message message);

}  // namespace sluice::connect
