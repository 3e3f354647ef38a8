// Scans and filters, which differ only in where their columns come from.
#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/sieve.hpp"

namespace sluice::sql {

void execute(const op::Scan& scan, const Run& run, BatchSink sink) {
  Sieve sieve(scan.conditions, scan.fields, run, true);
  const Pruner may_match = [&sieve](std::span<const ColumnStatistics> statistics) {
    return sieve.may_match(statistics);
  };
  const SharedBytes& split = run.task().slice(run.call().step().dataset, run.call().partition());
  const ReaderContext context{scan.arguments, split, run.environment(), may_match, run.task()};
  const std::unique_ptr<Reader> reader = serial::function_with_id<OpenReader>(scan.open)(context);
  while (const std::size_t rows = reader->next())
    sink(sieve.apply(rows,
                     [&reader](std::size_t position, Selection wanted) { return reader->column(position, wanted); }));
}

void execute(const op::Filter& filter, const Run& run, BatchSink sink) {
  Sieve sieve(filter.conditions, run.input_columns(), run, false);
  run.input([&](const Batch& batch) {
    sink(sieve.apply(batch.rows, [&batch](std::size_t position, Selection wanted) {
      return wanted.size() == batch.rows ? batch.columns[position] : take(batch.columns[position], wanted);
    }));
  });
}

}  // namespace sluice::sql
