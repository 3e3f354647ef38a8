#include "sluice/connect/python/batch_function.hpp"

#include <array>

#include "sluice/connect/python/job.hpp"

namespace sluice::connect {

BatchFunction::BatchFunction(ClientSession& session, Message python_udf) : url_(session.url) {
  python::Definition definition = python::Definition::of(session, python_udf);
  definition.type = python::EvalType::each_batch;
  job_ = python::describe_job({.functions = {{&definition}}, .input = {}, .output = {}, .time_zone = "UTC"});
  worker_ = definition.workers().take(definition.session_files(), nullptr, [] {});
}

BatchFunction::~BatchFunction() = default;

void BatchFunction::call(const std::string& frame_id, std::int64_t batch_id) {
  using python::Packet;
  const auto check_cancelled = [this] {
    if (cancelled_) throw JobCancelled("the function of foreachBatch was stopped");
  };
  check_cancelled();
  if (!worker_) throw InternalError("the function of foreachBatch was called after it had failed");
  // It is killed if this throws.
  std::unique_ptr<python::Worker> worker = std::move(worker_);
  if (!job_.empty()) {
    worker->send(Packet::job, std::exchange(job_, {}), check_cancelled);
    (void)worker->receive(check_cancelled);
  }
  const std::string batch = std::to_string(batch_id);
  worker->send(Packet::batch, python::joined_parts(std::array<std::string_view, 3>{url_, frame_id, batch}),
               check_cancelled);
  (void)worker->receive(check_cancelled);  // it wants the next
  worker_ = std::move(worker);
}

}  // namespace sluice::connect
