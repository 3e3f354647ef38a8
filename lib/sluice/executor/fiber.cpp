#include "sluice/executor/fiber.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/context/fiber.hpp>
#include <exception>
#include <new>
#include <utility>
#include <vector>

#include "sluice/base/units.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace sluice::executor {
namespace {

namespace context = boost::context;

/// Keeps a few stacks for the thread's next tasks, since mapping one costs more than a small task.
class Stacks {
 public:
  Stacks() = default;
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks() {
    for (const auto& stack : spare_) unmap(stack);
  }

  context::stack_context take(std::size_t size) {
    size = round_up(size, kMiB);
    ++in_use_;
    if (!spare_.empty() && spare_.back().size >= size) {
      const auto stack = spare_.back();
      spare_.pop_back();
      return stack;
    }
    void* const bottom =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (bottom == MAP_FAILED) throw std::bad_alloc();
    madvise(bottom, size, MADV_NOHUGEPAGE);
    // A guard page keeps neighbouring stacks from merging into one mapping, and a process may have only 65,530.
    if (in_use_ <= kMostGuarded) mprotect(bottom, static_cast<std::size_t>(getpagesize()), PROT_NONE);
    context::stack_context stack;
    stack.size = size;
    stack.sp = static_cast<char*>(bottom) + size;
    return stack;
  }

  void give_back(context::stack_context stack) {
#if defined(__SANITIZE_ADDRESS__)
    constexpr std::size_t kNeverReturned = 64 * kKiB;  // the fiber's outermost frames are left by a jump
    __asan_unpoison_memory_region(static_cast<char*>(stack.sp) - kNeverReturned, kNeverReturned);
#endif
    if (in_use_-- <= kMostSpare && spare_.size() < kMostSpare && stack.size <= kLargestSpare)
      spare_.push_back(stack);
    else
      unmap(stack);
  }

 private:
  static constexpr std::size_t kMostGuarded = 64, kMostSpare = 4, kLargestSpare = 16 * kMiB;
  static void unmap(const context::stack_context& stack) {
    munmap(static_cast<char*>(stack.sp) - stack.size, stack.size);
  }

  std::vector<context::stack_context> spare_;
  std::size_t in_use_ = 0;
};

thread_local Stacks stacks;

/// AddressSanitizer must be told of each change of stack.
struct StackBounds {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

#if defined(__SANITIZE_ADDRESS__)
void announce_switch(void** own, StackBounds to) { __sanitizer_start_switch_fiber(own, to.bottom, to.size); }
void confirm_switch(void* own, StackBounds& from) { __sanitizer_finish_switch_fiber(own, &from.bottom, &from.size); }
[[gnu::no_sanitize_address, gnu::noinline]] void free_frames(void* ended) {
  void* own = nullptr;
  StackBounds here;
  __sanitizer_start_switch_fiber(&own, nullptr, 0);
  __sanitizer_finish_switch_fiber(ended, &here.bottom, &here.size);
  __sanitizer_start_switch_fiber(nullptr, here.bottom, here.size);
  __sanitizer_finish_switch_fiber(own, nullptr, nullptr);
}
#else
void free_frames(void* /*ended*/) {}
void announce_switch(void** /*own*/, StackBounds /*to*/) {}
void confirm_switch(void* /*own*/, StackBounds& /*from*/) {}
#endif

/// Thrown out of yield() to unwind the body.
struct Abandoned {};

}  // namespace

class Fiber::State {
 public:
  State(std::size_t stack_bytes, std::function<void()> body) : stack_bytes_(stack_bytes), body_(std::move(body)) {}

  bool resume() {
    if (!started_) start();
    if (!fiber_) return false;
    switch_to(fiber_, own_stack_);
    if (!fiber_) release();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return static_cast<bool>(fiber_);
  }

  void yield() {
    if (!abandoned_) switch_to(caller_, caller_stack_);
    if (abandoned_) throw Abandoned();
  }

  void abandon() {
    if (!fiber_) return;
    abandoned_ = true;
    switch_to(fiber_, own_stack_);
    release();
  }

 private:
  /// The stack is returned by hand, once the sanitizer knows that it has been left.
  struct KeepStack {
    static void deallocate(context::stack_context /*stack*/) {}
  };

  void release() {
    free_frames(last_frames_);
    stacks.give_back(stack_);
  }

  void start() {
    stack_ = stacks.take(stack_bytes_);
    started_ = true;
    own_stack_ = {static_cast<char*>(stack_.sp) - stack_.size, stack_.size};
    fiber_ = context::fiber(std::allocator_arg, context::preallocated(stack_.sp, stack_.size, stack_), KeepStack(),
                            [this](context::fiber&& caller) {
                              confirm_switch(nullptr, caller_stack_);
                              caller_ = std::move(caller);
                              try {
                                body_();
                              } catch (...) {
                                failure_ = std::current_exception();
                              }
                              announce_switch(&last_frames_, caller_stack_);
                              return std::move(caller_);
                            });
  }

  static void switch_to(context::fiber& other, StackBounds& other_stack) {
    void* own = nullptr;
    announce_switch(&own, other_stack);
    other = std::move(other).resume();
    confirm_switch(own, other_stack);
  }

  std::size_t stack_bytes_;
  std::function<void()> body_;
  context::stack_context stack_;
  context::fiber fiber_, caller_;
  StackBounds own_stack_, caller_stack_;
  void* last_frames_ = nullptr;
  std::exception_ptr failure_;
  bool started_ = false;
  bool abandoned_ = false;
};

Fiber::Fiber(std::size_t stack_bytes, std::function<void()> body)
    : state_(std::make_unique<State>(stack_bytes, std::move(body))) {}
Fiber::~Fiber() { state_->abandon(); }
bool Fiber::resume() { return state_->resume(); }
void Fiber::yield() { state_->yield(); }

}  // namespace sluice::executor
