// Values that the driver and the tasks share. Both kinds are plain ids, so lambdas can capture them.
#pragma once
#include <optional>

#include "sluice/executor/broadcasts.hpp"
#include "sluice/executor/task.hpp"
#include "sluice/rdd/fold_into.hpp"
#include "sluice/scheduler/accumulators.hpp"
#include "sluice/serial/closure.hpp"

namespace sluice {

/// A value that every rank holds once, until Context::destroy().
template <class T>
class Broadcast {
 public:
  constexpr explicit Broadcast(std::uint64_t id) : id_(id) {}

  [[nodiscard]] const T& value() const { return *static_cast<const T*>(executor::broadcasts().value(id_, &decode)); }
  [[nodiscard]] const T& operator*() const { return value(); }
  [[nodiscard]] const T* operator->() const { return &value(); }
  [[nodiscard]] constexpr std::uint64_t id() const { return id_; }

 private:
  static executor::Broadcasts::Value decode(const SharedBytes& bytes) {
    return std::make_shared<const T>(serial::from_bytes<T>(bytes));
  }

  std::uint64_t id_;
};

/// A total that tasks add to and the driver reads. A task's additions count when it succeeds, and count once however
/// often it is tried. A later job that computes the same rows again adds again.
template <class T, class Merge = std::plus<>>
class Accumulator {
 public:
  /// Use Context::accumulator().
  [[nodiscard]] static Accumulator start(T initial) {
    return Accumulator(scheduler::accumulators().add(std::make_unique<Total>(std::move(initial))));
  }
  constexpr explicit Accumulator(std::uint64_t id) : id_(id) {}

  void add(const T& value) const {
    executor::Task* const task = executor::Task::current();
    if (task == nullptr) return on_total([&value](T& total) { merge_into(total, value); });
    const auto lock = task->lock_contributions();
    if (auto& own = task->contribution(id_))
      merge_into(static_cast<Contribution&>(*own).value, value);
    else
      own = std::make_unique<Contribution>(value);
  }

  /// Only the driver can read it.
  [[nodiscard]] T value() const {
    if (executor::Task::current() != nullptr)
      throw UsageError("a task can add to an accumulator, but only the driver can read it");
    std::optional<T> copy;
    on_total([&copy](T& total) { copy.emplace(total); });
    return std::move(*copy);
  }

 private:
  static void merge_into(T& total, const T& value) { rdd::fold_into(Closure<Merge>(Merge()), total, value); }

  struct Total final : scheduler::Total {
    explicit Total(T initial) : value(std::move(initial)) {}
    void merge(const SharedBytes& update) override { merge_into(value, serial::from_bytes<T>(update)); }
    T value;
  };

  struct Contribution final : executor::Contribution {
    explicit Contribution(T first) : value(std::move(first)) {}
    [[nodiscard]] SharedBytes encoded() const override { return serial::to_bytes(value); }
    T value;
  };

  template <class Use>
  void on_total(Use use) const {
    scheduler::accumulators().access(id_, [&use](scheduler::Total& total) { use(static_cast<Total&>(total).value); });
  }

  std::uint64_t id_;
};

}  // namespace sluice
