#include "sluice/storage/frame_store.hpp"

#include <algorithm>
#include <cstring>

#include "sluice/storage/segment.hpp"

namespace sluice::storage {
namespace {

/// Frames are placed this many bytes at a time, which bounds what is wasted at the end of a slab.
constexpr std::size_t kPlacement = 256 * kKiB;

/// Larger segments make longer reads; smaller ones let slots spill side by side, and spill less at a time.
std::size_t segment_capacity(const Space& space) { return std::min(space.budget.storage_limit() / 4, 512 * kMiB); }

/// Slabs double with the store, so that a small one wastes little and a large one lies on huge pages.
std::size_t slab_size(const Space& space, std::size_t allocated) {
  const std::size_t size = std::min({allocated, 8 * kMiB, space.budget.limit() / 32 / std::max(1U, space.slots)});
  return size < kHugePage ? size : size / kHugePage * kHugePage;
}

FrameSet copy_kept_frames(Space& space, const std::shared_ptr<Segment>& segment, FunctionRef<bool(AttemptId)> keeps) {
  FrameStore kept(space);
  FrameSet({segment}).for_each_frame([&](const Frame& frame) {
    if (keeps(frame.header.attempt)) kept.add({&frame, 1});
  });
  return kept.seal();
}

}  // namespace

void FrameStore::add(std::span<const Frame> frames) {
  while (!frames.empty()) {
    std::size_t count = 0;
    std::size_t size = 0;
    while (count < frames.size() && size < kPlacement) size += stored_size(frames[count++].header);
    add_to_one_slab(frames.first(count), size);
    frames = frames.subspan(count);
  }
}

void FrameStore::add_to_one_slab(std::span<const Frame> frames, std::size_t size) {
  // Taking memory may evict this store's own segments, so it is done with no lock held.
  Charge index_charge = space_.budget.store(frames.size() * Segment::kIndexBytes);
  const auto [slab, start] = allocate(size);
  std::byte* at = start;
  for (const Frame& frame : frames) {
    std::byte* const end = at + stored_size(frame.header);
    std::memset(end - kFrameAlignment, 0, kFrameAlignment);
    std::memcpy(at, &frame.header, sizeof(FrameHeader));
    if (frame.header.size > 0) std::memcpy(at + sizeof(FrameHeader), frame.data, frame.header.size);
    at = end;
  }

  std::shared_ptr<Segment> full;
  {
    const std::scoped_lock lock(mutex_);
    while (segments_.empty() ||
           !segments_.back()->try_add(frames, start, slab, index_charge, segment_capacity(space_))) {
      if (!segments_.empty()) full = segments_.back();
      segments_.push_back(std::make_shared<Segment>(space_.budget, space_.scratch));
    }
  }
  if (full) full->close();
}

FrameStore::Arena& FrameStore::own_arena() {
  const auto found = std::ranges::find(arenas_, std::this_thread::get_id(), &Arena::thread);
  return found != arenas_.end() ? *found
                                : arenas_.emplace_back(Arena{.thread = std::this_thread::get_id(), .slab = {}});
}

std::pair<std::shared_ptr<Slab>, std::byte*> FrameStore::allocate(std::size_t size) {
  std::unique_lock lock(mutex_);
  Arena arena = own_arena();
  lock.unlock();
  std::shared_ptr<Slab> slab = arena.slab.lock();
  if (!slab || arena.used + size > slab->buffer.size()) {
    slab.reset();
    const std::size_t bytes = std::max(size, slab_size(space_, arena.allocated));
    arena.slab = slab = std::make_shared<Slab>(Slab{space_.budget.store(bytes), Buffer(bytes)});
    arena.allocated += bytes;
    arena.used = 0;
  }
  std::byte* const start = slab->buffer.data() + arena.used;
  arena.used += size;
  lock.lock();
  own_arena() = arena;
  return {std::move(slab), start};
}

FrameSet FrameStore::seal() {
  const std::scoped_lock lock(mutex_);
  for (const auto& segment : segments_) segment->close();
  return FrameSet(segments_);
}

FrameSet FrameStore::seal(FunctionRef<bool(AttemptId)> keeps) {
  const FrameSet all = seal();
  FrameSet::Segments kept;
  for (const auto& segment : all.segments()) {
    if (std::ranges::all_of(segment->attempts(), keeps)) {
      kept.push_back(segment);
    } else if (std::ranges::any_of(segment->attempts(), keeps)) {
      const FrameSet copy = copy_kept_frames(space_, segment, keeps);
      kept.insert(kept.end(), copy.segments().begin(), copy.segments().end());
    }
  }
  const std::scoped_lock lock(mutex_);
  segments_.erase(segments_.begin(), segments_.begin() + std::ssize(all.segments()));
  segments_.insert(segments_.begin(), kept.begin(), kept.end());
  return FrameSet(std::move(kept));
}

}  // namespace sluice::storage
