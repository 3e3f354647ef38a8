// Runs a streaming query a batch at a time, and commits each.
#pragma once
#include "sluice/streaming/checkpoint/checkpointed_state.hpp"
#include "sluice/streaming/input/source.hpp"
#include "sluice/streaming/output/sink.hpp"
#include "sluice/streaming/query/progress.hpp"

namespace sluice::streaming {

/// A batch writes its state and its files where nothing reads them, stores one record that names them and the sources'
/// positions, and only then moves the files into place. So it happens wholly or not at all, wherever the run ends.
/// After an exception it is of no more use.
class MicroBatches {
 public:
  /// Takes up where the checkpoint left off. Throws SqlError if that is another query's, or in use.
  MicroBatches(Context& context, std::unique_ptr<IncrementalPlan> plan, std::unique_ptr<Sink> sink,
               sql::QueryOptions options, const std::optional<std::string>& location);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const std::string& query_id() const { return commit_.query_id; }
  [[nodiscard]] std::span<const std::unique_ptr<Source>> sources() const { return sources_; }

  /// Nothing if there are neither new rows nor windows to close.
  [[nodiscard]] std::optional<Intent> next(Demand demand);
  /// It leaves the query's identity and the trigger's times to the caller.
  [[nodiscard]] Progress run(const Intent& intent, const std::stop_token& stop);

 private:
  [[nodiscard]] Commit recover();
  void store_commit();

  Context& context_;
  const std::unique_ptr<IncrementalPlan> plan_;
  sql::QueryOptions options_;
  CheckpointFolder folder_;
  const std::unique_ptr<Sink> sink_;
  Commit commit_;
  CheckpointedState state_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::optional<Intent> interrupted_;
};

[[nodiscard]] std::string random_uuid();

}  // namespace sluice::streaming
