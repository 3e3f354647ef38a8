// A client's Python functions as parts of plans. They run in worker processes beside the ranks.
// The session's mutex is held for all of these.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

/// A CommonInlineUserDefinedFunction, called with its arguments.
[[nodiscard]] sql::syntax::ExpressionPtr python_call(ClientSession& session, Message function);
/// The same message, for SQL to call.
void register_python_function(ClientSession& session, Message function);
/// Call it after adding artifacts, so that the functions that are registered already find them too.
void show_artifacts_to_python(ClientSession& session);
/// A Relation that is a map_partitions, a group_map or a co_group_map.
[[nodiscard]] sql::DataFrame python_frame(ClientSession& session, Message relation);

}  // namespace sluice::connect
