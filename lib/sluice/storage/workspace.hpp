// A task's working memory.
#pragma once
#include <cstddef>

#include "sluice/storage/memory_budget.hpp"

namespace sluice::storage {

/// The total that one task's reservations hold. Used by one thread.
class Workspace {
 public:
  /// One that `may_wait` waits for other tasks to return memory. A gang's members cannot: they wait for each other.
  explicit Workspace(MemoryBudget& budget, bool may_wait = true) : budget_(budget), may_wait_(may_wait) {}

  [[nodiscard]] std::size_t peak() const { return peak_; }

 private:
  friend class Reservation;
  void grow(std::size_t bytes);
  void shrink(std::size_t bytes);

  MemoryBudget& budget_;
  bool may_wait_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

/// Working memory that one table or buffer may use. It only grows, and is returned on destruction.
class Reservation {
 public:
  explicit Reservation(Workspace& workspace) : workspace_(workspace) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { workspace_.shrink(bytes_); }

  /// Makes the reservation at least `bytes`. It evicts stored data, then waits for other tasks to return theirs.
  /// Throws MemoryError if this task alone would need more than the budget.
  void cover(std::size_t bytes) {
    if (bytes > bytes_ + kUnrecorded) [[unlikely]]
      grow_to(bytes);
  }

 private:
  /// Small tasks, and small steps of large ones, do not take the budget's lock.
  static constexpr std::size_t kUnrecorded = std::size_t{128} << 10U;
  void grow_to(std::size_t bytes);

  Workspace& workspace_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::storage
