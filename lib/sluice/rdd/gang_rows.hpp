// The rows of one member of a gang.
#pragma once
#include <iterator>
#include <memory>
#include <span>
#include <vector>

#include "sluice/executor/gang_member.hpp"
#include "sluice/rdd/ops/persist.hpp"

namespace sluice {

/// All in memory, in order, to be read any number of times from any thread. Partitions that are cached on this rank
/// at Storage::memory are not copied; other rows count against the budget.
template <class T>
class GangRows {
 public:
  class Iterator {
   public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(std::span<const std::span<const T>> spans) : rest_(spans) { next_span(); }

    const T& operator*() const { return *at_; }
    const T* operator->() const { return at_; }
    Iterator& operator++() {
      if (++at_ == end_) [[unlikely]]
        next_span();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    void next_span() {
      at_ = rest_.empty() ? nullptr : rest_.front().data();
      end_ = rest_.empty() ? nullptr : at_ + rest_.front().size();
      if (!rest_.empty()) rest_ = rest_.subspan(1);
    }

    const T* at_ = nullptr;
    const T* end_ = nullptr;
    std::span<const std::span<const T>> rest_;
  };

  /// Reads all that the call's step takes from its input.
  GangRows(rdd::Call& call, executor::GangMember& member) : member_(member) {
    for_each_source(call.step(), call.partition(), [&](std::size_t /*input*/, PartitionId partition) {
      blocks_.push_back(block_of(call, partition));
      blocks_.back()->read([this](std::span<const T> rows) {
        if (!rows.empty()) spans_.push_back(rows);
        size_ += rows.size();
      });
    });
  }

  [[nodiscard]] Iterator begin() const { return Iterator(spans_); }
  [[nodiscard]] Iterator end() const { return {}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// The rows as they lie in memory. None of the spans is empty.
  [[nodiscard]] std::span<const std::span<const T>> spans() const { return spans_; }

  /// The rows as one array, which the member may change. The first call copies them there, and makes earlier
  /// iterators and spans invalid.
  [[nodiscard]] std::span<T> contiguous() {
    if (!blocks_.empty()) {
      charge_ = member_.reserve(size_ * sizeof(T), "a gang member's rows");
      array_.reserve(size_);
      for (auto& block : blocks_) {
        std::exchange(block, nullptr)->read([this](std::span<const T> rows) {
          if constexpr (!serial::Flat<T>)
            charge_.absorb(member_.reserve(serial::heap_bytes_of_rows(rows), "a gang member's rows"));
          array_.append(rows);
        });
      }
      blocks_.clear();
      spans_.assign(size_ > 0 ? 1 : 0, array_.span());
    }
    return array_.span();
  }

 private:
  using Block = rdd::ObjectBlock<T>;

  std::shared_ptr<const Block> block_of(rdd::Call& call, PartitionId partition) const {
    const storage::BlockId id{call.input_step(0).dataset, partition};
    const auto cached = [&] { return std::dynamic_pointer_cast<const Block>(call.task().cached(id)); };
    if (auto block = cached()) return block;
    const auto copy = std::make_shared<Block>(storage::BlockId{call.step().dataset, partition});
    rdd::read<T>(call, 0, partition, [&](std::span<const T> rows) {
      if (!copy->try_append(call.task().site().space.budget, rows)) member_.refuse_for_memory("a gang member's rows");
    });
    auto block = cached();
    return block ? block : copy;
  }

  executor::GangMember& member_;
  std::vector<std::shared_ptr<const Block>> blocks_;
  storage::Charge charge_;
  RowVector<T> array_;
  std::vector<std::span<const T>> spans_;
  std::size_t size_ = 0;
};

}  // namespace sluice
