// From an operation's code and arguments to a dataset in the lineage.
//
// An operation is a struct with a `Row` type and `void operator()(Call&, Sink<Row>) const`. Each rank builds it once a
// stage, as Op{arguments...}. If it has a `Finding` type, what its dataset's survey found is one more argument.
#pragma once
#include <memory>
#include <vector>

#include "sluice/rdd/flow.hpp"
#include "sluice/scheduler/lineage.hpp"
#include "sluice/serial/closure.hpp"

namespace sluice::rdd {

using executor::Recipe;
using scheduler::DatasetPtr;
using scheduler::DatasetSpec;

template <class Op>
class OpKernel final : public executor::Kernel {
 public:
  explicit OpKernel(Op op) : op_(std::move(op)) {}
  void compute(Call& call, executor::RawSink sink) const override { op_(call, Sink<typename Op::Row>(sink)); }

 private:
  Op op_;
};

template <class Op, class... Args>
std::unique_ptr<executor::Kernel> build_kernel(const executor::Step& step) {
  [[maybe_unused]] serial::Reader reader(step.recipe.arguments);
  if constexpr (requires { typename Op::Finding; }) {
    return std::unique_ptr<executor::Kernel>(
        new OpKernel<Op>(Op{serial::decode<Args>(reader)..., serial::from_bytes<typename Op::Finding>(step.survey)}));
  } else {
    return std::unique_ptr<executor::Kernel>(new OpKernel<Op>(Op{serial::decode<Args>(reader)...}));
  }
}

template <class Op, class... Args>
[[nodiscard]] Recipe recipe(const Args&... args) {
  return {serial::function_id<&build_kernel<Op, Args...>>(), serial::to_bytes(args...)};
}

/// What a step of one input leaves as it was, and what kind of step it is.
struct StepKind {
  bool keeps_rows = false;   ///< each row is one of the input's
  bool keeps_keys = false;   ///< each row is a pair with the key of the row that it came from
  bool keeps_count = false;  ///< it makes one row of each
  bool pulls = false;
  bool internal = false;
  bool rehearsal = false;
};

using Conclude = std::function<SharedBytes(const std::vector<SharedBytes>&)>;

/// The same partitions as `parent`. Fill in anything else, and pass it to add().
[[nodiscard]] DatasetSpec step_after(const DatasetPtr& parent, std::string_view name, Recipe recipe,
                                     StepKind kind = {});
/// Adds a dataset to the lineage of its parents.
[[nodiscard]] DatasetPtr add(DatasetSpec spec);
[[nodiscard]] DatasetPtr derive(const DatasetPtr& parent, std::string_view name, Recipe recipe, StepKind kind = {});
/// Has `action` run before `spec`'s dataset is first computed.
[[nodiscard]] DatasetSpec with_survey(DatasetSpec spec, DatasetPtr action, Conclude conclude);

[[nodiscard]] std::string describe(const DatasetPtr& dataset);

/// Runs a job, and returns what the action's tasks gave as their one row.
[[nodiscard]] std::vector<SharedBytes> run_action(const DatasetPtr& action);
[[nodiscard]] std::vector<SharedBytes> run_action(const DatasetPtr& action, PartitionId first, PartitionId count);

}  // namespace sluice::rdd
