// Names for functions that hold on every rank, whatever address the function has there.
#pragma once
#include <cstdint>

namespace sluice::serial {

/// A function's place in the order of registration, from 1. Ranks that run the same binary register in the same
/// order. Type names would not do: lambdas of the same shape in two files share one.
using FunctionId = std::uint32_t;
inline constexpr FunctionId kNoFunction = 0;

using ErasedFunction = void (*)();

/// Returns kNoFunction while the registry is frozen: other ranks would not know the function.
[[nodiscard]] FunctionId register_function(ErasedFunction function) noexcept;
[[nodiscard]] ErasedFunction registered_function(FunctionId id);

/// Refuses new functions for as long as it lives.
class FrozenRegistry {
 public:
  FrozenRegistry();
  FrozenRegistry(const FrozenRegistry&) = delete;
  FrozenRegistry& operator=(const FrozenRegistry&) = delete;
  ~FrozenRegistry();
};

/// A digest of the registered functions and of the code of the binaries that hold them.
[[nodiscard]] std::uint64_t program_fingerprint();

namespace detail {
/// Initialised before main, for every function that the program may ship.
template <auto Function>
inline const FunctionId kRegistered = register_function(reinterpret_cast<ErasedFunction>(Function));

[[noreturn]] void refuse_unregistered();
}  // namespace detail

template <auto Function>
[[nodiscard]] FunctionId function_id() {
  if (detail::kRegistered<Function> == kNoFunction) detail::refuse_unregistered();
  return detail::kRegistered<Function>;
}

/// `Signature` must be the function's own.
template <class Signature>
[[nodiscard]] Signature* function_with_id(FunctionId id) {
  return reinterpret_cast<Signature*>(registered_function(id));
}

}  // namespace sluice::serial
