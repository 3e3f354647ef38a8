#include "sluice/sql/foreign/foreign_step.hpp"

#include <deque>

#include "sluice/rdd/recipe.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

/// The kept columns of the rows whose results have yet to come.
class WaitingRows {
 public:
  explicit WaitingRows(storage::Workspace& workspace) : memory_(workspace) {}

  void add(Batch rows) {
    const std::size_t bytes = bytes_of(rows);
    memory_.cover(bytes_ += bytes);
    batches_.push_back({std::move(rows), bytes});
  }

  /// Passes on the oldest rows, with these as further columns.
  void complete(const Batch& results, rdd::Sink<Batch> sink) {
    for (std::size_t done = 0; done < results.rows;) {
      if (batches_.empty()) throw InternalError("a foreign function has more results than arguments");
      const Held& oldest = batches_.front();
      const std::size_t count = std::min(results.rows - done, oldest.rows.rows - passed_);
      Batch whole = slice(oldest.rows, passed_, count);
      whole.columns.append_range(slice(results, done, count).columns);
      done += count;
      passed_ += count;
      if (passed_ == oldest.rows.rows) {
        bytes_ -= oldest.bytes;
        batches_.pop_front();
        passed_ = 0;
      }
      sink.one(whole);
    }
  }

  [[nodiscard]] bool empty() const { return batches_.empty(); }

 private:
  struct Held {
    Batch rows;
    std::size_t bytes;
  };

  std::deque<Held> batches_;
  std::size_t passed_ = 0;  // of the oldest
  std::size_t bytes_ = 0;
  storage::Reservation memory_;
};

struct RunForeignWork {
  using Row = Batch;
  ForeignWork work;
  Environment environment;

  void operator()(rdd::Call& call, rdd::Sink<Batch> sink) const {
    WaitingRows waiting(call.task().workspace());
    const auto arguments = [&](BatchSink each) {
      rdd::read<Batch>(call, [&](std::span<const Batch> batches) {
        for (const Batch& batch : batches) {
          if (batch.rows == 0) continue;
          const auto cut = batch.columns.begin() + static_cast<std::ptrdiff_t>(work.kept);
          waiting.add({{batch.columns.begin(), cut}, batch.rows});
          each({{cut, batch.columns.end()}, batch.rows});
        }
      });
    };
    serial::function_with_id<RunForeign>(work.run)(work.calls, work.argument_types, environment, arguments,
                                                   [&](const Batch& results) { waiting.complete(results, sink); });
    if (!waiting.empty()) throw InternalError("a foreign function has fewer results than arguments");
  }
};

class ForeignStep final : public Transform {
 public:
  ForeignStep(std::string name, ForeignWork work) : name_(std::move(name)), work_(std::move(work)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] Rows apply(std::vector<Rows> inputs, const Environment& environment) const override {
    return rdd::derive(inputs.front(), name_, rdd::recipe<RunForeignWork>(work_, environment));
  }

 private:
  std::string name_;
  ForeignWork work_;
};

}  // namespace

std::shared_ptr<const Transform> foreign_step(std::string name, ForeignWork work) {
  return std::make_shared<const ForeignStep>(std::move(name), std::move(work));
}

}  // namespace sluice::sql
