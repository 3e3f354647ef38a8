#include "sluice/sql/operators/sort.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "sluice/executor/task.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/slices.hpp"

namespace sluice::sql {
namespace {

/// Of the sort's own arrays.
constexpr std::size_t kSortBytesPerRow = 36;
/// About what a run that is being merged takes.
constexpr std::size_t kBytesPerRun = 512 * kKiB;

void emit_sorted(const RowOrder& order, const Batch& batch, std::uint64_t most, BatchSink sink) {
  const std::vector<std::uint32_t> rows = order.sort(batch);
  const std::size_t count = std::min<std::uint64_t>(rows.size(), most);
  for (std::size_t first = 0; first < count; first += kBatchRows)
    sink(take(batch, Selection(rows).subspan(first, std::min(kBatchRows, count - first))));
}

/// Whatever precedes the least of the runs' last loaded rows can go out, so those rows are sorted together.
void merge(const RowOrder& order, std::span<const StoredRows> runs, BatchSink sink) {
  struct Head {
    StoredRows::Cursor cursor;
    Batch rows;
  };
  std::deque<Head> heads;
  for (const StoredRows& run : runs) heads.push_back({StoredRows::Cursor(run), {}});
  for (;;) {
    Batch bound;
    for (Head& head : heads) {
      if (head.rows.rows == 0 && !head.cursor.done()) head.rows = head.cursor.next(kBatchRows, kBytesPerRun / 8);
      if (head.rows.rows > 0 &&
          (bound.rows == 0 || order.compare(head.rows, head.rows.rows - 1, bound, bound.rows - 1) < 0))
        bound = head.rows;
    }
    if (bound.rows == 0) return;
    std::vector<Batch> parts;
    for (Head& head : heads) {
      const auto rows = std::views::iota(std::size_t{0}, head.rows.rows);
      const auto within = [&](std::size_t row) { return order.compare(head.rows, row, bound, bound.rows - 1) <= 0; };
      const auto count = static_cast<std::size_t>(std::ranges::partition_point(rows, within) - rows.begin());
      if (count == 0) continue;
      parts.push_back(slice(head.rows, 0, count));
      head.rows = count == head.rows.rows ? Batch() : slice(head.rows, count, head.rows.rows - count);
    }
    emit_sorted(order, concatenate(parts), UINT64_MAX, sink);
  }
}

class SpillingSort {
 public:
  SpillingSort(const Run& run, const Attributes& columns, const op::Sort& sort)
      : run_(run),
        types_(types_of(columns)),
        order_(columns, sort.keys),
        most_(sort.limit.value_or(UINT64_MAX)),
        memory_(run.task().workspace()) {
    for (const Type& type : types_) held_.emplace_back(type);
  }

  void add(const Batch& batch) {
    hold(cutoff_.rows == 0 ? batch : before_cutoff(batch));
    if (rows_ / 2 >= std::max<std::uint64_t>(most_, kBatchRows / 2)) keep_first_rows();
    std::size_t bytes = rows_ * kSortBytesPerRow;
    for (const VectorBuilder& column : held_) bytes += column.bytes();
    memory_.cover(bytes);
    if (bytes > run_.limit() || rows_ > kNoRow / 2) write_run();
  }

  void finish(BatchSink sink) {
    if (runs_.empty()) return emit_sorted(order_, release(), most_, sink);
    write_run();
    const std::size_t fan_in = std::clamp<std::size_t>(run_.limit() / kBytesPerRun, 4, 64);
    memory_.cover(std::min(fan_in, runs_.size()) * kBytesPerRun);
    while (runs_.size() > fan_in) {
      runs_.push_back(
          store_rows(run_.task(), types_, [&](BatchSink out) { merge(order_, std::span(runs_).first(fan_in), out); }));
      runs_.erase(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(fan_in));
    }
    merge(order_, runs_, [&, left = most_](const Batch& batch) mutable {
      const std::size_t rows = std::min<std::uint64_t>(left, batch.rows);
      left -= rows;
      sink(slice(batch, 0, rows));
    });
  }

 private:
  void hold(const Batch& batch) {
    for (std::size_t column = 0; column < held_.size(); ++column) held_[column].add_all(*batch.columns[column]);
    rows_ += batch.rows;
  }

  Batch release() {
    Batch batch{{}, std::exchange(rows_, 0)};
    for (VectorBuilder& column : held_) batch.columns.push_back(column.finish());
    return batch;
  }

  void write_run() {
    runs_.push_back(
        store_rows(run_.task(), types_, [this](BatchSink out) { emit_sorted(order_, release(), most_, out); }));
  }

  void keep_first_rows() {
    emit_sorted(order_, release(), most_, [this](const Batch& batch) {
      hold(batch);
      cutoff_ = compact(slice(Batch{columns_at(batch, order_.positions()), batch.rows}, batch.rows - 1, 1));
    });
  }

  [[nodiscard]] Batch before_cutoff(const Batch& batch) const {
    std::vector<std::uint32_t> rows(batch.rows);
    order_.count_less(cutoff_, batch, rows.data());
    std::size_t kept = 0;
    for (std::uint32_t row = 0; row < batch.rows; ++row)
      if (rows[row] == 0) rows[kept++] = row;
    return take(batch, Selection(rows).first(kept));
  }

  const Run& run_;
  std::vector<Type> types_;
  RowOrder order_;
  std::uint64_t most_;
  std::vector<VectorBuilder> held_;
  std::size_t rows_ = 0;
  Batch cutoff_;  // the keys past which no row is among the first `most_`
  std::vector<StoredRows> runs_;
  storage::Reservation memory_;
};

}  // namespace

void sort_rows(const Run& run, const Attributes& columns, const op::Sort& sort, BatchSource source, BatchSink sink) {
  SpillingSort sorter(run, columns, sort);
  source(
      [&](const Batch& batch) { in_slices(batch, run.limit(), [&sorter](const Batch& rows) { sorter.add(rows); }); });
  sorter.finish(sink);
}

void execute(const op::Sort& sort, const Run& run, BatchSink sink) {
  sort_rows(run, run.input_columns(), sort, [&run](BatchSink each) { run.input(each); }, sink);
}

}  // namespace sluice::sql
