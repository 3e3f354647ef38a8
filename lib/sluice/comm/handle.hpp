// An MPI_Comm, for headers that do not include MPI's.
#pragma once
#include <cstdint>
#include <type_traits>

namespace sluice::comm {

/// MPI_Comm is a pointer in some MPIs, and an int in others.
template <class C>
concept MaybeComm = std::is_pointer_v<C> || std::is_same_v<C, int>;

class Handle {
 public:
  template <MaybeComm C>
  Handle(C comm) {
    if constexpr (std::is_pointer_v<C>)
      bits_ = reinterpret_cast<std::intptr_t>(comm);
    else
      bits_ = comm;
  }

  template <MaybeComm C>
  operator C() const {
    if constexpr (std::is_pointer_v<C>)
      return reinterpret_cast<C>(bits_);
    else
      return static_cast<C>(bits_);
  }

 private:
  std::intptr_t bits_;
};

}  // namespace sluice::comm
