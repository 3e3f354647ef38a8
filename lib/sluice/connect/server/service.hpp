// SparkConnectService: what each of its methods does.
#pragma once
#include "sluice/connect/server/sessions.hpp"

namespace sluice::connect {

/// Answers a call, on one of `threads` unless that is done at once. Every failure goes to the client.
void serve_call(Sessions& sessions, RequestThreads& threads, const std::shared_ptr<Call>& call, std::string request);

}  // namespace sluice::connect
