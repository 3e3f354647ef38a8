#include "sluice/connect/python/job.hpp"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "sluice/executor/stage.hpp"
#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/slices.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect::python {
namespace {

using sql::Batch;
using sql::checked;

/// As Spark's spark.sql.execution.arrow.maxBytesPerBatch.
constexpr std::size_t kMostBatchBytes = 64 * kMiB;

/// Arrow's types do not keep the units of an interval.
sql::VectorPtr retyped(const sql::VectorPtr& vector, const sql::Type& type) {
  const sql::NewVector same = sql::alias(vector);
  same->type = type;
  for (std::size_t i = 0; i < same->children.size(); ++i) same->children[i] = retyped(same->children[i], type.child(i));
  return same;
}

/// One job's exchange with its worker.
class Conversation {
 public:
  /// Unwinds the steps that make the input.
  struct InputUnwanted {
    const Conversation* by;
  };

  Conversation(const Job& job, executor::Task& task, sql::BatchSink output)
      : job_(job),
        definition_(*job.functions.front().definition),
        task_(task),
        output_(output),
        input_schema_(sql::to_arrow(job.input, job.time_zone)),
        output_schema_(sql::to_arrow(job.output, job.time_zone)),
        most_bytes_(std::min(kMostBatchBytes, task.site().options.table_limit / 4)),
        memory_(task.workspace()) {}

  /// The worker gets batches of the size that the session asks for.
  void add(const Batch& batch) {
    sql::in_slices(batch, 4 * most_bytes_, [this](const Batch& rows) {
      for (std::size_t first = 0; first < rows.rows;) {
        const std::size_t count = std::min(rows.rows - first, definition_.batch_rows - gathered_rows_);
        gathered_bytes_ += sql::bytes_of(gathered_.emplace_back(sql::slice(rows, first, count))) + count;
        gathered_rows_ += count;
        first += count;
        if (gathered_rows_ == definition_.batch_rows || gathered_bytes_ >= most_bytes_) send_gathered();
      }
    });
  }

  void finish() {
    if (gathered_rows_ > 0) send_gathered();
    if (!worker_ && !job_.runs_without_rows) return;
    while (await_request()) send(Packet::end, {});
  }

  /// A limit further on has enough rows, or the task has other reasons to end that are no fault.
  void abandon() {
    if (worker_ && worker_->abandon_job()) give_back();
  }

 private:
  void send(Packet kind, std::string_view payload) {
    worker_->send(kind, payload, [this] { task_.check_cancelled(); });
  }

  void start() {
    WorkerPool& pool = definition_.workers();
    worker_ = pool.take(definition_.session_files(), &task_.site().space.budget, [this] { task_.check_cancelled(); });
    pool_ = &pool;
    worker_->follow_thread();
    send(Packet::job, describe_job(job_));
  }

  void give_back() { pool_->give_back(std::move(worker_), task_.site().space.budget); }

  /// The next batch is made ready while the worker is busy with the last.
  void send_gathered() {
    memory_.cover(3 * gathered_bytes_);
    const Batch whole = gathered_.size() == 1 ? gathered_.front() : sql::concatenate(gathered_);
    gathered_.clear();
    gathered_rows_ = gathered_bytes_ = 0;
    const auto bytes = checked(arrow::ipc::SerializeRecordBatch(*sql::to_arrow(whole, input_schema_),
                                                                arrow::ipc::IpcWriteOptions::Defaults()));
    if (!await_request()) throw InputUnwanted{this};
    send(Packet::batch, std::string_view(*bytes));
  }

  /// Serves the worker until it wants input. False if it has finished instead.
  bool await_request() {
    if (!worker_) start();
    for (;;) {
      task_.check_cancelled();
      const Packet kind = worker_->receive([this] { task_.check_cancelled(); });
      if (kind == Packet::want) return true;
      if (kind == Packet::done) {
        give_back();
        return false;
      }
      if (kind == Packet::batch) {
        deliver(worker_->payload());
      } else {
        const std::vector<std::string> messages = job_.barrier->meet(kind, worker_->payload());
        send(Packet::done, joined_parts(std::vector<std::string_view>(messages.begin(), messages.end())));
      }
    }
  }

