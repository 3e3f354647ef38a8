// A client's Python function, with all that a rank needs in order to run it.
#pragma once
#include <map>

#include "sluice/connect/protocol/message.hpp"
#include "sluice/connect/python/worker_pool.hpp"

namespace sluice::connect {
class ClientSession;
}

namespace sluice::connect::python {

/// PySpark's PythonEvalType, as far as it is supported.
enum class EvalType : std::int32_t {
  each_batch = 0,
  row = 100,
  arrow_row = 101,
  pandas_scalar = 200,
  pandas_group = 201,
  pandas_aggregate = 202,
  pandas_scalar_iterator = 204,
  pandas_partition = 205,
  pandas_cogroup = 206,
  arrow_partition = 207,
  arrow_group = 209,
  arrow_cogroup = 210,
  arrow_group_iterator = 215,
  pandas_group_iterator = 216,
  arrow_scalar = 250,
  arrow_scalar_iterator = 251,
  arrow_aggregate = 252,
};

struct Definition {
  EvalType type = EvalType::row;
  std::string pickled;
  std::string python_version;
  /// The session's, of those that say how values are converted.
  std::map<std::string, std::string> settings;
  std::size_t batch_rows = 0;
  /// Broadcast variables, which last as long as the session.
  std::uint64_t pool = 0;
  std::vector<std::uint64_t> files;

  /// Of a PythonUDF.
  [[nodiscard]] static Definition of(ClientSession& session, Message udf);
  /// Sets `pool` and `files`, and sends the ranks those that they lack.
  void take_variables_of(ClientSession& session);

  // Call these in a task, or with the session's mutex held.

  [[nodiscard]] WorkerPool& workers() const;
  [[nodiscard]] std::vector<SessionFile> session_files() const;
};

/// The PythonUDF of a CommonInlineUserDefinedFunction. Refuses one in another language, or of none of these types.
[[nodiscard]] Message python_udf_of(Message function, std::initializer_list<EvalType> types);

}  // namespace sluice::connect::python
