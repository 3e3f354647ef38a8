#include "sluice/sql/operators/chain.hpp"

#include <map>
#include <mutex>

#include "sluice/executor/stage.hpp"
#include "sluice/executor/task.hpp"
#include "sluice/sql/operators/run.hpp"
#include "sluice/sql/operators/slices.hpp"
#include "sluice/sql/operators/window_calls.hpp"
#include "sluice/sql/plan/codec.hpp"

namespace sluice::sql {
namespace {

/// What the tasks of a stage on one rank make once.
class SharedThings {
 public:
  const void* get(std::pair<std::size_t, std::size_t> name, storage::MemoryBudget& budget,
                  FunctionRef<std::shared_ptr<const void>(std::size_t&)> make) {
    std::unique_lock all(mutex_);
    Thing& thing = things_[name];
    all.unlock();
    const std::scoped_lock lock(thing.making);
    if (!thing.value) {
      std::size_t bytes = 0;
      thing.value = make(bytes);
      thing.charge = budget.store(bytes);
    }
    return thing.value.get();
  }

 private:
  struct Thing {
    std::mutex making;
    storage::Charge charge;
    std::shared_ptr<const void> value;
  };

  std::mutex mutex_;
  std::map<std::pair<std::size_t, std::size_t>, Thing> things_;
};

/// A task may run several chains, of several queries.
class MeasuredChains final : public executor::Contribution {
 public:
  [[nodiscard]] SharedBytes encoded() const override { return serial::to_bytes(all); }
  std::vector<Measurements> all;
};

void execute(const op::Read& read, const Run& run, BatchSink sink) { run.read(read.input, sink); }

void execute(const node::Window& window, const Run& run, BatchSink sink) {
  const auto source = [&run](BatchSink each) {
    run.input([&](const Batch& batch) { in_slices(batch, run.limit(), each); });
  };
  compute_window(window, run.compiler(run.input_columns()), source, sink, run.task().site().space,
                 run.task().workspace(), run.limit());
}

}  // namespace

class ChainTask {
 public:
  ChainTask(const Chain& running, SharedThings& of_rank, executor::Call& own_call)
      : chain(running), shared(of_rank), call(own_call), measured_(running.operators.size() + 1) {}

  /// Streams an operator's batches, and counts the time in between as its own.
  void stream(std::size_t index, BatchSink sink) {
    const std::size_t reader = switch_to(index);
    const auto counted = [&](const Batch& batch) {
      call.task().check_cancelled();
      if (batch.rows == 0) return;
      measured_[index].rows += batch.rows;
      switch_to(reader);
      sink(batch);
      switch_to(index);
    };
    std::visit(
        [&]<class Step>(const Step& step) {
          if constexpr (!std::is_same_v<Step, op::Exchange>) execute(step, Run(*this, index), counted);
        },
        chain.operators[index].step);
    switch_to(reader);
  }

  void compute(executor::RawSink sink) {
    executor::Task& task = call.task();
    const std::size_t last = chain.operators.size() - 1;
    const std::uint64_t rows_before = task.metrics().rows;
    if (const auto* exchange = std::get_if<op::Exchange>(&chain.operators[last].step)) {
      switch_to(last);
      execute(*exchange, Run(*this, last),
              [sink](std::span<const storage::Frame> frames) { sink(frames.data(), frames.size()); });
      switch_to(last + 1);
      measured_[last].rows = measured_[last - 1].rows;
    } else {
      stream(last, [sink](const Batch& batch) { sink(&batch, 1); });
    }
    // The executor has counted batches or frames, if it counts this step at all.
    const executor::StagePlan& plan = task.stage().plan();
    if (&call.step() == &plan.steps[plan.subject]) task.metrics().rows = rows_before + measured_[last].rows;

    measured_.pop_back();
    for (std::size_t index = 0; index <= last; ++index) measured_[index].gauge = chain.operators[index].gauge;
    auto& contribution = task.contribution(chain.accumulator);
    if (!contribution) contribution = std::make_unique<MeasuredChains>();
    static_cast<MeasuredChains&>(*contribution).all.push_back({chain.query, std::move(measured_)});
  }

