// An aggregate function over the frames of a window.
#pragma once
#include <map>

#include "sluice/sql/functions/aggregate_parts.hpp"
#include "sluice/sql/operators/held_rows.hpp"

namespace sluice::sql {

/// The ends of a batch's frames cut the held rows into segments, and each segment is aggregated as a group. A frame is
/// then a run of groups. Long segments are added from the remembered states of whole blocks.
class FrameAggregate {
 public:
  /// Where its inputs are among the held columns.
  struct Columns {
    std::size_t first_argument = 0;
    std::optional<std::size_t> filter = {};
  };

  FrameAggregate(const WindowCall& call, Columns columns, const Environment& environment, HeldRows& held,
                 storage::Workspace& workspace);

  /// For each batch in turn.
  [[nodiscard]] VectorPtr compute(const RowSpans& frames);

 private:
  using States = std::vector<VectorPtr>;

  [[nodiscard]] std::unique_ptr<Aggregator> make_aggregator(std::size_t groups) const;
  [[nodiscard]] VectorPtr compute_distinct(const RowSpans& frames);
  void add_segments(const RowNumbers& cuts);
  void add_rows(Aggregator& aggregator, std::size_t block, std::size_t first, Selection groups);
  /// Adds as many whole blocks from `block` on as one summary has, but none from `end` on. Returns how many.
  std::size_t add_summary(std::uint32_t group, std::size_t block, std::size_t end);
  const States& summary(std::size_t block, std::size_t count);
  [[nodiscard]] VectorPtr merge_runs(std::size_t segments, std::span<const GroupRun> runs);
  void cover(std::size_t more_bytes = 0);

  ExprPtr call_;
  Columns columns_;
  const Environment& environment_;
  HeldRows& held_;
  storage::Reservation reservation_;
  bool frames_overlap_;
  std::unique_ptr<Aggregator> segments_;
  std::map<std::pair<std::size_t, std::size_t>, States> summaries_;  // by first block and number of blocks
  std::size_t summary_bytes_ = 0;
  std::pair<std::int64_t, std::int64_t> last_frame_{kNoRowNumber, kNoRowNumber};
  VectorPtr last_result_;
};

}  // namespace sluice::sql
