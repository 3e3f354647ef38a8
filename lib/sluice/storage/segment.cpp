#include "sluice/storage/segment.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

namespace sluice::storage {
namespace {

void write_in_order(std::span<const SortEntry> frames, Spill& spill) {
  constexpr std::size_t kLookAhead = 8;
  const Buffer gathered(512 * kKiB);
  std::size_t used = 0;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    if (i + kLookAhead < frames.size()) __builtin_prefetch(address_in(frames[i + kLookAhead]));
    const std::byte* const stored = address_in(frames[i]);
    const std::size_t size = stored_size(Frame::at(stored).header);
    if (used + size > gathered.size()) spill.append({gathered.data(), std::exchange(used, 0)});
    if (size > gathered.size() / 4 && used == 0) {
      spill.append({stored, size});
    } else {
      std::memcpy(gathered.data() + used, stored, size);
      used += size;
    }
  }
  spill.append({gathered.data(), used});
}

}  // namespace

Segment::Segment(MemoryBudget& budget, Scratch& scratch) : Resident(budget), scratch_(scratch) {}

bool Segment::try_add(std::span<const Frame> frames, const std::byte* stored, const std::shared_ptr<Slab>& slab,
                      Charge& index_charge, std::size_t capacity) {
  const std::scoped_lock lock(mutex_);
  if (!sections_.empty() || bytes_ >= capacity) return false;
  held_->frames.make_room(frames.size());
  if (held_->slabs.empty() || held_->slabs.back() != slab) held_->slabs.push_back(slab);
  held_->index_charge.absorb(std::move(index_charge));
  for (const Frame& frame : frames) {
    const FrameHeader& header = frame.header;
    if (&frame == frames.data() || header.attempt != (&frame - 1)->header.attempt) attempts_.insert(header.attempt);
    held_->frames.emplace_back(
        SortEntry{std::uint64_t{header.bucket} << 32U | header.map, reinterpret_cast<std::uintptr_t>(stored)});
    Tally& tally = tallies_[header.bucket];
    tally.totals += {header.rows, header.size};
    tally.frames += 1;
    tally.stored += stored_size(header);
    stored += stored_size(header);
    bytes_ += stored_size(header) + kIndexBytes;
  }
  touch();
  return true;
}

void Segment::close() {
  const std::scoped_lock lock(mutex_);
  if (!sections_.empty()) return;
  RowVector<SortEntry> scratch;
  scratch.resize_for_overwrite(held_->frames.size());
  radix_sort(held_->frames.span(), scratch.span());

  std::vector<Section> sections;
  sections.reserve(tallies_.size() + 1);
  Section next;
  while (next.first_frame < held_->frames.size()) {
    next.bucket = static_cast<BucketId>(held_->frames[next.first_frame].digit >> 32U);
    const Tally& tally = tallies_.at(next.bucket);
    sections.push_back({next.bucket, tally.totals, next.first_frame, next.offset});
    next.first_frame += tally.frames;
    next.offset += tally.stored;
  }
  next.bucket = std::numeric_limits<BucketId>::max();
  sections.push_back(next);
  sections_ = std::move(sections);
  decltype(tallies_)().swap(tallies_);
}

void Segment::evict() {
  close();
  const std::scoped_lock one_writer(spill_mutex_);
  if (spill_) return;
  auto spill = std::make_shared<Spill>(scratch_, sections_.back().offset);
  write_in_order(held_->frames.span(), *spill);

  std::shared_ptr<Held> released;  // freed after the lock is
  const std::scoped_lock lock(mutex_);
  spill_ = std::move(spill);
  released = std::move(held_);
}

Segment::Location Segment::locate() {
  const std::scoped_lock lock(mutex_);
  return {held_, spill_};
}

const Segment::Section* Segment::find(BucketId bucket) const {
  const auto found = std::ranges::lower_bound(sections_, bucket, {}, &Section::bucket);
  return found->bucket == bucket ? &*found : nullptr;
}

}  // namespace sluice::storage