  void deliver(std::string_view bytes) {
    memory_.cover(bytes.size());
    arrow::io::BufferReader reader(std::make_shared<arrow::Buffer>(bytes));
    const arrow::ipc::DictionaryMemo no_dictionaries;
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    const auto made = checked(arrow::ipc::ReadRecordBatch(output_schema_, &no_dictionaries, options, &reader));
    if (const arrow::Status status = made->ValidateFull(); !status.ok())
      sql::fail("PYTHON_EXCEPTION", "a Python function has returned invalid data: " + status.message());
    for (const auto& [field, column] : std::views::zip(job_.output, made->columns())) {
      if (!field.nullable && column->null_count() > 0)
        sql::fail("PYTHON_EXCEPTION",
                  fmt::format("a Python function has returned a null for `{}`, which is not nullable", field.name));
    }
    // Operators are quickest on batches of their usual size, and a function may return any number of rows.
    constexpr std::int64_t kMostRows = 4 * sql::kBatchRows;
    for (std::int64_t first = 0; first < made->num_rows(); first += kMostRows) {
      Batch batch = sql::from_arrow(*made->Slice(first, kMostRows));
      for (auto&& [field, column] : std::views::zip(job_.output, batch.columns)) column = retyped(column, field.type);
      output_(batch);
    }
  }

  const Job& job_;
  const Definition& definition_;
  executor::Task& task_;
  sql::BatchSink output_;
  std::shared_ptr<arrow::Schema> input_schema_;
  std::shared_ptr<arrow::Schema> output_schema_;
  std::size_t most_bytes_;
  storage::Reservation memory_;

  std::vector<Batch> gathered_;
  std::size_t gathered_rows_ = 0;
  std::size_t gathered_bytes_ = 0;
  WorkerPool* pool_ = nullptr;
  std::unique_ptr<Worker> worker_;
};

nlohmann::json describe_task(const executor::Task& task, const BarrierPeers* barrier) {
  nlohmann::json description{{"stage", task.stage().plan().id},
                             {"partition", barrier != nullptr ? barrier->partition : task.call().partition()},
                             {"attempt", task.spec().attempt},
                             {"id", task.spec().attempt_id},
                             {"cores", task.spec().cores}};
  if (barrier != nullptr) description["hosts"] = barrier->hosts;
  return description;
}

}  // namespace

std::string describe_job(const Job& job) {
  nlohmann::json description{{"settings", job.functions.front().definition->settings},
                             {"time_zone", job.time_zone},
                             {"keys", job.keys},
                             {"left_columns", job.left_columns}};
  if (const executor::Task* const task = executor::Task::current())
    description["task"] = describe_task(*task, job.barrier);
  for (const JobFunction& function : job.functions) {
    description["functions"].push_back({{"type", std::to_underlying(function.definition->type)},
                                        {"python_version", function.definition->python_version},
                                        {"arguments", function.arguments},
                                        {"keywords", function.keywords}});
  }
  const std::string json = description.dump();
  const auto input = checked(arrow::ipc::SerializeSchema(*sql::to_arrow(job.input, job.time_zone)));
  const auto output = checked(arrow::ipc::SerializeSchema(*sql::to_arrow(job.output, job.time_zone)));
  std::vector<std::string_view> parts{json, std::string_view(*input), std::string_view(*output)};
  for (const JobFunction& function : job.functions) parts.emplace_back(function.definition->pickled);
  return joined_parts(parts);
}

void run_job(const Job& job, FunctionRef<void(sql::BatchSink)> input, sql::BatchSink output) {
  executor::Task* const task = executor::Task::current();
  // The optimizer asks these for their result of no rows.
  if (task == nullptr) sql::refuse("a Python aggregate in a correlated subquery, or in a grouping that has DISTINCT");
  Conversation conversation(job, *task, output);
  try {
    input([&conversation](const Batch& batch) { conversation.add(batch); });
    conversation.finish();
  } catch (const Conversation::InputUnwanted& unwanted) {
    if (unwanted.by == &conversation) return;
    conversation.abandon();
    throw;
  } catch (const std::exception&) {
    throw;
  } catch (const executor::Cancelled&) {
    throw;
  } catch (...) {
    conversation.abandon();
    throw;
  }
}

}  // namespace sluice::connect::python
