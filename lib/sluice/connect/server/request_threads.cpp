#include "sluice/connect/server/request_threads.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>

#include "sluice/base/error.hpp"

namespace sluice::connect {
namespace {

/// Enough for a message that nests kMostNesting deep. Only what is touched takes memory.
constexpr std::size_t kRequestStackBytes = std::size_t{128} << 20;
constexpr auto kIdleThreadLife = std::chrono::seconds(30);

}  // namespace

struct RequestThreads::Shared {
  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable is_idle;
  std::deque<std::move_only_function<void()>> queue;
  std::size_t threads = 0;
  std::size_t unfinished = 0;  // never more than the threads

  void serve() {
    std::unique_lock lock(mutex);
    while (has_work.wait_for(lock, kIdleThreadLife, [this] { return !queue.empty(); })) {
      std::move_only_function<void()> work = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      work();
      work = nullptr;
      lock.lock();
      if (--unfinished == 0) is_idle.notify_all();
    }
    --threads;
  }
};

RequestThreads::RequestThreads() : shared_(std::make_shared<Shared>()) {}

void RequestThreads::run(std::move_only_function<void()> work) {
  std::unique_lock lock(shared_->mutex);
  if (shared_->unfinished == shared_->threads) {
    using Share = std::shared_ptr<Shared>;
    const auto start = [](void* share) -> void* {
      const std::unique_ptr<Share> owned(static_cast<Share*>(share));
      (*owned)->serve();
      return nullptr;
    };
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, kRequestStackBytes);
    ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    auto* const share = new Share(shared_);
    pthread_t thread{};
    const int failure = ::pthread_create(&thread, &attributes, start, share);
    ::pthread_attr_destroy(&attributes);
    if (failure != 0) {
      delete share;
      throw Error(fmt::format("cannot start a thread beside the {} that serve requests: {}", shared_->threads,
                              std::strerror(failure)));
    }
    ++shared_->threads;
  }
  ++shared_->unfinished;
  shared_->queue.push_back(std::move(work));
  lock.unlock();
  shared_->has_work.notify_one();
}

bool RequestThreads::wait_until_idle(std::chrono::milliseconds patience) {
  std::unique_lock lock(shared_->mutex);
  return shared_->is_idle.wait_for(lock, patience, [this] { return shared_->unfinished == 0; });
}

}  // namespace sluice::connect
