// Running Python functions over a stream of batches, in a worker of their session's.
#pragma once
#include <functional>

#include "sluice/connect/python/definition.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::connect::python {

struct JobFunction {
  const Definition* definition = nullptr;
  /// For a scalar function, as sql::ForeignCall has them.
  std::vector<std::size_t> arguments = {};
  std::vector<std::string> keywords = {};
};

/// What BarrierTaskContext offers.
struct BarrierPeers {
  /// Of each partition's member.
  std::vector<std::string> hosts;
  std::uint32_t partition = 0;
  /// Every member's message. `call` is Packet::barrier or Packet::all_gather.
  std::function<std::vector<std::string>(Packet call, std::string_view message)> meet;
};

struct Job {
  /// Of one session. The first one's settings apply.
  std::vector<JobFunction> functions;
  sql::Schema input;
  sql::Schema output;
  std::string time_zone;
  /// For functions of groups: the first columns are keys, and the last says which rows start a group. With two sides,
  /// a column that is true for the second side's rows follows the keys, and `left_columns` of the first side follow it.
  std::size_t keys = 0;
  std::size_t left_columns = 0;
  /// Otherwise an input with no rows needs no worker.
  bool runs_without_rows = false;
  const BarrierPeers* barrier = nullptr;
};

/// Call it in a task. If the functions end without reading all of `input`, the rest is not computed.
void run_job(const Job& job, FunctionRef<void(sql::BatchSink)> input, sql::BatchSink output);

/// The payload of a Packet::job.
[[nodiscard]] std::string describe_job(const Job& job);

}  // namespace sluice::connect::python
