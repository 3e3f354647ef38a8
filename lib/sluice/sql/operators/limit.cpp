// The operators that choose rows by their position, or by chance.
#include <algorithm>
#include <random>

#include "sluice/executor/kernel.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/xor_shift.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {
namespace {

/// Unwinds the operators before a limit. It is no std::exception, which users' code might catch.
struct Enough {
  const op::Limit* limit;
};

/// Any values will do to split a sort, so long strings are cut short to keep the sample small.
VectorPtr with_short_strings(const VectorPtr& column) {
  constexpr std::size_t kLongest = 256;
  if (column->type.physical() != Physical::text) return column;
  VectorBuilder builder(column->type, column->size);
  for (std::size_t row = 0; row < column->size; ++row) {
    if (column->is_null(row))
      builder.add_null();
    else
      builder.add_text(column->at<Text>(row).view().substr(0, kLongest));
  }
  return builder.finish();
}

}  // namespace

void execute(const op::Limit& limit, const Run& run, BatchSink sink) {
  std::uint64_t skip = limit.offset;
  std::uint64_t left = limit.count.value_or(UINT64_MAX);
  if (left == 0) return;
  try {
    run.input([&](const Batch& batch) {
      const std::size_t first = std::min<std::uint64_t>(skip, batch.rows);
      const std::size_t count = std::min<std::uint64_t>(left, batch.rows - first);
      skip -= first;
      left -= count;
      sink(slice(batch, first, count));
      if (left == 0) throw Enough{&limit};
    });
  } catch (const Enough& enough) {
    if (enough.limit != &limit) throw;
  }
}

// The gap doubles whenever too many are kept. Each row's weight, which is the last column, is the final gap.
void execute(const op::Thin& thin, const Run& run, BatchSink sink) {
  std::vector<Batch> kept;
  std::size_t kept_rows = 0;
  std::uint64_t gap = 1;
  std::uint64_t seen = 0;
  const auto every = [](const Batch& batch, std::uint64_t first, std::uint64_t step) {
    std::vector<std::uint32_t> rows;
    for (std::uint64_t row = first; row < batch.rows; row += step) rows.push_back(static_cast<std::uint32_t>(row));
    Batch taken = take(batch, rows);
    std::ranges::transform(taken.columns, taken.columns.begin(), with_short_strings);
    return compact(taken);
  };
  run.input([&](const Batch& batch) {
    const std::uint64_t first = (gap - seen % gap) % gap;
    seen += batch.rows;
    if (first >= batch.rows) return;
    kept_rows += kept.emplace_back(every(batch, first, gap)).rows;
    for (; kept_rows > thin.most; gap *= 2) {
      kept = {every(concatenate(kept), 0, 2)};
      kept_rows = kept.front().rows;
    }
  });
  if (kept.empty()) return;
  Batch all = concatenate(kept);
  all.columns.push_back(make_constant(TypeId::int64, Value::of_integer(gap), all.rows));
  sink(all);
}

void execute(const node::Sample& sample, const Run& run, BatchSink sink) {
  Random random(sample.seed, run.call().partition());
  XorShift draws(sample.seed + run.call().partition());
  if (sample.high <= sample.low) return;
  std::poisson_distribution<std::uint32_t> repeats(sample.high - sample.low);
  std::vector<std::uint32_t> rows;
  run.input([&](const Batch& batch) {
    for (std::uint32_t row = 0; row < batch.rows; ++row) {
      if (sample.with_replacement) {
        rows.insert(rows.end(), repeats(random), row);
      } else if (const double draw = draws.uniform(); draw >= sample.low && draw < sample.high) {
        rows.push_back(row);
      }
      if (rows.size() < kBatchRows && row + 1 < batch.rows) continue;
      sink(take(batch, rows));
      rows.clear();
    }
  });
}

}  // namespace sluice::sql
