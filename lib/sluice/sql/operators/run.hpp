// One operator at work in one task.
#pragma once
#include "sluice/sql/functions/evaluator.hpp"
#include "sluice/sql/operators/operator.hpp"
#include "sluice/sql/operators/stored_rows.hpp"

namespace sluice::executor {
class Call;
}

namespace sluice::sql {

class ChainTask;

class Run {
 public:
  Run(ChainTask& chain, std::size_t index) : chain_(chain), index_(index) {}

  [[nodiscard]] executor::Call& call() const;
  [[nodiscard]] executor::Task& task() const;
  [[nodiscard]] const Environment& environment() const;
  [[nodiscard]] const Attributes& output() const;
  [[nodiscard]] const Attributes& input_columns() const;
  [[nodiscard]] Compiler compiler(const Attributes& columns) const;
  /// About the most bytes that one table or buffer may hold before it spills.
  [[nodiscard]] std::size_t limit() const;

  /// Streams the batches of the operator before this one. None is empty.
  void input(BatchSink sink) const;
  void read(const op::Input& input, BatchSink sink) const;
  /// So that it can be measured, and read more than once.
  [[nodiscard]] StoredRows stored(const op::Input& input) const;

  /// What the first task of the stage on this rank to ask has made. `name` tells apart the things of one operator.
  /// `make` says how many bytes of the budget the thing takes.
  template <class T, class Make>
  [[nodiscard]] const T& once_a_rank(std::size_t name, Make make) const {
    return *static_cast<const T*>(
        shared(name, [&make](std::size_t& bytes) -> std::shared_ptr<const void> { return make(bytes); }));
  }

 private:
  [[nodiscard]] const void* shared(std::size_t name, FunctionRef<std::shared_ptr<const void>(std::size_t&)> make) const;

  ChainTask& chain_;
  std::size_t index_;
};

// An operator may give its sink empty batches.
void execute(const op::Scan& scan, const Run& run, BatchSink sink);
void execute(const op::Values& values, const Run& run, BatchSink sink);
void execute(const op::PartitionedJoin& join, const Run& run, BatchSink sink);
void execute(const op::BroadcastJoin& join, const Run& run, BatchSink sink);
void execute(const op::Filter& filter, const Run& run, BatchSink sink);
void execute(const op::Project& project, const Run& run, BatchSink sink);
void execute(const op::Aggregate& aggregate, const Run& run, BatchSink sink);
void execute(const op::Sort& sort, const Run& run, BatchSink sink);
void execute(const op::Limit& limit, const Run& run, BatchSink sink);
void execute(const op::Thin& thin, const Run& run, BatchSink sink);
void execute(const node::Generate& generate, const Run& run, BatchSink sink);
void execute(const node::Sample& sample, const Run& run, BatchSink sink);
void execute(const op::Exchange& exchange, const Run& run, shuffle::FrameSink sink);

[[nodiscard]] std::vector<VectorPtr> columns_at(const Batch& batch, std::span<const std::size_t> positions);

}  // namespace sluice::sql
