#include "sluice/comm/mailbox.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <exception>
#include <unordered_map>

#include "sluice/comm/communicator.hpp"

namespace sluice::comm {
namespace {

/// A short message goes whole. A long one is its length, and then pieces.
enum Tag : std::uint8_t { kWhole, kLength, kNextPiece };

constexpr std::size_t kPiecesInFlight = 16;

struct Outgoing {
  Tag tag;
  SharedBytes bytes;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct Line {
  std::deque<Outgoing> waiting;
  std::deque<Outgoing> in_flight;
};

struct Assembly {
  Buffer buffer;
  std::size_t filled = 0;
};

SharedBytes length_of(const SharedBytes& message) {
  const std::uint64_t length = message.size();
  Buffer buffer(sizeof length);
  std::memcpy(buffer.data(), &length, sizeof length);
  return {std::move(buffer), sizeof length};
}

}  // namespace

class Mailbox::State {
 public:
  // Over TCP, a death during a message above the eager limit can crash the survivor inside Open MPI.
  explicit State(Communicator& communicator)
      : communicator_(communicator), piece_size_(communicator.fault_tolerant() ? 32 * kKiB : 8 * kMiB) {
    communicator.meanwhile([this] { advance_all(); });
  }
  ~State() { communicator_.meanwhile({}); }

  void send(int to, SharedBytes bytes) {
    const auto lock = communicator_.lock();
    if (suspended_ || failure_ || communicator_.position_of(to) < 0) return;
    Line& line = lines_[to];
    const bool whole = bytes.size() <= piece_size_;
    if (!whole) line.waiting.push_back({kLength, length_of(bytes)});
    line.waiting.push_back({whole ? kWhole : kNextPiece, std::move(bytes)});
    try {
      advance(to, line);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
  }

  Polled poll() {
    Polled polled;
    MPI_Status status;
    int arrived = 0;
    {
      const auto lock = communicator_.lock();
      polled.progressed = advance_all();
      // A probe that finds nothing makes MPI look at the network, and only the next one reports what that brought.
      for (int probe = 0; probe < 2 && arrived == 0; ++probe)
        check(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator_.handle(), &arrived, &status));
    }
    if (arrived != 0) polled = {receive(status), true};
    return polled;
  }

  void set_suspended(bool suspended) {
    const auto lock = communicator_.lock();
    suspended_ = suspended;
    if (!suspended) return;
    for (auto& [to, line] : lines_)
      communicator_.abandon(std::make_shared<std::deque<Outgoing>>(std::move(line.in_flight)));
    lines_.clear();
    assemblies_.clear();
    failure_ = nullptr;
  }

 private:
  bool advance_all() {
    if (failure_) std::rethrow_exception(failure_);
    bool progressed = false;
    for (auto& [to, line] : lines_) progressed |= advance(to, line);
    std::erase_if(lines_, [](const auto& entry) { return entry.second.in_flight.empty(); });
    return progressed;
  }

  /// Afterwards nothing waits unless something is in flight.
  bool advance(int to, Line& line) {
    bool progressed = false;
    for (;;) {
      while (!line.waiting.empty() && line.in_flight.size() < kPiecesInFlight) post_next_piece(to, line);
      int done = 0;
      if (!line.in_flight.empty()) check(MPI_Test(&line.in_flight.front().request, &done, MPI_STATUS_IGNORE));
      if (done == 0) return progressed;
      line.in_flight.pop_front();
      progressed = true;
    }
  }

  void post_next_piece(int to, Line& line) {
    Outgoing& next = line.waiting.front();
    const ByteSpan rest = next.bytes.bytes();
    const std::size_t size = std::min(rest.size(), piece_size_);
    Outgoing& piece = line.in_flight.emplace_back(Outgoing{next.tag, next.bytes.slice(rest.first(size))});
    next.bytes = next.bytes.slice(rest.subspan(size));
    if (size == rest.size()) line.waiting.pop_front();
    check(MPI_Isend(rest.data(), to_count(size), MPI_BYTE, communicator_.position_of(to), piece.tag,
                    communicator_.handle(), &piece.request));
  }

  std::optional<Message> receive(const MPI_Status& status) {
    int count = 0;
    {
      const auto lock = communicator_.lock();
      check(MPI_Get_count(&status, MPI_BYTE, &count));
    }
    const int from = communicator_.members()[static_cast<std::size_t>(status.MPI_SOURCE)];
    const auto assembly = status.MPI_TAG == kNextPiece
                              ? assemblies_.at(from)
                              : std::make_shared<Assembly>(Assembly{Buffer(static_cast<std::size_t>(count))});
    communicator_.perform(
        [&](MPI_Comm comm, MPI_Request* request) {
          return MPI_Irecv(assembly->buffer.data() + assembly->filled, count, MPI_BYTE, status.MPI_SOURCE,
                           status.MPI_TAG, comm, request);
        },
        assembly);
    assembly->filled += static_cast<std::size_t>(count);

    if (status.MPI_TAG == kLength) {
      std::uint64_t length = 0;
      std::memcpy(&length, assembly->buffer.data(), sizeof length);
      assemblies_[from] = std::make_shared<Assembly>(Assembly{Buffer(length)});
      return std::nullopt;
    }
    if (assembly->filled < assembly->buffer.size()) return std::nullopt;
    assemblies_.erase(from);
    return Message{from, {std::move(assembly->buffer), assembly->filled}};
  }

  Communicator& communicator_;
  const std::size_t piece_size_;
  std::unordered_map<int, Line> lines_;
  std::unordered_map<int, std::shared_ptr<Assembly>> assemblies_;
  std::exception_ptr failure_;
  bool suspended_ = false;
};

Mailbox::Mailbox(World& world) : state_(std::make_unique<State>(world.communicator())) {}
Mailbox::~Mailbox() = default;
void Mailbox::send(int to, SharedBytes bytes) { state_->send(to, std::move(bytes)); }
Mailbox::Polled Mailbox::poll() { return state_->poll(); }

void Mailbox::suspend() { state_->set_suspended(true); }
void Mailbox::resume() { state_->set_suspended(false); }

}  // namespace sluice::comm
