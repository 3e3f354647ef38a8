#include "sluice/storage/frame_set.hpp"

#include <algorithm>
#include <functional>

#include "sluice/storage/segment.hpp"

namespace sluice::storage {

FrameSet::FrameSet(Segments segments) : segments_(std::make_shared<const Segments>(std::move(segments))) {}

std::span<const std::shared_ptr<Segment>> FrameSet::segments() const {
  if (!segments_) return {};
  return *segments_;
}

RowTotals FrameSet::totals(BucketId bucket) const {
  RowTotals sum;
  for (const auto& segment : segments())
    if (const auto* section = segment->find(bucket)) sum += section->totals;
  return sum;
}

std::vector<RowTotals> FrameSet::totals_by_group(std::size_t groups, BucketId width) const {
  std::vector<RowTotals> sums(groups);
  for (const auto& segment : segments())
    for (const auto& section : segment->sections())
      if (section.bucket / width < groups) sums[section.bucket / width] += section.totals;
  return sums;
}

bool FrameSet::has(BucketId bucket) const {
  return std::ranges::any_of(segments(), [bucket](const auto& segment) { return segment->find(bucket) != nullptr; });
}

void FrameSet::for_each_frame(FunctionRef<void(const Frame&)> visit) const {
  for (const auto& segment : segments()) {
    const FrameSet alone({segment});
    for (const auto& section : segment->sections().first(segment->sections().size() - 1)) {
      FrameReader reader(alone, section.bucket);
      while (const auto frame = reader.next()) visit(*frame);
    }
  }
}

FrameSet FrameSet::joined_with(const FrameSet& other) const {
  Segments all(segments().begin(), segments().end());
  all.insert(all.end(), other.segments().begin(), other.segments().end());
  return FrameSet(std::move(all));
}

void FrameSet::move_to_disk() const {
  for (const auto& segment : segments()) segment->evict();
}

/// Walks one segment's share of the bucket.
class FrameReader::Cursor {
 public:
  Cursor(Segment& segment, const Segment::Section& section, std::size_t window) : location_(segment.locate()) {
    const Segment::Section& following = *(&section + 1);
    if (location_.memory) {
      segment.touch();
      at_ = section.first_frame;
      end_ = following.first_frame;
    } else {
      at_ = window_start_ = window_end_ = section.offset;
      end_ = following.offset;
      window_ = Buffer(std::min<std::uint64_t>(window, end_ - at_));
    }
  }

  [[nodiscard]] bool done() const { return at_ == end_; }

  [[nodiscard]] PartitionId map() {
    if (location_.memory) return static_cast<PartitionId>(location_.memory->frames[at_].digit);
    return Frame::at(view(sizeof(FrameHeader))).header.map;
  }

  [[nodiscard]] Frame take(Buffer& oversized) {
    if (location_.memory) {
      prefetch();
      return Frame::at(address_in(location_.memory->frames[at_++]));
    }
    const std::size_t size = stored_size(Frame::at(view(sizeof(FrameHeader))).header);
    const std::byte* stored = nullptr;
    if (size <= window_.size()) {
      stored = view(size);
    } else {
      if (oversized.size() < size) oversized = Buffer(size);
      location_.disk->read(at_, {oversized.data(), size});
      stored = oversized.data();
    }
    at_ += size;
    return Frame::at(stored);
  }

 private:
  /// A bucket's frames are far apart, and often too short for the hardware to see a stream in them.
  void prefetch() const {
    constexpr std::size_t kLine = 64, kMostBytes = 2 * kKiB, kHeadersAhead = 4;
    const auto& frames = location_.memory->frames;
    if (at_ + kHeadersAhead < end_) __builtin_prefetch(address_in(frames[at_ + kHeadersAhead]));
    if (at_ + 1 == end_) return;
    const Frame following = Frame::at(address_in(frames[at_ + 1]));
    for (std::size_t offset = 0; offset < std::min<std::size_t>(following.header.size, kMostBytes); offset += kLine)
      __builtin_prefetch(following.data + offset);
  }

  /// The next `size` bytes on disk, which must fit in the window.
  const std::byte* view(std::size_t size) {
    if (at_ + size > window_end_) {
      window_start_ = at_;
      window_end_ = std::min<std::uint64_t>(end_, at_ + window_.size());
      location_.disk->read(at_, {window_.data(), window_end_ - window_start_});
    }
    return window_.data() + (at_ - window_start_);
  }

  Segment::Location location_;
  std::uint64_t at_ = 0;  // a frame's index in memory, or its offset on disk
  std::uint64_t end_ = 0;
  Buffer window_;
  std::uint64_t window_start_ = 0;
  std::uint64_t window_end_ = 0;
};

FrameReader::FrameReader(const FrameSet& frames, BucketId bucket) {
  const auto segments = frames.segments();
  const std::size_t window = std::clamp(4 * kMiB / std::max<std::size_t>(1, segments.size()), kKiB, 256 * kKiB);
  for (const auto& segment : segments) {
    const auto* section = segment->find(bucket);
    if (section == nullptr) continue;
    const std::size_t index = cursors_.size();
    heap_.push_back(std::uint64_t{cursors_.emplace_back(*segment, *section, window).map()} << 32U | index);
  }
  std::ranges::make_heap(heap_, std::greater{});
}

FrameReader::~FrameReader() = default;

std::optional<Frame> FrameReader::next() {
  // The cursor that gave the last frame moves on only now, as that may overwrite the frame.
  if (current_ != nullptr && !current_->done()) {
    const auto index = static_cast<std::uint64_t>(current_ - cursors_.data());
    const std::uint64_t key = std::uint64_t{current_->map()} << 32U | index;
    if (heap_.empty() || key < heap_.front()) return current_->take(oversized_);
    heap_.push_back(key);
    std::ranges::push_heap(heap_, std::greater{});
  }
  if (heap_.empty()) return std::nullopt;
  std::ranges::pop_heap(heap_, std::greater{});
  current_ = &cursors_[static_cast<std::uint32_t>(heap_.back())];
  heap_.pop_back();
  return current_->take(oversized_);
}

}  // namespace sluice::storage
