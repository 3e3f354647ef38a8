// Structured streaming for clients. The session's mutex is held for all of these.
#pragma once
#include "sluice/connect/commands/commands.hpp"

namespace sluice::connect {

/// A Read that `is_streaming`.
[[nodiscard]] sql::DataFrame read_stream(ClientSession& session, Message read);
/// A WithWatermark.
[[nodiscard]] sql::DataFrame with_watermark(ClientSession& session, Message relation);
/// A Command that starts a stream, or is for a running one, their manager or their listeners.
void run_stream_command(ClientSession& session, Message command, Respond respond);

}  // namespace sluice::connect
