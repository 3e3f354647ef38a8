#include "sluice/connect/server/service.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/connect/commands/commands.hpp"
#include "sluice/connect/server/artifacts.hpp"
#include "sluice/connect/server/execution.hpp"
#include "sluice/connect/server/uuid.hpp"
#include "sluice/connect/translate/uploaded_rows.hpp"
#include "sluice/scheduler/unresumed.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

/// One call, while it is being answered.
struct Exchange {
  Sessions& sessions;
  const std::shared_ptr<Call>& call;
  OwnedMessage owned_request;
  Message request = owned_request.view();
  std::shared_ptr<OpenSession> session = {};

  std::shared_ptr<ClientSession> open() {
    session = sessions.open(request, *call);
    return session->client();
  }
  bool find() { return (session = sessions.find(request)) != nullptr; }

  void reply(const OwnedMessage& response) const {
    response.draft().set("session_id", request.text("session_id"));
    if (session) response.draft().set("server_side_session_id", session->server_id);
    call->send(std::make_shared<const std::string>(response.view().serialized()), true);
  }
};

void on_execute_plan(Exchange& exchange) {
  const std::shared_ptr<ClientSession> client = exchange.open();
  OpenSession& session = *exchange.session;
  const auto operation = std::make_shared<Operation>(exchange.request, session.server_id);
  operation->attach(exchange.call, "");
  session.add(operation);
  try {
    std::optional<scheduler::Unresumed> unresumed;
    if (!exchange.sessions.resumes()) unresumed.emplace();
    execute_plan(*client, *operation, exchange.owned_request);
    operation->end({});
  } catch (...) {
    operation->end(session.errors.status_for(std::current_exception()));
  }
  operation->is_running = false;
  if (!operation->is_reattachable()) session.remove(*operation);
}

void on_reattach_execute(Exchange& exchange) {
  const std::string& id = exchange.request.text("operation_id");
  (void)exchange.open();
  const std::shared_ptr<Operation> operation = exchange.session->find(id);
  if (!operation) sql::fail("INVALID_HANDLE.OPERATION_NOT_FOUND", fmt::format("there is no operation {}", id));
  if (!operation->is_reattachable())
    sql::fail("INVALID_CURSOR.NOT_REATTACHABLE", fmt::format("the operation {} was not made reattachable", id));
  operation->attach(exchange.call, exchange.request.text("last_response_id"));
}

void on_release_execute(Exchange& exchange) {
  const OwnedMessage response("ReleaseExecuteResponse");
  const std::string& id = exchange.request.text("operation_id");
  if (const auto operation = exchange.find() ? exchange.session->find(id) : nullptr) {
    response.draft().set("operation_id", id);
    if (exchange.request.has("release_until")) {
      operation->release_until(exchange.request["release_until"].text("response_id"));
    } else {
      if (!operation->has_ended()) exchange.sessions.interrupt(operation);
      exchange.session->remove(*operation);
    }
  }
  exchange.reply(response);
}

void on_interrupt(Exchange& exchange) {
  const OwnedMessage response("InterruptResponse");
  const Message request = exchange.request;
  const std::string_view kind = request.choice("interrupt_type");
  const auto is_meant = [&](const Operation& operation) {
    if (kind == "INTERRUPT_TYPE_TAG") return std::ranges::contains(operation.tags(), request.text("operation_tag"));
    return kind == "INTERRUPT_TYPE_ALL" || operation.id() == request.text("operation_id");
  };
  (void)exchange.open();
  for (const auto& operation : exchange.session->operations())
    if (is_meant(*operation) && exchange.sessions.interrupt(operation))
      response.draft().set("interrupted_ids", operation->id());
  exchange.reply(response);
}

void on_analyze_plan(Exchange& exchange) {
  const std::shared_ptr<ClientSession> client = exchange.open();
  if (const std::string_view question = exchange.request.which("analyze"); !question.empty())
    for (const std::string_view field : exchange.request[question].fields())
      if (field.ends_with("plan")) expand_plan(exchange.owned_request.draft()[question][field]);
  const OwnedMessage response("AnalyzePlanResponse");
  const std::scoped_lock lock(client->sql->mutex);
  analyze_plan(*client, exchange.request, response.draft());
  exchange.reply(response);
}

void on_config(Exchange& exchange) {
  const std::shared_ptr<ClientSession> client = exchange.open();
  const OwnedMessage response("ConfigResponse");
  const std::scoped_lock lock(client->sql->mutex);
  configure(*client, exchange.request, response.draft());
  exchange.reply(response);
}

void on_add_artifacts(Exchange& exchange) {
  const OwnedMessage response("AddArtifactsResponse");
  add_artifacts(*exchange.open(), *exchange.call, exchange.owned_request, response.draft());
  exchange.reply(response);
}

