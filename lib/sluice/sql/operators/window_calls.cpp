// Rows are held until their partitions are complete, and then go out a batch at a time. Each row of a batch gets the
// numbers of the rows around it, so a batch costs the same whether it has a thousand partitions or is part of one.
#include "sluice/sql/operators/window_calls.hpp"

#include <algorithm>
#include <numeric>

#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/operators/frame_aggregate.hpp"

namespace sluice::sql {
namespace {

using Bound = WindowFrame::Bound;

/// Finds the runs of rows with equal keys.
class Runs {
 public:
  /// Marks in `starts` the rows of the next batch at which one of `keys` changes.
  void mark(Arguments keys, std::span<std::uint8_t> starts, std::int64_t first_row) {
    last_keys_.resize(keys.size());
    if (first_row == 0) starts[0] = 1;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (first_row > 0 && compare_rows(*last_keys_[i], last_keys_[i]->size - 1, *keys[i], 0) != 0) starts[0] = 1;
      last_keys_[i] = without_dictionary(keys[i]);
      if (last_keys_[i]->is_flat()) mark_changes(*last_keys_[i], starts.data());
    }
    const auto found = std::ranges::find(starts, 1);
    if (found != starts.end()) first_starts_.push_back(first_row + (found - starts.begin()));
  }
  void finish(std::int64_t rows) { first_starts_.push_back(rows); }

  /// Whether the run of the row before `row`, which starts a batch, is known to have ended.
  [[nodiscard]] bool ended_by(std::int64_t row) const { return !first_starts_.empty() && first_starts_.back() >= row; }

  /// Replaces those of the batch before.
  void find_spans(const Vector& marks, std::int64_t first_row, RowSpans& spans) {
    const auto* const starts = marks.values<std::uint8_t>();
    const auto rows = static_cast<std::int64_t>(marks.size);
    while (first_starts_.front() < first_row + rows) first_starts_.pop_front();
    std::int64_t begin = spans.begin.empty() ? 0 : spans.begin.back();
    std::int64_t end = first_starts_.front();
    spans.begin.resize(marks.size);
    spans.end.resize(marks.size);
    // With masks, because whether a row starts a run cannot be predicted.
    for (std::int64_t i = 0; i < rows; ++i) {
      begin = std::max(begin, (first_row + i) & -std::int64_t{starts[i]});
      spans.begin[i] = begin;
    }
    for (std::int64_t i = rows - 1; i >= 0; --i) {
      spans.end[i] = end;
      end ^= (end ^ (first_row + i)) & -std::int64_t{starts[i]};
    }
  }

 private:
  static void mark_changes(const Vector& key, std::uint8_t* starts) {
    const std::size_t rows = key.size;
    const std::uint8_t* const nulls = key.nulls;
    with_physical(key.type.physical(), [&]<class T>(T) {
      const T* const values = key.values<T>();
      for (std::size_t row = 1; row < rows; ++row) {
        if constexpr (std::is_same_v<T, ListEntry>)
          starts[row] |= compare_rows(key, row - 1, key, row) != 0;
        else if (nulls != nullptr && (nulls[row - 1] | nulls[row]) != 0)
          starts[row] |= nulls[row - 1] ^ nulls[row];
        else
          starts[row] |= !sql_equal(values[row - 1], values[row]);
      }
    });
  }

  std::vector<VectorPtr> last_keys_;
  std::deque<std::int64_t> first_starts_;  // of the batches that have one
};

/// One end of a call's frames.
class FrameEdge {
 public:
  FrameEdge(const node::Window& window, const WindowFrame& frame, bool is_end, std::size_t key_column,
            const Compiler& compiler)
      : bound_(is_end ? frame.end : frame.start), by_range_(frame.by_range), is_end_(is_end), key_column_(key_column) {
    if (bound_ != Bound::offset) return;
    const ExprPtr& offset = is_end ? frame.end_offset : frame.start_offset;
    if (by_range_) {
      key_ = window.order.front();
      limits_ = compiler.compile(offset);
    } else {
      rows_ = evaluate_constant(offset, compiler.environment()).integer();
    }
  }

  void find(const WindowRows& rows, const Batch& batch, HeldRows& held, RowNumbers& edges) {
    if (bound_ == Bound::unbounded || (by_range_ && bound_ == Bound::current_row)) {
      const RowSpans& spans = bound_ == Bound::unbounded ? rows.partition : rows.peers;
      edges = is_end_ ? spans.end : spans.begin;
      return;
    }
    edges.resize(rows.count);
    if (by_range_) {
      const VectorPtr limits = flatten(limits_(batch));
      return with_physical(limits->type.physical(), [&]<class T>(T) {
        if constexpr (std::is_convertible_v<T, double>) seek<T>(rows.partition, *limits, held, edges);
      });
    }
    std::int64_t edge = rows.first + rows_ + (is_end_ ? 1 : 0);
    for (std::size_t i = 0; i < rows.count; ++i, ++edge)
      edges[i] = std::min(std::max(edge, rows.partition.begin[i]), rows.partition.end[i]);
  }

