#include "sluice/connect/server/operation.hpp"

#include <fmt/format.h>

#include <charconv>
#include <ranges>

#include "sluice/connect/server/uuid.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

constexpr std::size_t kMostUnsentBytes = 8 << 20;
/// Covers what is unsent, and what may be lost with a connection. A client usually releases responses much sooner.
constexpr std::size_t kMostRetainedBytes = 64 << 20;
constexpr auto kReattachPatience = std::chrono::minutes(5);

std::uint64_t response_number(const std::string& id, std::uint64_t produced) {
  std::uint64_t number = 0;
  if (std::from_chars(id.data(), id.data() + id.size(), number).ptr != id.data() + id.size() || number > produced)
    sql::fail("INVALID_CURSOR.POSITION_NOT_FOUND", fmt::format("the operation has sent no response '{}'", id));
  return number;
}

}  // namespace

Operation::Operation(Message request, std::string server_session_id)
    : id_(request.has("operation_id") ? request.text("operation_id") : random_uuid()),
      session_id_(request.text("session_id")),
      server_session_id_(std::move(server_session_id)),
      group_(fmt::format("{}/{}", server_session_id_.substr(0, 8), id_)),
      tags_(request.texts("tags")) {
  for (const Message option : request.list("request_options"))
    is_reattachable_ |= option["reattach_options"].flag("reattachable");
}

Payload Operation::stamped(const OwnedMessage& response) const {
  response.draft()
      .set("session_id", session_id_)
      .set("server_side_session_id", server_session_id_)
      .set("operation_id", id_)
      .set("response_id", std::to_string(produced_ + 1));
  return std::make_shared<const std::string>(response.view().serialized());
}

void Operation::respond(const OwnedMessage& response) {
  Payload payload = stamped(response);
  for (;;) {
    const unsigned seen = changes_;
    std::unique_lock lock(mutex_);
    if (status_) throw JobCancelled("the operation has ended");
    const bool is_attached = call_ && call_->is_open();
    if ((is_attached ? call_->unsent_bytes() : undelivered_bytes_) < kMostUnsentBytes) {
      if (is_attached)
        call_->send(payload, false);
      else
        undelivered_bytes_ += payload->size();
      return keep(std::move(payload));
    }
    lock.unlock();
    changes_.wait(seen);
  }
}

bool Operation::end(CallStatus status) {
  const std::scoped_lock lock(mutex_);
  if (status_) return false;
  if (status.code == CallStatus::Code::ok && is_reattachable_) {
    const OwnedMessage response("ExecutePlanResponse");
    response.draft()["result_complete"];
    keep(stamped(response));
    if (call_) call_->send(kept_.back(), true);
  } else if (call_) {
    call_->finish(status);
  }
  status_ = std::move(status);
  has_ended_ = true;
  announce_change();
  return true;
}

void Operation::attach(const std::shared_ptr<Call>& call, const std::string& last_response_id) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t missed = produced_ - response_number(last_response_id, produced_);
  if (missed > kept_.size()) {
    if (status_ && status_->code != CallStatus::Code::ok) return call->finish(*status_);
    sql::fail("INVALID_CURSOR.POSITION_NOT_AVAILABLE",
              fmt::format("the responses after '{}' have been released", last_response_id));
  }
  if (call_) call_->finish({CallStatus::Code::internal, "[INVALID_CURSOR.DISCONNECTED] another call has reattached"});
  call_ = call;
  undelivered_bytes_ = 0;
  detached_since_.reset();
  call->watch([operation = weak_from_this()] {
    if (const auto alive = operation.lock()) alive->announce_change();
  });
  for (const Payload& response : kept_ | std::views::drop(kept_.size() - missed)) call->send(response, false);
  if (status_) call->finish(*status_);
  announce_change();
}

void Operation::release_until(const std::string& response_id) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t later = produced_ - response_number(response_id, produced_);
  while (kept_.size() > later) forget_first();
}

bool Operation::is_abandoned(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (!call_ || call_->is_open()) return false;
  if (!is_reattachable_) return !status_;
  if (!detached_since_) detached_since_ = now;
  return now - *detached_since_ > kReattachPatience;
}

void Operation::discard(const CallStatus& status) {
  const std::scoped_lock lock(mutex_);
  if (call_) std::exchange(call_, nullptr)->finish(status);
  while (!kept_.empty()) forget_first();
  status_ = status;
  has_ended_ = true;
  announce_change();
}

void Operation::keep(Payload response) {
  ++produced_;
  if (!is_reattachable_) return;
  // The newest does not count, as one row may be larger than the limit.
  while (kept_bytes_ > kMostRetainedBytes && kept_.size() > 1) forget_first();
  kept_bytes_ += response->size();
  kept_.push_back(std::move(response));
}

void Operation::forget_first() {
  kept_bytes_ -= kept_.front()->size();
  kept_.pop_front();
}

void Operation::announce_change() {
  ++changes_;
  changes_.notify_one();
}

}  // namespace sluice::connect
