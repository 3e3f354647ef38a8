// What a client asks of the catalog, of files and of SQL text, and the questions that it asks about plans.
// The session's mutex is held for all of these.
#pragma once
#include "sluice/base/function_ref.hpp"
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

/// Lends an empty ExecutePlanResponse to be filled in, and then sends it.
using Respond = FunctionRef<void(FunctionRef<void(Draft)>)>;

/// A Command, of any kind.
void run_command(ClientSession& session, Message command, Respond respond);
/// An AnalyzePlanRequest, and its AnalyzePlanResponse.
void analyze_plan(ClientSession& session, Message request, Draft response);
/// A ConfigRequest, and its ConfigResponse.
void configure(ClientSession& session, Message request, Draft response);

// Relations that frame_of() leaves to this folder.

/// A Read that is no stream.
[[nodiscard]] sql::DataFrame read_frame(ClientSession& session, Message read);
/// A Relation that is a `catalog`. It takes effect each time, except that one DataFrame creates its table only once.
[[nodiscard]] sql::DataFrame catalog_frame(ClientSession& session, Message relation);

}  // namespace sluice::connect