void on_artifact_status(Exchange& exchange) {
  const std::shared_ptr<ClientSession> client = exchange.open();
  const OwnedMessage response("ArtifactStatusesResponse");
  const std::scoped_lock lock(client->sql->mutex);
  const UploadedRows& rows = client->part<UploadedRows>();
  for (const std::string& name : exchange.request.texts("names"))
    response.draft()["statuses"].set("key", name)["value"].set("exists",
                                                               client->artifacts.contains(name) || rows.contains(name));
  exchange.reply(response);
}

void on_release_session(Exchange& exchange) {
  if (exchange.find()) exchange.sessions.close(exchange.session);
  exchange.reply(OwnedMessage("ReleaseSessionResponse"));
}

void on_clone_session(Exchange& exchange) {
  const std::shared_ptr<ClientSession> original = exchange.open();
  const std::string id =
      exchange.request.has("new_session_id") ? exchange.request.text("new_session_id") : random_uuid();
  const auto clone = exchange.sessions.create(id, *exchange.call, [&original](ClientSession& copy) {
    const std::scoped_lock lock(original->sql->mutex);
    copy.artifacts = original->artifacts;
    copy.part<UploadedRows>() = original->part<UploadedRows>();
    copy.sql->config = original->sql->config;
    copy.sql->database = original->sql->database;
    copy.sql->functions = original->sql->functions;
    for (sql::TableRecord& view : original->sql->temporaries())
      if (view.database.empty()) copy.sql->define(std::move(view), true);
  });
  const OwnedMessage response("CloneSessionResponse");
  response.draft().set("new_session_id", id).set("new_server_side_session_id", clone->server_id);
  exchange.reply(response);
}

void on_fetch_error_details(Exchange& exchange) {
  const OwnedMessage response("FetchErrorDetailsResponse");
  if (exchange.find()) exchange.session->errors.describe(exchange.request.text("error_id"), response.draft());
  exchange.reply(response);
}

struct Method {
  std::string_view name;
  std::string_view request;
  void (*answer)(Exchange&);
  /// It waits for nothing, so it needs no thread.
  bool is_quick = false;
};

constexpr std::string_view kServicePath = "/spark.connect.SparkConnectService/";
constexpr Method kMethods[]{{"ExecutePlan", "ExecutePlanRequest", on_execute_plan},
                            {"ReleaseExecute", "ReleaseExecuteRequest", on_release_execute, true},
                            {"ReattachExecute", "ReattachExecuteRequest", on_reattach_execute},
                            {"Interrupt", "InterruptRequest", on_interrupt},
                            {"AnalyzePlan", "AnalyzePlanRequest", on_analyze_plan},
                            {"Config", "ConfigRequest", on_config},
                            {"AddArtifacts", "AddArtifactsRequest", on_add_artifacts},
                            {"ArtifactStatus", "ArtifactStatusesRequest", on_artifact_status},
                            {"ReleaseSession", "ReleaseSessionRequest", on_release_session},
                            {"CloneSession", "CloneSessionRequest", on_clone_session},
                            {"FetchErrorDetails", "FetchErrorDetailsRequest", on_fetch_error_details, true}};

/// A longer one could nest too deeply for one of gRPC's threads.
constexpr std::size_t kMostQuickBytes = 512;

void answer_call(Sessions& sessions, const Method& method, const std::shared_ptr<Call>& call, std::string bytes) {
  std::optional<Exchange> exchange;
  try {
    exchange.emplace(sessions, call, OwnedMessage(method.request, std::exchange(bytes, {})));
    method.answer(*exchange);
  } catch (...) {
    ErrorLog unattached;
    ErrorLog& errors = exchange && exchange->session ? exchange->session->errors : unattached;
    call->finish(errors.status_for(std::current_exception()));
  }
}

}  // namespace

void serve_call(Sessions& sessions, RequestThreads& threads, const std::shared_ptr<Call>& call, std::string request) {
  const std::string_view path = call->method();
  const std::string_view name = path.starts_with(kServicePath) ? path.substr(kServicePath.size()) : "";
  const Method* const method = std::ranges::find(kMethods, name, &Method::name);
  if (method == std::end(kMethods))
    return call->finish({CallStatus::Code::unimplemented, fmt::format("Sluice does not support {:.200}", path)});
  if (method->is_quick && request.size() <= kMostQuickBytes)
    return answer_call(sessions, *method, call, std::move(request));
  try {
    threads.run([&sessions, method, call, bytes = std::move(request)] mutable {
      answer_call(sessions, *method, call, std::move(bytes));
    });
  } catch (...) {
    call->finish(ErrorLog().status_for(std::current_exception()));
  }
}

}  // namespace sluice::connect
