// Joins batches of one side with a table of the other. Every kind of join is done here, with either side as the table.
#pragma once
#include "sluice/sql/operators/join_table.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {

class Prober {
 public:
  struct Sides {
    const Attributes& streamed;
    const Attributes& held;
    bool held_is_left;
  };

  Prober(const op::JoinRule& rule, Sides sides, const Run& run, BatchSink sink);

  /// Of rows of the held side.
  [[nodiscard]] JoinTable make_table(Batch rows, bool sorted = false) const;

  /// `table` must live until finish().
  void start(const JoinTable& table);
  /// The table is all of the held side that may match.
  void probe(const Batch& batch);
  /// The table is one of several pieces. `matched` has a flag for each row, which carries over to the next piece.
  void probe_piece(const Batch& batch, std::uint8_t* matched, bool is_last);
  /// Gives the held rows that count for whether they were matched.
  void finish();

 private:
  /// What a side's rows add to the output by themselves.
  enum class Alone : std::uint8_t { nothing, if_unmatched, if_matched, always };

  struct Source {
    enum class From : std::uint8_t { streamed, held, flag } from;
    std::size_t position;
  };

  [[nodiscard]] std::vector<Source> sources_of(const ColumnIds& ids) const;
  [[nodiscard]] Batch pair_up(const std::vector<Source>& sources, const Batch& batch, Selection streamed,
                              Selection held) const;
  void match_pairs(const Batch& batch, std::span<std::uint32_t> streamed, std::span<std::uint32_t> held,
                   std::uint8_t* matched);
  void emit_alone(const Batch& batch, const std::uint8_t* matched, Source::From side);

  const op::JoinRule& rule_;
  Sides sides_;
  const Attributes& output_;
  BatchSink sink_;
  bool gives_pairs_;
  Alone streamed_alone_ = Alone::nothing;
  Alone held_alone_ = Alone::nothing;
  std::vector<std::size_t> streamed_keys_;
  std::vector<Source> output_sources_;
  std::vector<Source> residual_sources_;
  Evaluator residual_;

  const JoinTable* table_ = nullptr;
  std::vector<std::uint8_t> held_matched_;
  std::vector<std::uint8_t> streamed_matched_;
  std::vector<std::uint32_t> hits_, groups_, streamed_rows_, held_rows_, passed_;
};

}  // namespace sluice::sql
