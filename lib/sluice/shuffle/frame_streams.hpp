// Buckets of frames as the byte streams that ranks exchange.
#pragma once
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "sluice/comm/exchange.hpp"
#include "sluice/serial/stream.hpp"
#include "sluice/storage/frame_store.hpp"

namespace sluice::shuffle {

/// A stream is frames as they are stored, end to end, with the attempt replaced by a channel: the number of the
/// dataset, among those being exchanged, that the frame belongs to. A frame may span many rounds.
class FrameStreams final : public comm::Streams {
 public:
  FrameStreams(storage::Space& space, std::size_t channels);

  /// Queues `count` buckets for rank `to`. `frames` is called only when their turn comes.
  void send(int to, std::uint32_t channel, std::function<storage::FrameSet()> frames, storage::BucketId first,
            storage::BucketId count);

  /// What arrived on a channel, once the exchange is over.
  [[nodiscard]] storage::FrameSet received(std::size_t channel) { return stores_[channel].seal(); }
  [[nodiscard]] std::uint64_t received_bytes() const { return received_bytes_; }

  [[nodiscard]] std::size_t produce(int to, std::span<std::byte> space) override;
  void consume(int from, ByteSpan bytes) override;

 private:
  struct Shipment {
    std::uint32_t channel;
    std::function<storage::FrameSet()> source;
    storage::BucketId next, end;
  };

  struct Outbox {
    std::deque<Shipment> shipments;
    std::optional<storage::FrameSet> frames;  // of the first shipment
    std::optional<storage::FrameReader> reader;
    std::optional<storage::Frame> frame;
    std::size_t sent = 0;  // of that frame's stored size

    bool advance();
  };

  void store(std::span<const storage::Frame> frames);

  std::deque<storage::FrameStore> stores_;
  std::map<int, Outbox> outboxes_;
  std::map<int, serial::Writer> partial_frames_;
  std::vector<storage::Frame> arrivals_;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace sluice::shuffle
