// An operator's state as a few tables that are never changed, so that a small batch does not rewrite a large state.
//
// A batch's rows make a new segment, which absorbs those before it that are small, or no larger than all that follow.
// So there are O(log n) segments, and a row is rewritten O(log n) times. Expired rows are first only filtered out: they
// go when their segment is absorbed, or has no others left.
#pragma once
#include "sluice/streaming/plan/micro_batch.hpp"

namespace sluice::streaming {

struct StateLayout {
  std::string name;
  Attributes columns;
  /// A BIGINT of the columns that is never null. A row expires when the horizon reaches it. None for never.
  ExprPtr moment = {};
  /// Stored after the columns: whether the batch that wrote the segment added the row, or added to it.
  Attribute is_new = sql::new_attribute("is_new", sql::TypeId::boolean, false);

  [[nodiscard]] Attributes stored_columns() const;
};

/// For one batch. The plans that it gives have the layout's columns, and rows in the order in which they were added.
class Segments {
 public:
  /// Makes fewer rows of those of a segment, and keeps their stored columns.
  using Combine = std::function<PlanPtr(const PlanPtr&)>;
  enum class Absorb : std::uint8_t { some, all };

  Segments(MicroBatch& batch, const StateLayout& layout, std::int64_t horizon);

  /// Runs the plan, whose columns match the layout's by position. At most once, and before evict().
  void add(const PlanPtr& rows, const Combine& combine = {}, Absorb absorb = Absorb::some);

  [[nodiscard]] std::size_t size() const { return segments_.size(); }
  [[nodiscard]] std::uint64_t rows() const;
  /// At least the rows with these moments.
  [[nodiscard]] PlanPtr read(const Extent& moments = {1, kDawn, kNever}) const;
  /// The rows that add() added or added to, and their moments.
  [[nodiscard]] PlanPtr new_rows() const;
  [[nodiscard]] const Extent& new_moments() const { return new_moments_; }
  /// All the others.
  [[nodiscard]] PlanPtr old_rows() const;
  /// The same as read(), but not of the segment that add() made.
  [[nodiscard]] PlanPtr read_earlier(const Extent& moments) const;

  /// Drops the rows that have expired and returns them, adds to `progress`, and saves the marks. It comes last.
  PlanPtr evict(OperatorProgress& progress);

 private:
  struct Segment {
    std::int64_t id = 0;
    /// Rows at or before it have been evicted.
    std::int64_t floor = kDawn;
    /// Of the other rows.
    Extent moments = {};
    StateStore::Saved saved = {};
    /// Of the rows past this batch's horizon, if that is known.
    std::optional<Extent> surviving = {};
  };

  [[nodiscard]] std::string name_of(std::int64_t id) const;
  [[nodiscard]] ExprPtr is_after(std::int64_t moment) const;
  [[nodiscard]] PlanPtr read(const Segment& segment, Exprs terms = {}) const;
  [[nodiscard]] PlanPtr read(std::span<const Segment> segments, const Extent& moments) const;
  [[nodiscard]] std::size_t first_to_absorb() const;
  [[nodiscard]] Extent survivors_of(const Segment& segment) const;
  void discard(const Segment& segment);
  void save_marks();

  MicroBatch& batch_;
  const StateLayout& layout_;
  ExprPtr moment_;
  std::int64_t horizon_;
  std::vector<Segment> segments_;
  Extent new_moments_;
};

}  // namespace sluice::streaming
