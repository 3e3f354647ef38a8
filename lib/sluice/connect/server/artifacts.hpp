// Files and blobs that a client uploads to its session.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"
#include "sluice/connect/server/transport.hpp"

namespace sluice::connect {

/// Reads the AddArtifactsRequests of a call, of which `first` has come, and fills in the AddArtifactsResponse. If it
/// throws, the session has none of them. It takes the session's mutex itself.
void add_artifacts(ClientSession& session, Call& call, const OwnedMessage& first, Draft response);

}  // namespace sluice::connect
