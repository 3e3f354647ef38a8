#include "sluice/executor/gang_post.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/base/backoff.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::executor {
namespace {
constexpr std::chrono::milliseconds kQuestionInterval{500};
}

GangPost::GangPost(comm::GangLink& link, std::vector<int> peers, int first, std::size_t locals)
    : link_(link), peers_(std::move(peers)), first_(first), desks_(locals) {}

void GangPost::send(int from, int to, int tag, std::uint64_t type, const SharedBytes& value) {
  {
    const std::scoped_lock lock(mutex_);
    ++desk(from).sent[to];
    ++desk(from).balance;
  }
  dispatch({Letter::Kind::value, from, to, tag, type, value});
}

void GangPost::dispatch(Letter letter) {
  for (std::optional<Letter> next = std::move(letter); next; next = take_in(std::move(*next))) {
    const int peer = peers_[static_cast<std::size_t>(next->to)];
    if (peer == link_.peer()) continue;
    if (next->kind != Letter::Kind::value) has_asked_ = true;
    serial::Writer writer;
    serial::encode(writer, *next);
    while (writer.size() % 8 != 0) serial::encode(writer, '\0');
    return link_.post(peer, writer.take());
  }
}

std::optional<GangPost::Letter> GangPost::take_in(Letter letter) {
  const std::scoped_lock lock(mutex_);
  Desk& own = desk(letter.to);
  if (letter.kind == Letter::Kind::value) {
    ++own.arrived[letter.from];
    own.inbox[{letter.from, letter.tag}].push_back(std::move(letter));
    return std::nullopt;
  }
  if (letter.kind == Letter::Kind::verdict) {
    if (own.awaited && own.waits == letter.wait) own.verdict = letter.verdict;
    return std::nullopt;
  }

  // It is read first: a member that is seen in a collective call has sent all that it sends before.
  const bool ahead = own.collectives > letter.collectives;
  if (own.sent[letter.from] != letter.arrived) return std::nullopt;  // the answer may be under way
  const bool circle = letter.to == letter.chain.front();
  if (!ahead && !circle) return letter.chain.size() > peers_.size() ? std::nullopt : pass_on(letter, letter.to);
  letter.verdict =
      ahead ? fmt::format("member {} waits for a message with tag {} from member {}, which has {} without sending it",
                          letter.from, letter.tag, letter.to, own.last_call.describe())
            : fmt::format("each of the members {} waits for a message from the next, and the last from the first",
                          fmt::join(letter.chain, ", "));
  letter.kind = Letter::Kind::verdict;
  letter.to = letter.chain.front();
  return letter;
}

std::optional<GangPost::Letter> GangPost::pass_on(Letter question, int member) {
  Desk& own = desk(member);
  if (!own.awaited || !own.inbox[*own.awaited].empty()) return std::nullopt;
  question.chain.push_back(member);
  question.from = member;
  std::tie(question.to, question.tag) = *own.awaited;
  question.arrived = own.arrived[question.to];
  question.collectives = own.collectives;
  return question;
}

SharedBytes GangPost::receive(int to, int from, int tag, std::uint64_t type, FunctionRef<void()> check) {
  Desk& own = desk(to);
  std::unique_lock lock(mutex_);
  own.awaited = {from, tag};
  ++own.waits;
  auto& letters = own.inbox[{from, tag}];
  auto next_question = Clock::now() + kQuestionInterval;
  for (const Backoff backoff; letters.empty();) {
    if (!own.verdict.empty()) throw UsageError("the gang is stuck: " + own.verdict);
    std::optional<Letter> question;
    if (Clock::now() > next_question) {
      question = pass_on({.kind = Letter::Kind::question, .wait = own.waits}, to);
      next_question = Clock::now() + kQuestionInterval;
    }
    lock.unlock();
    if (question) dispatch(std::move(*question));
    check();
    backoff.wait();
    serve();
    lock.lock();
  }
  const Letter letter = std::move(letters.front());
  letters.pop_front();
  if (letters.empty()) own.inbox.erase({from, tag});
  own.awaited.reset();
  --own.balance;
  if (letter.type != type)
    throw UsageError(
        fmt::format("member {} sent a value of another type than member {} receives, with tag {}", from, to, tag));
  return letter.value;
}

void GangPost::note_collective(int member, const Signature& signature) {
  desk(member).last_call = signature;
  ++desk(member).collectives;
}

void GangPost::serve() {
  const std::unique_lock one_at_a_time(serving_, std::try_to_lock);  // or letters could overtake each other
  if (!one_at_a_time) return;
  while (const auto bytes = link_.take_letter()) dispatch(serial::from_bytes<Letter>(*bytes));
}

std::uint64_t GangPost::balance(int member) {
  const std::scoped_lock lock(mutex_);
  return desk(member).balance;
}

}  // namespace sluice::executor