 private:
  template <class T>
  void seek(const RowSpans& partitions, const Vector& limits, HeldRows& held, RowNumbers& edges) {
    const auto precedes = [this](const Vector& a, std::size_t i, const Vector& b, std::size_t j) {
      const bool a_is_null = a.nulls != nullptr && a.nulls[i] != 0;
      const bool b_is_null = b.nulls != nullptr && b.nulls[j] != 0;
      if (a_is_null || b_is_null) return a_is_null != b_is_null && a_is_null == key_.nulls_first;
      return key_.descending ? sql_less(b.values<T>()[j], a.values<T>()[i])
                             : sql_less(a.values<T>()[i], b.values<T>()[j]);
    };
    VectorPtr keys;
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::int64_t cursor = cursor_;
    for (std::size_t i = 0; i < edges.size(); ++i) {
      for (cursor = std::max(cursor, partitions.begin[i]); cursor < partitions.end[i]; ++cursor) {
        if (cursor >= end) {
          const std::size_t block = held.block_of(cursor);
          keys = flatten(held.load(block)->columns[key_column_]);
          first = held.first_row(block);
          end = held.first_row(block + 1);
        }
        if (is_end_ ? precedes(limits, i, *keys, cursor - first) : !precedes(*keys, cursor - first, limits, i)) break;
      }
      edges[i] = cursor;
    }
    cursor_ = cursor;
  }

  Bound bound_;
  bool by_range_;
  bool is_end_;
  std::size_t key_column_;
  std::int64_t rows_ = 0;
  SortKey key_;
  Evaluator limits_;
  std::int64_t cursor_ = 0;
};

class AllValues final : public WindowValues {
 public:
  AllValues(HeldRows& held, std::size_t column) : held_(held), column_(column) {}

  [[nodiscard]] RowNumbers count_before(RowNumbers rows) override { return rows; }
  [[nodiscard]] VectorPtr at(RowNumbers counts) override { return held_.gather(column_, counts); }

 private:
  HeldRows& held_;
  std::size_t column_;
};

/// Those that are not null.
class PresentValues final : public WindowValues {
 public:
  PresentValues(HeldRows& held, std::size_t column) : held_(held), column_(column) {}

  [[nodiscard]] RowNumbers count_before(RowNumbers rows) override {
    count_blocks();
    for (std::size_t i = 0; i < rows.size();) {
      const std::size_t block = held_.block_of(rows[i]);
      const std::int64_t first = held_.first_row(block);
      const VectorPtr values = held_.load(block)->columns[column_];
      std::int64_t count = before_[block - first_block_];
      for (std::int64_t row = first; i < rows.size() && rows[i] <= held_.first_row(block + 1); ++i) {
        for (; row < rows[i]; ++row) count += values->is_null(row - first) ? 0 : 1;
        rows[i] = count;
      }
    }
    return rows;
  }

  [[nodiscard]] VectorPtr at(RowNumbers counts) override {
    std::size_t index = 0;
    RowNumbers present;
    for (std::int64_t& count : counts) {
      if (count == kNoRowNumber) continue;
      if (present.empty() || count >= before_[index + 1]) {
        index = std::ranges::upper_bound(before_, count) - before_.begin() - 1;
        present = present_in(first_block_ + index);
      }
      count = present[count - before_[index]];
    }
    return held_.gather(column_, counts);
  }

 private:
  RowNumbers present_in(std::size_t block) {
    const VectorPtr values = held_.load(block)->columns[column_];
    RowNumbers rows;
    for (std::size_t row = 0; row < values->size; ++row)
      if (!values->is_null(row)) rows.push_back(held_.first_row(block) + static_cast<std::int64_t>(row));
    return rows;
  }

  void count_blocks() {
    for (std::size_t block = first_block_ + before_.size() - 1; block < held_.end_block(); ++block)
      before_.push_back(before_.back() + std::ssize(present_in(block)));
    for (; first_block_ < held_.first_block(); ++first_block_) before_.pop_front();
  }

  HeldRows& held_;
  std::size_t column_;
  std::size_t first_block_ = 0;
  std::deque<std::int64_t> before_{0};  // the values before each block from that one on
};

class Call {
 public:
  /// `hold` gives the place among the held columns of an expression of the input.
  Call(const node::Window& window, const WindowCall& call, const Compiler& compiler, HeldRows& held,
       storage::Workspace& workspace, FunctionRef<std::size_t(const ExprPtr&)> hold)
      : held_(held), argument_count_(call.call->args.size()) {
    for (std::size_t i = 0; i < argument_count_; ++i) first_argument_ = hold(call.call->args[i]) - i;
    if (const auto& make = function_of(*call.call).window) {
      function_ = make(*call.call);
      if (function_->ignores_nulls())
        values_ = std::make_unique<PresentValues>(held, first_argument_);
      else
        values_ = std::make_unique<AllValues>(held, first_argument_);
      if (!function_->reads_frames()) return;
    } else {
      const FrameAggregate::Columns columns{first_argument_,
                                            call.filter ? std::optional(hold(call.filter)) : std::nullopt};
      aggregate_ = std::make_unique<FrameAggregate>(call, columns, compiler.environment(), held, workspace);
    }
    const WindowFrame& frame = call.frame;
    const bool seeks = frame.by_range && (frame.start == Bound::offset || frame.end == Bound::offset);
    const std::size_t key_column = seeks ? hold(window.order.front().expr) : 0;
    for (const bool is_end : {false, true}) edges_.emplace_back(window, frame, is_end, key_column, compiler);
  }

