// Applies a filter's terms one after another, each to the rows that the others have left.
#pragma once
#include "sluice/sql/operators/key_set.hpp"
#include "sluice/sql/operators/run.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::sql {

/// It asks for a column only when it comes to need it, and only for the rows that are left by then. Terms that cannot
/// fail move forward if they drop many rows. That goes by counts and not by time, so a task repeats itself exactly.
class Sieve {
 public:
  using Columns = FunctionRef<VectorPtr(std::size_t position, Selection rows)>;

  /// One that `may_give_up` stops testing keys if few rows fail, and so may drop only some of a key's rows.
  Sieve(const op::Conditions& conditions, const Attributes& columns, const Run& run, bool may_give_up);

  /// The operator's output, for the rows that pass.
  [[nodiscard]] Batch apply(std::size_t rows, Columns columns);
  /// As a Pruner.
  [[nodiscard]] bool may_match(std::span<const ColumnStatistics> statistics) const;

 private:
  struct Term {
    std::vector<std::size_t> positions;
    Evaluator evaluate = {};
    const KeySet* keys = nullptr;
    bool movable = true;
    double cost = 1;
    double rows_in = 0;
    double rows_out = 0;
  };

  void reorder();

  const op::Conditions& conditions_;
  const Attributes& columns_;
  bool may_give_up_;
  std::vector<const KeySet*> key_sets_;
  std::vector<Term> terms_;
  std::vector<std::size_t> output_;
  std::vector<std::size_t> last_use_;  // the last term that needs each column; past them all for the output
  std::size_t batches_ = 0;
  std::vector<std::uint32_t> left_;
  std::vector<std::uint32_t> passed_;
};

}  // namespace sluice::sql
