#include "sluice/executor/gang_site.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "sluice/base/backoff.hpp"

namespace sluice::executor {
namespace {

constexpr std::uint64_t kBroken = std::uint64_t{1} << 31U;
constexpr std::uint64_t kArrived = kBroken - 1;
constexpr std::uint64_t kMeeting = std::uint64_t{1} << 32U;
/// Members mostly arrive within this many looks of each other, which is less than one system call takes.
constexpr int kQuickLooks = 2000;

std::vector<int> distinct(std::vector<int> ranks) {
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

std::vector<int> peers_of(const std::vector<int>& ranks) {
  std::vector<int> peers(ranks.size());
  for (std::size_t member = 1; member < ranks.size(); ++member)
    peers[member] = peers[member - 1] + (ranks[member] != ranks[member - 1] ? 1 : 0);
  return peers;
}

[[noreturn]] void refuse_mismatch(const Ballot::Header& header) {
  const std::string first = header.first.signature.describe();
  const std::string other = header.dissenter.signature.describe();
  throw UsageError(fmt::format("the gang's calls differ: member {} {}, and member {} {}{}", header.first.member, first,
                               header.dissenter.member, other, first == other ? " with another type" : ""));
}

}  // namespace

GangSite::GangSite(comm::World& world, const GangPlan& plan, std::function<void(Report)> deliver)
    : world_(world),
      durable_(plan.durable),
      save_every_(plan.save_every),
      deliver_(std::move(deliver)),
      peers_(peers_of(plan.ranks)),
      link_(world, distinct(plan.ranks), plan.members == Members::per_rank),
      first_(static_cast<std::size_t>(std::ranges::lower_bound(plan.ranks, world.rank()) - plan.ranks.begin())),
      requests_(static_cast<std::size_t>(std::ranges::count(plan.ranks, world.rank()))),
      post_(link_, peers_, static_cast<int>(first_), requests_.size()) {
  for (int peer = 0; peer <= link_.peers(); ++peer)
    firsts_.push_back(static_cast<std::size_t>(std::ranges::lower_bound(peers_, peer) - peers_.begin()));
}

void GangSite::meet(int member, Request& request, FunctionRef<void(const Ballot&)> lead) {
  std::uint64_t seen = meeting_.load();
  if ((seen & kBroken) != 0) throw comm::GangBroken();
  requests_[static_cast<std::size_t>(member) - first_] = &request;
  post_.note_collective(member, request.signature);
  do {
    if ((seen & kBroken) != 0) throw comm::GangBroken();
  } while (!meeting_.compare_exchange_weak(seen, seen + 1));

  if ((seen & kArrived) + 1 < requests_.size()) {
    await(seen / kMeeting);
  } else {
    attempt([&] {
      vote();
      lead(ballot_);
    });
    if (failure_) meeting_ |= kBroken;
    if ((meeting_.fetch_add(kMeeting - requests_.size()) & kBroken) != 0) withdraw();
  }
  throw_if_failed();
}

void GangSite::await(std::uint64_t generation) {
  const auto over = [&] {
    const std::uint64_t now = meeting_.load();
    // Once all have arrived, the leader is using their requests, and nobody may leave.
    if (now / kMeeting == generation && (now & kBroken) != 0 && (now & kArrived) < requests_.size())
      throw comm::GangBroken();
    return now / kMeeting != generation;
  };
  for (int look = 0; look < kQuickLooks; ++look)
    if (over()) return;
  for (const Backoff backoff; !over(); backoff.wait()) {
    try {
      if (backoff.pause() > Clock::duration::zero()) post_.serve();
    } catch (const comm::GangBroken&) {
      break_up();
    }
  }
}

void GangSite::vote() {
  const auto header_of = [this](std::size_t local) {
    const Request& request = *requests_[local];
    const bool carried = request.values.size() <= Ballot::kMostValueBytes;
    return Ballot::Header{.first = {static_cast<int>(first_ + local), request.signature},
                          .sum = request.sum,
                          .value_bytes = static_cast<std::uint32_t>(carried ? request.values.size() : 0)};
  };
  ballot_.header = header_of(0);
  std::copy_n(requests_[0]->values.data(), ballot_.header.value_bytes, ballot_.values.data());
  for (std::size_t local = 1; local < requests_.size(); ++local)
    ballot_.merge(header_of(local), requests_[local]->values.data());
  ballot_.header.save_is_due = Clock::now() - last_save_ >= save_every_;
  ballot_.header.stop_wanted = stop_wanted_;

  link_.vote(
      std::as_writable_bytes(std::span(&ballot_, 1)), ballot_.size(),
      [](std::byte* lower, const std::byte* higher) {
        auto& merged = *reinterpret_cast<Ballot*>(lower);
        const auto& other = *reinterpret_cast<const Ballot*>(higher);
        merged.merge(other.header, other.values.data());
        return merged.size();
      },
      [this] { post_.serve(); });
  if (ballot_.header.withdrawn) throw comm::GangBroken();
  if (ballot_.header.dissenter.member >= 0) refuse_mismatch(ballot_.header);
  save_is_due_ = ballot_.header.save_is_due || ballot_.header.stop_wanted;
}

void GangSite::wait_for_locals() {
  const std::uint64_t all = (arrivals_++ / requests_.size() + 1) * requests_.size();
  for (const Backoff backoff(std::chrono::milliseconds(5)); arrivals_ < all;) backoff.wait();
}

void GangSite::attempt(FunctionRef<void()> step) {
  try {
    step();
  } catch (const comm::GangBroken&) {
    failure_ = std::current_exception();
  } catch (const UsageError&) {
    failure_ = std::current_exception();
  } catch (...) {
    // The other ranks may be blocked in the MPI call that this one was about to make.
    failure_ = std::current_exception();
    if (link_.peers() > 1 && !link_.revoke())
      world_.abort_because("a gang's collective call failed: " + current_error_message());
  }
}

void GangSite::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

void GangSite::break_up() {
  if (finished_) return;
  const std::uint64_t before = meeting_.fetch_or(kBroken);
  if ((before & kArrived) < requests_.size()) withdraw();  // otherwise the leader does, after its vote
}

bool GangSite::broken() const { return (meeting_ & kBroken) != 0; }

void GangSite::withdraw() {
  const Ballot::Header header{.withdrawn = true};
  if (!withdrawn_.exchange(true)) link_.withdraw(std::as_bytes(std::span(&header, 1)));
}

bool GangSite::save_is_due() {
  if (!asks_when_to_save_) asks_when_to_save_ = true;
  return save_is_due_;
}

void GangSite::note_saved(const Ballot& ballot) {
  last_save_ = Clock::now();
  save_is_due_ = false;
  stopped_ = ballot.header.stop_wanted;
}

void GangSite::stop_after_saving(Clock::duration patience) {
  if (!durable_ || (!requests_.empty() && !asks_when_to_save_)) return;
  stop_wanted_ = true;
  const auto deadline = Clock::now() + patience;
  for (const Backoff backoff; !stopped_ && !finished_ && !broken() && Clock::now() < deadline;) backoff.wait();
}

}  // namespace sluice::executor
