// The ways of bringing a join's two sides to a Prober within the budget.
#include <algorithm>
#include <array>
#include <ranges>

#include "sluice/executor/task.hpp"
#include "sluice/sql/operators/prober.hpp"
#include "sluice/sql/operators/sort.hpp"

namespace sluice::sql {
namespace {

/// Of a table's index and flags.
constexpr std::size_t kBytesPerRow = 48;

std::size_t weight_of(const StoredRows& rows) { return rows.totals().bytes + rows.totals().rows * kBytesPerRow; }

/// Sides are indexed 0 for the left and 1 for the right.
class StoredJoin {
 public:
  using Both = std::array<StoredRows, 2>;

  StoredJoin(const op::JoinRule& rule, const Attributes& left, const Attributes& right, const Run& run, BatchSink sink)
      : run_(run),
        keys_{positions_in(left, rule.left_keys), positions_in(right, rule.right_keys)},
        holding_{Prober(rule, {right, left, true}, run, sink), Prober(rule, {left, right, false}, run, sink)},
        memory_(run.task().workspace()) {}

  /// Holds the lighter side. If that is too large, both are cut by hash, for as long as that helps.
  void by_hashing(const Both& sides, unsigned depth = 0, std::size_t whole_weight = SIZE_MAX) {
    const std::size_t held = weight_of(sides[0]) < weight_of(sides[1]) ? 0 : 1;
    const std::size_t weight = weight_of(sides[held]);
    if (weight <= run_.limit() || keys_[0].empty() || weight > whole_weight / 4 * 3)
      return in_pieces(sides, held, false);
    std::array<std::vector<StoredRows>, 2> pieces;
    for (const std::size_t side : {0U, 1U}) {
      Spill spill(run_.task(), sides[side].types(), keys_[side], depth + 1);
      sides[side].read([&spill](const Batch& batch) { spill.add(batch); });
      pieces[side] = spill.finish();
    }
    for (std::size_t piece = 0; piece < pieces[0].size(); ++piece)
      by_hashing({pieces[0][piece], pieces[1][piece]}, depth + 1, weight);
  }

  /// Both sides are sorted. Each stretch of the right side ends where a key does, and meets the left rows up to there.
  void by_merging(const Both& sides, const RowOrder& order_of_keys) {
    std::array cursors{StoredRows::Cursor(sides[0]), StoredRows::Cursor(sides[1])};
    std::array<Batch, 2> loaded;
    const auto load = [&](std::size_t side) {
      if (loaded[side].rows == 0 && !cursors[side].done()) loaded[side] = cursors[side].next();
      return loaded[side].rows > 0;
    };
    const auto keys_of = [&](std::size_t side) {
      return Batch{columns_at(loaded[side], keys_[side]), loaded[side].rows};
    };
    // With no bound, all that is left.
    const auto up_to = [&](std::size_t side, const Batch& bound) {
      return store_rows(run_.task(), sides[side].types(), [&](BatchSink sink) {
        while (load(side)) {
          const Batch keys = keys_of(side);
          const auto rows = std::views::iota(std::size_t{0}, keys.rows);
          const auto within = [&](std::size_t row) {
            return bound.rows == 0 || order_of_keys.compare(keys, row, bound, bound.rows - 1) <= 0;
          };
          const auto count = static_cast<std::size_t>(std::ranges::partition_point(rows, within) - rows.begin());
          sink(slice(loaded[side], 0, count));
          loaded[side] = slice(loaded[side], count, keys.rows - count);
          if (count < keys.rows) return;
        }
      });
    };
    while (load(1) || load(0)) {
      const Batch bound = loaded[1].rows > 0 ? keys_of(1) : Batch();
      in_pieces({up_to(0, bound), up_to(1, bound)}, 1, true);
    }
  }

 private:
  /// Streams the other side past each piece of the held one, which is nearly always whole.
  void in_pieces(const Both& sides, std::size_t held, bool sorted) {
    Prober& prober = holding_[held];
    const StoredRows& streamed = sides[1 - held];
    const std::size_t weight = weight_of(sides[held]);
    const bool is_whole = weight <= run_.limit();
    const std::size_t rows = sides[held].totals().rows;
    memory_.cover(is_whole ? weight : run_.limit() + streamed.totals().rows);
    std::vector<std::uint8_t> matched(is_whole ? 0 : streamed.totals().rows);
    StoredRows::Cursor cursor(sides[held]);
    do {
      const JoinTable table =
          prober.make_table(cursor.next(is_whole ? rows : rows / ceil_div(weight, run_.limit()) + 1, SIZE_MAX), sorted);
      prober.start(table);
      std::size_t done = 0;
      streamed.read([&](const Batch& batch) {
        run_.task().check_cancelled();
        if (is_whole) return prober.probe(batch);
        prober.probe_piece(batch, matched.data() + std::exchange(done, done + batch.rows), cursor.done());
      });
      prober.finish();
    } while (!cursor.done());
  }

  const Run& run_;
  std::array<std::vector<std::size_t>, 2> keys_;
  std::array<Prober, 2> holding_;
  storage::Reservation memory_;
};

StoredRows sorted_by(const ColumnIds& keys, const op::Input& input, const Run& run) {
  return store_rows(run.task(), types_of(input.columns), [&](BatchSink sorted) {
    sort_rows(run, input.columns, {ascending(keys)}, [&](BatchSink each) { run.read(input, each); }, sorted);
  });
}

}  // namespace

void execute(const op::PartitionedJoin& join, const Run& run, BatchSink sink) {
  const op::JoinRule& rule = join.rule;
  StoredJoin stored(rule, join.left.columns, join.right.columns, run, sink);
  if (!join.by_merging) return stored.by_hashing({run.stored(join.left), run.stored(join.right)});
  stored.by_merging({sorted_by(rule.left_keys, join.left, run), sorted_by(rule.right_keys, join.right, run)},
                    RowOrder(join.left.columns, ascending(rule.left_keys)).of_keys());
}

void execute(const op::BroadcastJoin& join, const Run& run, BatchSink sink) {
  const Attributes& own = run.input_columns();
  Prober prober(join.rule, {own, join.shared.columns, join.shared_is_left}, run, sink);
  bool started = false;
  run.input([&](const Batch& batch) {
    // Not before: one task can then build this table while another builds that of an earlier join.
    if (!std::exchange(started, true)) {
      prober.start(run.once_a_rank<JoinTable>(0, [&](std::size_t& bytes) {
        const StoredRows rows = run.stored(join.shared);
        auto table = std::make_shared<const JoinTable>(prober.make_table(rows.read_all()));
        bytes = rows.totals().bytes + table->bytes();
        return table;
      }));
    }
    prober.probe(batch);
  });
}

}  // namespace sluice::sql
