// One rank's memory budget, which everything that grows draws on.
#pragma once
#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "sluice/base/ids.hpp"

namespace sluice::storage {

class MemoryBudget;

/// Stored data that can give its memory back, by going to disk or by being dropped.
class Resident : public std::enable_shared_from_this<Resident> {
 public:
  explicit Resident(MemoryBudget& budget) : budget_(budget) {}
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  virtual ~Resident();

  /// Makes this the last to be evicted, and lists it if it is not yet listed. It must be owned by a shared_ptr.
  /// Storing more of the same `family` will not evict it.
  void touch(std::optional<DatasetId> family = std::nullopt);

 protected:
  [[nodiscard]] MemoryBudget& budget() const { return budget_; }

 private:
  friend class MemoryBudget;

  /// Called from any thread, with no lock held, after the resident has been taken off the list.
  virtual void evict() = 0;

  MemoryBudget& budget_;
  std::optional<std::list<Resident*>::iterator> place_;
  std::optional<DatasetId> family_;
};

/// The budget's record of memory that holds stored data. Destroying it returns the memory.
class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&& other) noexcept;
  ~Charge();

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// Takes over another charge on the same budget.
  void absorb(Charge other);

 private:
  friend class MemoryBudget;
  Charge(MemoryBudget& budget, std::size_t bytes) : budget_(&budget), bytes_(bytes) {}

  MemoryBudget* budget_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Memory is either stored (shuffle blocks and cached partitions) or working (a task's tables and buffers). Both
/// kinds make room by evicting the least recently used stored data, and working memory is never evicted. Stored data
/// leaves some room free, so that a task can get on while the blocks that it reads are pinned. Thread-safe.
class MemoryBudget {
 public:
  MemoryBudget(std::size_t limit, unsigned slots);

  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] std::size_t storage_limit() const { return storage_limit_; }
  [[nodiscard]] std::size_t stored() const;

  /// For data that can be done without. Gives nothing if room cannot be made without evicting `family`.
  [[nodiscard]] std::optional<Charge> try_store(std::size_t bytes, DatasetId family);

  /// For data that the caller will list as a Resident at once. Goes over the limit if nothing is left to evict.
  [[nodiscard]] Charge store(std::size_t bytes);

 private:
  friend class Resident;
  friend class Charge;
  friend class Workspace;

  using Lock = std::unique_lock<std::mutex>;
  [[nodiscard]] bool has_room_to_store(std::size_t bytes) const;
  /// Evicts one resident, or waits for another thread that is doing so. False if there is none.
  bool evict_one(Lock& lock, std::optional<DatasetId> spared = std::nullopt);

  const std::size_t limit_;
  const std::size_t storage_limit_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t stored_ = 0;
  std::size_t working_ = 0;
  std::list<Resident*> residents_;  // least recently used first
  unsigned evicting_ = 0;
  bool turn_taken_ = false;     // by a task that needs much
  unsigned working_tasks_ = 0;  // that hold working memory and are not waiting for more
};

}  // namespace sluice::storage
