#include "sluice/comm/gang_link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <thread>

#include "sluice/comm/collectives.hpp"
#include "sluice/comm/communicator.hpp"

namespace sluice::comm {
namespace {

enum GangTag : std::uint8_t { kBallot, kBulk, kLetter };

/// MPI counts in ints.
constexpr std::size_t kPiece = kGiB;

MPI_Datatype datatype_of(const Reduction& reduction) {
  if (reduction.kind == Reduction::Kind::floating) return reduction.width == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;
  const std::array with_sign{MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T};
  const std::array without{MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T};
  return (reduction.kind == Reduction::Kind::signed_integer ? with_sign : without)
      .at(static_cast<std::size_t>(std::countr_zero(reduction.width)));
}

MPI_Op operation_of(Reduce how) {
  return std::array{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}.at(static_cast<std::size_t>(how));
}

template <class Byte, class Use>
void for_each_piece(std::span<Byte> bytes, Use use) {
  for (std::size_t done = 0; done < bytes.size(); done += kPiece)
    use(bytes.data() + done, to_count(std::min(kPiece, bytes.size() - done)));
}

/// Users' MPI code seldom checks for errors, and would go on with data that never came.
void throw_from_mpi(MPI_Comm* comm, int* code, ...) {  // NOLINT(*-non-const-parameter): MPI's signature
  try {
    check(*code);
  } catch (const PeerLost&) {
    revoke(*comm);  // it may be one that the user's code has made from the gang's
    throw GangBroken();
  } catch (const InternalError&) {
    throw UsageError("a call on the gang's MPI_Comm failed: " + error_text(*code));
  }
}

}  // namespace

class GangLink::State {
 public:
  struct Posted {
    SharedBytes letter;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  explicit State(World& all) : world(all) {}

  /// Calls MPI under the lock.
  template <class Call>
  void call(Call mpi) {
    const auto lock = world.communicator().lock();
    if (world.communicator().closed()) throw GangBroken();
    try {
      mpi();
    } catch (const PeerLost&) {
      revoke();
      throw GangBroken();
    }
  }

  bool revoke() {
    if (!world.recoverable()) return false;
    const auto lock = world.communicator().lock();
    for (MPI_Comm each : {comm, raw})
      if (each != MPI_COMM_NULL && !world.communicator().closed()) comm::revoke(each);
    return true;
  }

  void send_ballot(int to, ByteSpan ballot) {
    call([&] { check(MPI_Send(ballot.data(), to_count(ballot.size()), MPI_BYTE, to, kBallot, comm)); });
  }

  /// Into `received`. Returns its size.
  std::size_t receive_ballot(int from, FunctionRef<void()> while_idle) {
    constexpr int kTestsAtOnce = 16;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int done = 0;
    const auto test = [&] {
      if (request == MPI_REQUEST_NULL)
        check(MPI_Irecv(received->data(), to_count(received->size()), MPI_BYTE, from, kBallot, comm, &request));
      for (int tests = 0; tests < kTestsAtOnce && done == 0; ++tests) check(MPI_Test(&request, &done, &status));
      if (done != 0) check(MPI_Get_count(&status, MPI_BYTE, &done));
    };
    for (const Backoff backoff; call(test), done == 0; backoff.wait())
      if (backoff.pause() > Clock::duration::zero()) while_idle();
    return static_cast<std::size_t>(done);
  }

  void split_raw_from(MPI_Comm parent) {
    check(MPI_Comm_dup(parent, &raw));
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    check(MPI_Comm_create_errhandler(throw_from_mpi, &handler));
    check(MPI_Comm_set_errhandler(raw, handler));
    check(MPI_Errhandler_free(&handler));
  }

  /// Revoking does not reach the communicators that the user's code has made, so a member may be stuck on one of those.
  void watch_for_stuck_member(const std::stop_token& done) const {
    using namespace std::chrono_literals;
    std::mutex unused;
    std::unique_lock lock(unused);
    const auto sleep = [&](auto duration) {
      return !std::condition_variable_any().wait_for(lock, done, duration, [&done] { return done.stop_requested(); });
    };
    while (!is_revoked(raw))
      if (!sleep(200ms)) return;
    if (sleep(10s))
      world.abort_because(
          fmt::format("the gang has broken up, and member {} has not come out of the MPI calls of its own", peer));
  }

  /// The peers beyond a power of two vote through one within it.
  [[nodiscard]] int core() const { return static_cast<int>(std::bit_floor(static_cast<unsigned>(peers))); }

