// Reading stored frames, wherever they are.
#pragma once
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/storage/frame.hpp"

namespace sluice::storage {

class Segment;

/// Closed segments, oldest first. It never changes, though its segments may move to disk. Cheap to copy.
class FrameSet {
 public:
  using Segments = std::vector<std::shared_ptr<Segment>>;

  FrameSet() = default;
  explicit FrameSet(Segments segments);

  [[nodiscard]] std::span<const std::shared_ptr<Segment>> segments() const;
  [[nodiscard]] RowTotals totals(BucketId bucket) const;
  /// Totals for each of `groups` runs of `width` buckets.
  [[nodiscard]] std::vector<RowTotals> totals_by_group(std::size_t groups, BucketId width) const;
  /// Whether the bucket has a frame, even an empty one.
  [[nodiscard]] bool has(BucketId bucket) const;

  /// Visits a segment at a time, so each map's frames of a bucket come in the order written.
  void for_each_frame(FunctionRef<void(const Frame&)> visit) const;

  /// This set's frames and those of `other`.
  [[nodiscard]] FrameSet joined_with(const FrameSet& other) const;
  void move_to_disk() const;

 private:
  std::shared_ptr<const Segments> segments_;
};

/// Reads one bucket in order of map, and each map's frames in the order written. So the order does not depend on
/// timing, on ranks or on what was spilled. Its buffers are a few megabytes, or one frame if that is larger.
class FrameReader {
 public:
  FrameReader(const FrameSet& frames, BucketId bucket);
  FrameReader(const FrameReader&) = delete;
  FrameReader& operator=(const FrameReader&) = delete;
  ~FrameReader();

  /// The frame is valid until the next call. Its header and padding lie around its bytes, as stored.
  [[nodiscard]] std::optional<Frame> next();

 private:
  class Cursor;
  std::vector<Cursor> cursors_;
  std::vector<std::uint64_t> heap_;  // map and cursor, least first
  Cursor* current_ = nullptr;
  Buffer oversized_;
};

}  // namespace sluice::storage
