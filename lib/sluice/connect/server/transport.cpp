#include "sluice/connect/server/transport.hpp"

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/passive_listener.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <openssl/crypto.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "sluice/base/error.hpp"

namespace sluice::connect {
namespace {

grpc::ByteBuffer buffer_sharing(const Payload& payload) {
  const grpc::Slice slice(
      const_cast<char*>(payload->data()), payload->size(), [](void* owner) { delete static_cast<Payload*>(owner); },
      new Payload(payload));
  return {&slice, 1};
}

std::string take_bytes(grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  (void)buffer.Dump(&slices);  // it fails only if there are none
  std::string bytes;
  bytes.reserve(buffer.Length());
  for (const grpc::Slice& slice : slices) bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  buffer.Clear();
  return bytes;
}

/// gRPC allows one read and one write at a time, and wants exactly one Finish, after which neither may start.
class Reactor final : public Call, public grpc::ServerGenericBidiReactor {
 public:
  Reactor(const grpc::GenericCallbackServerContext& context, const Transport::Handler& handler)
      : method_(context.method()), peer_(context.peer()), handler_(handler) {}

  /// It lives at least until gRPC is done with it.
  static Reactor* open(const grpc::GenericCallbackServerContext& context, const Transport::Handler& handler,
                       bool authentic) {
    const auto call = std::make_shared<Reactor>(context, handler);
    call->self_ = call;
    if (authentic)
      call->StartRead(&call->incoming_);
    else
      call->finish({CallStatus::Code::unauthenticated,
                    "the token is missing or wrong; connect with the whole URL that `sluice connect` printed"});
    return call.get();
  }

  const std::string& method() const override { return method_; }
  const std::string& peer() const override { return peer_; }

  bool is_open() const override {
    const std::scoped_lock lock(mutex_);
    return !ending_;
  }

  std::optional<std::string> read() override {
    std::unique_lock lock(mutex_);
    if (ending_) return std::nullopt;
    was_read_.reset();
    StartRead(&incoming_);
    read_done_.wait(lock, [this] { return was_read_.has_value(); });
    return *was_read_ ? std::optional(take_bytes(incoming_)) : std::nullopt;
  }

  void send(Payload message, bool last) override {
    const std::scoped_lock lock(mutex_);
    if (ending_) return;
    unsent_ += message->size();
    queue_.push_back(std::move(message));
    if (last) ending_ = grpc::Status::OK;
    advance();
  }

  void finish(CallStatus status) override {
    const std::scoped_lock lock(mutex_);
    if (!ending_) ending_.emplace(static_cast<grpc::StatusCode>(status.code), status.message, status.details);
    advance();
  }

  std::size_t unsent_bytes() const override {
    const std::scoped_lock lock(mutex_);
    return unsent_;
  }

  void watch(std::function<void()> changed) override {
    const std::scoped_lock lock(mutex_);
    changed_ = std::move(changed);
  }

  void OnReadDone(bool ok) override {
    std::unique_lock lock(mutex_);
    const bool is_first = !std::exchange(has_begun_, true);
    was_read_ = ok;
    read_done_.notify_all();
    lock.unlock();
    if (!is_first) return;
    if (ok)
      handler_(self_, take_bytes(incoming_));
    else
      finish({CallStatus::Code::internal, "the call has no request"});
  }

  void OnWriteDone(bool ok) override {
    const std::scoped_lock lock(mutex_);
    unsent_ -= std::exchange(writing_, std::nullopt).value_or(0);
    if (!ok) give_up();
    advance();
    if (changed_) changed_();
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    give_up();
    advance();
    if (changed_) changed_();
  }

  void OnDone() override {
    std::shared_ptr<Reactor> last;
    const std::scoped_lock lock(mutex_);  // whoever called Finish may still be inside it
    outgoing_.Clear();
    last = std::move(self_);
  }

 private:
  void give_up() {
    queue_.clear();
    ending_ = grpc::Status::CANCELLED;
  }

  void advance() {
    if (writing_ || finished_) return;
    if (queue_.empty()) {
      finished_ = ending_.has_value();
      if (finished_) Finish(*ending_);
      return;
    }
    writing_ = queue_.front()->size();
    outgoing_ = buffer_sharing(queue_.front());
    queue_.pop_front();
    finished_ = queue_.empty() && ending_ && ending_->ok();
    if (finished_)
      StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
    else
      StartWrite(&outgoing_);
  }

  const std::string method_;
  const std::string peer_;
  const Transport::Handler& handler_;
  std::shared_ptr<Reactor> self_;

  mutable std::mutex mutex_;
  grpc::ByteBuffer incoming_;
  bool has_begun_ = false;
  std::optional<bool> was_read_;
  std::condition_variable read_done_;

  std::deque<Payload> queue_;
  grpc::ByteBuffer outgoing_;
  std::optional<std::size_t> writing_;  // its size
  std::size_t unsent_ = 0;
  std::optional<grpc::Status> ending_;
  bool finished_ = false;
  std::function<void()> changed_;
};

}  // namespace

struct Transport::State final : grpc::CallbackGenericService {
  State(const std::string& token, Transport::Handler on_call)
      : credential("Bearer " + token), handler(std::move(on_call)) {}

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    const auto given = context->client_metadata().find("authorization");
    const bool authentic = given != context->client_metadata().end() && given->second.size() == credential.size() &&
                           CRYPTO_memcmp(given->second.data(), credential.data(), credential.size()) == 0;
    return Reactor::open(*context, handler, authentic);
  }

  const std::string credential;
  const Transport::Handler handler;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::PassiveListener> listener;
};

Transport::Transport(const std::string& token, Handler handler)
    : state_(std::make_unique<State>(token, std::move(handler))) {
  grpc::ServerBuilder builder;
  builder.RegisterCallbackGenericService(state_.get());
  builder.SetMaxReceiveMessageSize(kMostRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);  // a client may ping as often as it likes
  builder.experimental().AddPassiveListener(grpc::InsecureServerCredentials(), state_->listener);
  state_->server = builder.BuildAndStart();
  if (!state_->server) throw InternalError("gRPC's server did not start");
}

Transport::~Transport() { state_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100)); }

void Transport::adopt(io::Descriptor socket) {
  if (state_->listener->AcceptConnectedFd(socket.number()).ok()) (void)socket.release();
}

}  // namespace sluice::connect
