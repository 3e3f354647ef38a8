// What the thread of an ExecutePlan request does.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/server/operation.hpp"

namespace sluice::connect {

/// Runs the request's relation or command, and sends the responses. Ending the operation is left to the caller.
void execute_plan(ClientSession& session, Operation& operation, const OwnedMessage& request);

/// If a Plan is compressed, puts its relation or command in its place.
void expand_plan(Draft plan);

}  // namespace sluice::connect
