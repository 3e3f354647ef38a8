#include "sluice/shuffle/frame_streams.hpp"

#include <algorithm>
#include <cstring>

namespace sluice::shuffle {

using storage::Frame;
using storage::FrameHeader;

FrameStreams::FrameStreams(storage::Space& space, std::size_t channels) {
  while (stores_.size() < channels) stores_.emplace_back(space);
}

void FrameStreams::send(int to, std::uint32_t channel, std::function<storage::FrameSet()> frames,
                        storage::BucketId first, storage::BucketId count) {
  outboxes_[to].shipments.push_back({channel, std::move(frames), first, first + count});
}

bool FrameStreams::Outbox::advance() {
  sent = 0;
  while (!(reader && (frame = reader->next()))) {
    reader.reset();
    if (frames && shipments.front().next == shipments.front().end) {
      frames.reset();
      shipments.pop_front();
    }
    if (shipments.empty()) return false;
    if (!frames) frames = shipments.front().source();
    reader.emplace(*frames, shipments.front().next++);
  }
  return true;
}

std::size_t FrameStreams::produce(int to, std::span<std::byte> space) {
  const auto found = outboxes_.find(to);
  if (found == outboxes_.end()) return 0;
  Outbox& outbox = found->second;
  std::size_t used = 0;
  while (used < space.size() && (outbox.frame || outbox.advance())) {
    const Frame& frame = *outbox.frame;
    const std::size_t rest = stored_size(frame.header) - outbox.sent;
    // A frame starts in a later round rather than be cut needlessly, so its header always arrives whole.
    if (rest > space.size() - used && used > 0) break;
    const std::size_t count = std::min(rest, space.size());
    std::memcpy(&space[used], frame.data - sizeof(FrameHeader) + outbox.sent, count);
    if (outbox.sent == 0) reinterpret_cast<FrameHeader*>(&space[used])->attempt = outbox.shipments.front().channel;
    used += count;
    outbox.sent += count;
    if (count == rest) outbox.frame.reset();
  }
  return used;
}

void FrameStreams::consume(int from, ByteSpan bytes) {
  received_bytes_ += bytes.size();
  if (const auto found = partial_frames_.find(from); found != partial_frames_.end()) {
    serial::Writer& partial = found->second;
    const std::size_t missing = stored_size(Frame::at(partial.bytes().data()).header) - partial.size();
    partial.write(bytes.data(), std::min(missing, bytes.size()));
    if (missing > bytes.size()) return;
    const Frame whole = Frame::at(partial.bytes().data());
    store({&whole, 1});
    partial_frames_.erase(found);
    bytes = bytes.subspan(missing);
  }
  arrivals_.clear();
  while (!bytes.empty()) {
    const Frame frame = Frame::at(bytes.data());
    if (stored_size(frame.header) > bytes.size()) {
      partial_frames_[from].write(bytes.data(), bytes.size());
      break;
    }
    arrivals_.push_back(frame);
    bytes = bytes.subspan(stored_size(frame.header));
  }
  store(arrivals_);
}

void FrameStreams::store(std::span<const Frame> frames) {
  while (!frames.empty()) {
    const std::uint32_t channel = frames.front().header.attempt;
    const auto end = std::ranges::find_if(frames, [channel](const Frame& f) { return f.header.attempt != channel; });
    stores_[channel].add({frames.begin(), end});
    frames = {end, frames.end()};
  }
}

}  // namespace sluice::shuffle