  [[nodiscard]] VectorPtr compute(const WindowRows& rows, const Batch& batch) {
    if (!edges_.empty()) {
      edges_[0].find(rows, batch, held_, frames_.begin);
      edges_[1].find(rows, batch, held_, frames_.end);
      for (std::size_t i = 0; i < frames_.end.size(); ++i) frames_.end[i] = std::max(frames_.begin[i], frames_.end[i]);
    }
    if (aggregate_) return aggregate_->compute(frames_);
    return function_->compute(
        {rows, frames_, std::span(batch.columns).subspan(first_argument_, argument_count_), *values_});
  }

 private:
  HeldRows& held_;
  std::size_t first_argument_ = 0;
  std::size_t argument_count_;
  std::vector<FrameEdge> edges_;
  RowSpans frames_;
  std::unique_ptr<WindowFunction> function_;
  std::unique_ptr<WindowValues> values_;
  std::unique_ptr<FrameAggregate> aggregate_;
};

/// The held columns are the input's, then what the calls need, then the marks of where partitions and peers start.
class Window {
 public:
  Window(const node::Window& window, const Compiler& compiler, HeldRows& held, storage::Workspace& workspace)
      : held_(held), width_(compiler.layout().size()), partition_keys_(window.partition.size()) {
    for (const ExprPtr& key : window.partition) keys_.push_back(compiler.compile(key));
    for (const SortKey& key : window.order) keys_.push_back(compiler.compile(key.expr));
    for (const WindowCall& call : window.calls)
      calls_.emplace_back(window, call, compiler, held, workspace, [&](const ExprPtr& expr) {
        needed_.push_back(compiler.compile(expr));
        return width_ + needed_.size() - 1;
      });
  }

  void add(const Batch& batch, BatchSink sink) {
    Batch block = batch;
    block.columns.resize(width_);
    for (const Evaluator& needed : needed_) block.columns.push_back(without_dictionary(needed(batch)));
    std::vector<VectorPtr> keys;
    keys.reserve(keys_.size());
    for (const Evaluator& key : keys_) keys.push_back(key(batch));

    std::vector<std::uint8_t> starts(batch.rows);
    const std::int64_t first_row = held_.first_row(held_.end_block());
    partitions_.mark(std::span(keys).first(partition_keys_), starts, first_row);
    block.columns.push_back(vector_from(TypeId::boolean, starts, 0, batch.rows));
    peers_.mark(std::span(keys).subspan(partition_keys_), starts, first_row);
    block.columns.push_back(vector_from(TypeId::boolean, starts, 0, batch.rows));
    held_.add(std::move(block));
    emit_complete(sink);
  }

  void finish(BatchSink sink) {
    partitions_.finish(held_.first_row(held_.end_block()));
    peers_.finish(held_.first_row(held_.end_block()));
    emit_complete(sink);
  }

 private:
  void emit_complete(BatchSink sink) {
    for (; next_ < held_.end_block() && partitions_.ended_by(held_.first_row(next_ + 1)); ++next_) {
      const std::shared_ptr<const Batch> block = held_.load(next_);
      rows_.first = held_.first_row(next_);
      rows_.count = block->rows;
      partitions_.find_spans(*block->columns[width_ + needed_.size()], rows_.first, rows_.partition);
      peers_.find_spans(*block->columns.back(), rows_.first, rows_.peers);
      Batch out = *block;
      out.columns.resize(width_);
      for (Call& call : calls_) out.columns.push_back(call.compute(rows_, *block));
      sink(out);
      held_.drop_before(rows_.partition.begin.back());
    }
  }

  HeldRows& held_;
  std::size_t width_;
  std::size_t partition_keys_;
  std::vector<Evaluator> keys_;
  std::vector<Evaluator> needed_;
  std::deque<Call> calls_;
  Runs partitions_;
  Runs peers_;
  WindowRows rows_;
  std::size_t next_ = 0;  // the block to go out
};

}  // namespace

void compute_window(const node::Window& window, const Compiler& compiler, FunctionRef<void(BatchSink)> input,
                    BatchSink sink, storage::Space& space, storage::Workspace& workspace, std::size_t limit) {
  HeldRows held(space, workspace, limit);
  Window calls(window, compiler, held, workspace);
  input([&](const Batch& batch) {
    for (std::size_t first = 0; first < batch.rows; first += kBatchRows)
      calls.add(slice(batch, first, std::min(kBatchRows, batch.rows - first)), sink);
  });
  calls.finish(sink);
}

}  // namespace sluice::sql
