// The DataFrames that a client has asked to keep. Any later plan with an equal relation in it reads the cache, which is
// filled when it is first read, and again if a view or a file under it has changed. The session's mutex is held.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

/// As in Spark, a Relation that is persisted already keeps its level.
void persist(ClientSession& session, Message relation, Storage level);
void unpersist(ClientSession& session, Message relation);
[[nodiscard]] Storage storage_of(ClientSession& session, Message relation);
void unpersist_all(ClientSession& session);

// A view of a persisted DataFrame counts as cached.
[[nodiscard]] bool is_persisted(ClientSession& session, const sql::TableRecord& view);
void unpersist(ClientSession& session, const sql::TableRecord& view);

}  // namespace sluice::connect
