// All that the server holds for one SparkSession of a client. It is freed when the client releases it or vanishes.
#pragma once
#include <map>
#include <mutex>
#include <typeindex>

#include "sluice/sql/api/dataframe.hpp"
#include "sluice/sql/session/session_state.hpp"

namespace sluice::connect {

/// A file that the client has sent, as "pyfiles/model.py".
using Artifacts = std::map<std::string, std::shared_ptr<const std::string>>;

/// Hold `sql->mutex` to use it or its DataFrames, but not while a query runs, so that other requests can go on.
class ClientSession {
 public:
  ClientSession(Context& context, std::string session_id, std::string connection)
      : id(std::move(session_id)), url(std::move(connection)), sql(std::make_shared<sql::SessionState>(context)) {}

  const std::string id;
  /// By which a process of the server's own reaches this session. It holds the token, so it is a secret.
  const std::string url;
  const std::shared_ptr<sql::SessionState> sql;
  Artifacts artifacts;
  /// What a CachedRemoteRelation names.
  std::map<std::string, sql::DataFrame> frames;

  /// What one part of the server keeps for the session. It is made on first use, and is the first to be freed.
  template <class Part>
  [[nodiscard]] Part& part() {
    std::shared_ptr<void>& held = parts_[typeid(Part)];
    if (!held) held = std::make_shared<Part>();
    return *static_cast<Part*>(held.get());
  }

 private:
  std::map<std::type_index, std::shared_ptr<void>> parts_;
};

/// Whether the operation that this thread is running has been interrupted, or given up by its client. Its jobs are then
/// cancelled, but a command that waits for anything else has to ask, and throw JobCancelled.
[[nodiscard]] bool is_interrupted();

}  // namespace sluice::connect