  World& world;
  int peer = -1;
  int peers = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm raw = MPI_COMM_NULL;
  std::shared_ptr<Buffer> received = std::make_shared<Buffer>(4 * kKiB);
  std::deque<Posted> posted;
  Communicator::Lock borrowed;
  std::jthread watchdog;
  bool clean = false;
};

GangLink::GangLink(World& world, std::span<const int> ranks, bool with_raw_communicator)
    : state_(std::make_unique<State>(world)) {
  State& state = *state_;
  state.peers = static_cast<int>(ranks.size());
  if (const auto own = std::ranges::find(ranks, world.rank()); own != ranks.end())
    state.peer = static_cast<int>(own - ranks.begin());
  if (ranks.size() == 1) return;
  (void)agree_on_error(world, std::nullopt);  // splitting spins, so the ranks first meet where they can sleep
  const auto lock = world.communicator().lock();
  check(MPI_Comm_split(world.communicator().handle(), state.peer < 0 ? MPI_UNDEFINED : 0, state.peer, &state.comm));
  try {
    if (state.peer >= 0 && with_raw_communicator) state.split_raw_from(state.comm);
  } catch (const PeerLost&) {
    state.revoke();
    throw;
  }
}

GangLink::~GangLink() {
  State& state = *state_;
  if (state.comm == MPI_COMM_NULL && state.raw == MPI_COMM_NULL) return;
  Communicator& communicator = state.world.communicator();
  const auto lock = communicator.lock();
  if (communicator.closed()) return;
  for (State::Posted& each : state.posted) {
    if (!state.clean) communicator.abandon(std::make_shared<SharedBytes>(each.letter));
    if (state.clean) MPI_Wait(&each.request, MPI_STATUS_IGNORE);
  }
  if (!state.clean) communicator.abandon(state.received);
  for (MPI_Comm* each : {&state.comm, &state.raw})
    if (state.clean && *each != MPI_COMM_NULL) MPI_Comm_free(each);
}

int GangLink::peer() const { return state_->peer; }
int GangLink::peers() const { return state_->peers; }

void GangLink::vote(std::span<std::byte> ballot, std::size_t size,
                    FunctionRef<std::size_t(std::byte*, const std::byte*)> merge, FunctionRef<void()> while_idle) {
  State& state = *state_;
  const int core = state.core();
  std::byte* const received = state.received->data();
  if (state.peer >= core) {
    state.send_ballot(state.peer - core, ballot.first(size));
    std::memcpy(ballot.data(), received, state.receive_ballot(state.peer - core, while_idle));
    return;
  }
  const auto merge_from = [&](int other) {
    state.receive_ballot(other, while_idle);
    size = other > state.peer ? merge(ballot.data(), received) : merge(received, ballot.data());
    if (other < state.peer) std::memcpy(ballot.data(), received, size);
  };
  if (state.peer + core < state.peers) merge_from(state.peer + core);
  for (int bit = 1; bit < core; bit *= 2) {
    state.send_ballot(state.peer ^ bit, ballot.first(size));
    merge_from(state.peer ^ bit);
  }
  if (state.peer + core < state.peers) state.send_ballot(state.peer + core, ballot.first(size));
}

void GangLink::withdraw(ByteSpan ballot) {
  State& state = *state_;
  const int core = state.core();
  try {
    if (state.peer >= core) return state.send_ballot(state.peer - core, ballot);
    for (int bit = 1; bit < core; bit *= 2) state.send_ballot(state.peer ^ bit, ballot);
    if (state.peer + core < state.peers) state.send_ballot(state.peer + core, ballot);
  } catch (...) {
    // The communicator has been revoked, which tells the peers as much.
  }
}

void GangLink::all_reduce(std::span<std::byte> values, Reduction reduction) {
  if (peers() == 1) return;
  state_->call([&] {
    for_each_piece(values, [&](std::byte* piece, int bytes) {
      check(MPI_Allreduce(MPI_IN_PLACE, piece, bytes / reduction.width, datatype_of(reduction),
                          operation_of(reduction.how), state_->comm));
    });
  });
}

void GangLink::broadcast(std::span<std::byte> bytes, int root) {
  if (peers() == 1) return;
  state_->call([&] {
    for_each_piece(bytes,
                   [&](std::byte* piece, int size) { check(MPI_Bcast(piece, size, MPI_BYTE, root, state_->comm)); });
  });
}

void GangLink::exchange(std::span<const ByteSpan> outgoing, std::span<const std::span<std::byte>> incoming) {
  if (peers() == 1) return;
  state_->call([&] {
    std::vector<MPI_Request> requests;
    int code = MPI_SUCCESS;
    const auto note = [&code](int result) { code = code == MPI_SUCCESS ? result : code; };
    for (int step = 1; step < peers(); ++step) {
      const int from = (peer() + peers() - step) % peers();
      const int to = (peer() + step) % peers();
      for_each_piece(incoming[static_cast<std::size_t>(from)], [&](std::byte* piece, int size) {
        note(MPI_Irecv(piece, size, MPI_BYTE, from, kBulk, state_->comm, &requests.emplace_back(MPI_REQUEST_NULL)));
      });
      for_each_piece(outgoing[static_cast<std::size_t>(to)], [&](const std::byte* piece, int size) {
        note(MPI_Isend(piece, size, MPI_BYTE, to, kBulk, state_->comm, &requests.emplace_back(MPI_REQUEST_NULL)));
      });
    }
    // Every request ends before its buffer does, also after a failure.
    for (MPI_Request& request : requests) {
      if (code != MPI_SUCCESS) state_->revoke();
      note(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    check(code);
  });
}

std::vector<SharedBytes> GangLink::exchange(std::vector<SharedBytes> outgoing) {
  if (peers() == 1) return outgoing;
  std::vector<std::uint64_t> sizes(outgoing.size());
  std::ranges::transform(outgoing, sizes.begin(), &SharedBytes::size);
  state_->call(
      [&] { check(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, state_->comm)); });

  std::vector<SharedBytes> incoming(outgoing.size());
  std::vector<ByteSpan> from(outgoing.size());
  std::vector<std::span<std::byte>> into(outgoing.size());
  for (std::size_t other = 0; other < outgoing.size(); ++other) {
    const bool own = std::cmp_equal(other, peer());
    Buffer buffer(own ? 0 : sizes[other]);
    from[other] = outgoing[other].bytes();
    into[other] = {buffer.data(), buffer.size()};
    incoming[other] = own ? outgoing[other] : SharedBytes(std::move(buffer), sizes[other]);
  }
  exchange(from, into);
  return incoming;
}

void GangLink::post(int to, SharedBytes letter) {
  state_->call([&] {
    auto& posted = state_->posted;
    for (int done = 1; done != 0 && !posted.empty();) {
      check(MPI_Test(&posted.front().request, &done, MPI_STATUS_IGNORE));
      if (done != 0) posted.pop_front();
    }
    const ByteSpan bytes = posted.emplace_back(State::Posted{std::move(letter)}).letter.bytes();
    check(MPI_Isend(bytes.data(), to_count(bytes.size() / 8), MPI_UINT64_T, to, kLetter, state_->comm,
                    &posted.back().request));
  });
}

std::optional<SharedBytes> GangLink::take_letter() {
  std::optional<SharedBytes> letter;
  if (peers() == 1) return letter;
  state_->call([&] {
    MPI_Status status;
    int arrived = 0;
    check(MPI_Iprobe(MPI_ANY_SOURCE, kLetter, state_->comm, &arrived, &status));
    if (arrived == 0) return;
    int words = 0;
    check(MPI_Get_count(&status, MPI_UINT64_T, &words));
    const std::size_t size = 8 * static_cast<std::size_t>(words);
    Buffer buffer(size);
    check(MPI_Recv(buffer.data(), words, MPI_UINT64_T, status.MPI_SOURCE, kLetter, state_->comm, MPI_STATUS_IGNORE));
    letter.emplace(std::move(buffer), size);
  });
  return letter;
}

Handle GangLink::borrow() {
  State& state = *state_;
  if (!state.world.launched()) state.world.start_alone();
  if (!state.borrowed) state.borrowed = state.world.communicator().lock();
  if (state.world.communicator().closed()) throw GangBroken();
  if (state.raw == MPI_COMM_NULL) state.split_raw_from(MPI_COMM_SELF);
  if (state.world.recoverable() && !state.watchdog.joinable())
    state.watchdog = std::jthread([&state](const std::stop_token& done) { state.watch_for_stuck_member(done); });
  return state.raw;
}

bool GangLink::give_back() {
  if (!state_->borrowed) return false;
  state_->watchdog = {};
  state_->borrowed = {};
  return true;
}
bool GangLink::revoke() { return state_->revoke(); }
void GangLink::mark_clean() { state_->clean = true; }

}  // namespace sluice::comm