  const Chain& chain;
  SharedThings& shared;
  executor::Call& call;

 private:
  std::size_t switch_to(std::size_t index) {
    const Clock::time_point now = Clock::now();
    measured_[current_].seconds += std::chrono::duration<double>(now - std::exchange(since_, now)).count();
    return std::exchange(current_, index);
  }

  std::vector<Measurement> measured_;  // the last is of the steps that follow the chain
  std::size_t current_ = measured_.size() - 1;
  Clock::time_point since_ = Clock::now();
};

namespace {

class ChainKernel final : public executor::Kernel {
 public:
  explicit ChainKernel(Chain chain) : chain_(std::move(chain)) {}

  void compute(executor::Call& call, executor::RawSink sink) const override {
    ChainTask(chain_, shared_, call).compute(sink);
  }

 private:
  Chain chain_;
  mutable SharedThings shared_;
};

std::unique_ptr<executor::Kernel> build_chain(const executor::Step& step) {
  return std::make_unique<ChainKernel>(serial::from_bytes<Chain>(step.recipe.arguments));
}

}  // namespace

executor::Recipe recipe_of(const Chain& chain) {
  return {serial::function_id<&build_chain>(), serial::to_bytes(chain)};
}

executor::Call& Run::call() const { return chain_.call; }
executor::Task& Run::task() const { return chain_.call.task(); }
const Environment& Run::environment() const { return chain_.chain.environment; }
const Attributes& Run::output() const { return chain_.chain.operators[index_].output; }
const Attributes& Run::input_columns() const { return chain_.chain.operators[index_ - 1].output; }
Compiler Run::compiler(const Attributes& columns) const { return {ids_of(columns), environment(), call().partition()}; }
std::size_t Run::limit() const { return task().site().options.table_limit; }
void Run::input(BatchSink sink) const { chain_.stream(index_ - 1, sink); }

void Run::read(const op::Input& input, BatchSink sink) const {
  if (input.kind != op::Input::Kind::batches) return stored(input).read(sink);
  for_each_source(call().step(), call().partition(), [&](std::size_t index, PartitionId partition) {
    if (index != input.index) return;
    call().read_raw(index, partition, [sink](const void* batches, std::size_t count) {
      for (const Batch& batch : std::span(static_cast<const Batch*>(batches), count))
        if (batch.rows > 0) sink(batch);
    });
  });
}

StoredRows Run::stored(const op::Input& input) const {
  if (input.kind == op::Input::Kind::batches)
    return store_rows(task(), types_of(input.columns), [&](BatchSink sink) { read(input, sink); });
  StoredRows rows(types_of(input.columns));
  const auto add = [&](std::size_t index, PartitionId partition) {
    const storage::FrameSet* const frames = task().stage().input(call().input_step(index).dataset, partition);
    if (frames == nullptr) throw executor::InputMissing();
    rows.add(*frames, partition);
  };
  const executor::Step& step = call().step();
  if (input.kind == op::Input::Kind::shared) {
    const std::size_t index = step.inputs.size() - step.shared_inputs + input.index;
    for (PartitionId partition = 0; partition < step.inputs[index].partitions; ++partition) add(index, partition);
  } else {
    for_each_source(step, call().partition(), [&](std::size_t index, PartitionId partition) {
      if (index == input.index) add(index, partition);
    });
  }
  task().metrics().shuffle_read_bytes += rows.totals().bytes;
  return rows;
}

const void* Run::shared(std::size_t name, FunctionRef<std::shared_ptr<const void>(std::size_t&)> make) const {
  return chain_.shared.get({index_, name}, task().site().space.budget, make);
}

std::vector<VectorPtr> columns_at(const Batch& batch, std::span<const std::size_t> positions) {
  std::vector<VectorPtr> columns;
  columns.reserve(positions.size());
  for (const std::size_t position : positions) columns.push_back(batch.columns[position]);
  return columns;
}

}  // namespace sluice::sql
