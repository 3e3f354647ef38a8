#include "sluice/connect/server/execution.hpp"

#include <optional>
#include <ranges>

#include "sluice/connect/commands/commands.hpp"
#include "sluice/connect/server/arrow_results.hpp"
#include "sluice/connect/server/paging.hpp"
#include "sluice/connect/translate/observations.hpp"
#include "sluice/connect/translate/translate.hpp"
#include "sluice/io/codec.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/unresumed.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

thread_local const Operation* running_here = nullptr;

/// While it lives, this thread's jobs are the operation's.
class OperationScope {
 public:
  OperationScope(Context& context, const Operation& operation) : context_(context) {
    context.set_job_group(operation.group());
    running_here = &operation;
  }
  OperationScope(const OperationScope&) = delete;
  OperationScope& operator=(const OperationScope&) = delete;
  ~OperationScope() {
    running_here = nullptr;
    context_.clear_job_group();
  }

 private:
  Context& context_;
};

void stop_if_interrupted() {
  if (is_interrupted()) throw JobCancelled("the operation was interrupted");
}

std::string decompressed_plan(std::string_view input) {
  const std::unique_ptr<io::Codec> codec = io::make_decompressor(Compression::zstd);
  std::string bytes(std::max<std::size_t>(input.size(), 1 << 16), '\0');
  for (std::size_t size = 0;;) {
    std::span<char> room = std::span(bytes).subspan(size);
    const bool is_complete = codec->step(input, room, true);
    size = bytes.size() - room.size();
    if (input.empty() && is_complete) return std::move(bytes).substr(0, size);
    if (input.empty() && !room.empty()) throw UsageError("the compressed plan is cut short");
    if (size >= kMostRequestBytes)
      sql::fail("CONNECT_INVALID_PLAN.PLAN_SIZE_LARGER_THAN_MAX", "the plan takes over 1 GiB");
    if (room.empty()) bytes.resize(std::min<std::size_t>(2 * size, kMostRequestBytes));
  }
}

/// What reports call the query.
std::string title_of(Message relation) {
  if (relation.has("sql")) return relation["sql"].text("query");
  return "DataFrame";
}

/// One request's work. It holds the session's mutex, except while queries run.
class Execution {
 public:
  Execution(ClientSession& session, Operation& operation)
      : session_(session), operation_(operation), lock_(session.sql->mutex) {
    stop_if_interrupted();
  }

  void run_relation(Message request) {
    const Message relation = request["plan"]["root"];
    const sql::DataFrame frame = frame_of(session_, relation);
    ArrowResults results(operation_, request, frame, session_.sql->config.environment().time_zone);
    const std::unique_ptr<sql::Query> query = session_.sql->query(frame.analyzed()->plan, title_of(relation));
    const Queries metrics = prepare_metrics();
    lock_.unlock();
    query->run([&results](const scheduler::DatasetPtr& batches) {
      fetch_rows(batches, [&results](const sql::Batch& batch) {
        stop_if_interrupted();
        results.add(batch);
      });
    });
    respond_with(metrics, results.finish());
  }

  void run(Message command) {
    // What foreachBatch writes after a requeue is not what it wrote before, though it goes to the same place.
    std::optional<scheduler::Unresumed> beside_streams;
    if (session_.sql->streams) beside_streams.emplace();
    run_command(session_, command, [this](FunctionRef<void(Draft)> fill) {
      const OwnedMessage response("ExecutePlanResponse");
      fill(response.draft());
      operation_.respond(response);
    });
    const bool is_action = command.has("write_operation") || command.has("write_operation_v2") ||
                           command["checkpoint_command"].flag("eager");
    if (!is_action || observations_.found.empty()) return;
    const Queries metrics = prepare_metrics();
    lock_.unlock();
    respond_with(metrics, OwnedMessage("ExecutePlanResponse"));
  }

 private:
  using Queries = std::vector<std::unique_ptr<sql::Query>>;

  [[nodiscard]] Queries prepare_metrics() const {
    Queries queries;
    for (const auto& each : observations_.found)
      queries.push_back(session_.sql->query(each.metrics.analyzed()->plan, "observe " + each.name));
    return queries;
  }

  void respond_with(const Queries& metrics, const OwnedMessage& response) {
    for (const auto& [observation, query] : std::views::zip(observations_.found, metrics))
      write_observation(observation, query->collect(), response.draft());
    operation_.respond(response);
  }

  ClientSession& session_;
  Operation& operation_;
  std::unique_lock<std::mutex> lock_;
  Observations observations_;
};

}  // namespace

bool is_interrupted() { return running_here != nullptr && running_here->has_ended(); }

void expand_plan(Draft plan) {
  if (!plan.view().has("compressed_operation")) return;
  const Message compressed = plan.view()["compressed_operation"];
  if (compressed.choice("compression_codec") != "COMPRESSION_CODEC_ZSTD")
    sql::refuse("plans that are compressed by other than zstd");
  const bool is_command = compressed.choice("op_type") == "OP_TYPE_COMMAND";
  const OwnedMessage content(is_command ? "Command" : "Relation", decompressed_plan(compressed.text("data")));
  plan.set(is_command ? "command" : "root", content.view());
}

void execute_plan(ClientSession& session, Operation& operation, const OwnedMessage& request) {
  const OperationScope scope(session.sql->context(), operation);
  expand_plan(request.draft()["plan"]);
  const Message plan = request.view()["plan"];
  if (plan.has("root")) return Execution(session, operation).run_relation(request.view());
  if (plan.has("command")) return Execution(session, operation).run(plan["command"]);
  throw UsageError("the plan has neither a relation nor a command");
}

}  // namespace sluice::connect
