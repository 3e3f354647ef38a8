// Functions of where a row stands in its window.
#pragma once
#include "sluice/sql/functions/evaluator.hpp"

namespace sluice::sql {

/// Rows are numbered from 0 through all that a task reads, across partitions.
using RowNumbers = std::vector<std::int64_t>;
inline constexpr std::int64_t kNoRowNumber = -1;

/// Some rows around each row of a batch. Neither end ever decreases.
struct RowSpans {
  RowNumbers begin;
  RowNumbers end;
};

/// A batch whose partitions are complete.
struct WindowRows {
  std::int64_t first = 0;
  std::size_t count = 0;
  RowSpans partition;
  RowSpans peers;
};

/// A call's first argument, in all the rows of a batch's partitions. If the call ignores nulls, they are not counted.
class WindowValues {
 public:
  virtual ~WindowValues() = default;

  /// How many values come before each row. The rows ascend.
  [[nodiscard]] virtual RowNumbers count_before(RowNumbers rows) = 0;
  /// The values that so many come before, which ascend; null for kNoRowNumber.
  [[nodiscard]] virtual VectorPtr at(RowNumbers counts) = 0;
};

struct WindowInput {
  const WindowRows& rows;
  const RowSpans& frames;
  Arguments args;
  WindowValues& values;
};

/// It gets each batch of a task in turn.
class WindowFunction {
 public:
  virtual ~WindowFunction() = default;

  [[nodiscard]] virtual bool ignores_nulls() const { return false; }
  [[nodiscard]] virtual bool reads_frames() const { return false; }
  [[nodiscard]] virtual VectorPtr compute(const WindowInput& input) = 0;
};

}  // namespace sluice::sql
