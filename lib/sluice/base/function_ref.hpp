// A callable passed by reference: two words, no allocation.
#pragma once
#include <memory>
#include <type_traits>
#include <utility>

namespace sluice {

template <class Signature>
class FunctionRef;

/// Does not own its target, so use it for parameters only.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires(!std::is_same_v<std::remove_cvref_t<F>, FunctionRef> && std::is_invocable_r_v<Result, F&, Args...>)
  FunctionRef(F&& target)
      : target_(const_cast<void*>(static_cast<const void*>(std::addressof(target)))),
        call_([](void* erased, Args... args) -> Result {
          return static_cast<Result>((*static_cast<std::remove_reference_t<F>*>(erased))(std::forward<Args>(args)...));
        }) {}

  Result operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  void* target_;
  Result (*call_)(void*, Args...);
};

}  // namespace sluice
