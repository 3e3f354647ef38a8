// A partition as a range that the user's code pulls rows from.
#pragma once
#include <iterator>

#include "sluice/executor/fiber.hpp"
#include "sluice/rdd/flow.hpp"

namespace sluice::rdd {

/// Turns an input that pushes batches into one that is asked for them, by running it on a fiber.
class Puller {
 public:
  struct Batch {
    const void* rows = nullptr;
    std::size_t count = 0;
  };

  Puller(Call& call, std::size_t input);

  /// Valid until the next call. Empty at the end.
  [[nodiscard]] Batch next();
  /// Throws UsageError if there were rows and all have been read: a second pass would silently find none.
  void refuse_second_pass() const;

 private:
  Call& call_;
  Batch batch_;
  bool had_rows_ = false;
  bool ended_ = false;
  executor::Fiber fiber_;
};

}  // namespace sluice::rdd

namespace sluice {

/// An input range: it can be read once, and a row is valid until the next one is asked for.
template <class T>
class Rows {
 public:
  using value_type = T;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = const T*;
    using reference = const T&;

    Iterator() = default;
    explicit Iterator(Rows& rows) : rows_(rows.empty() ? nullptr : &rows) {}

    const T& operator*() const { return *rows_->next_; }
    const T* operator->() const { return rows_->next_; }
    Iterator& operator++() {
      ++rows_->next_;
      if (rows_->empty()) rows_ = nullptr;
      return *this;
    }
    std::optional<T> operator++(int) {
      std::optional<T> row(**this);
      ++*this;
      return row;
    }
    friend bool operator==(const Iterator&, const Iterator&) = default;

   private:
    Rows* rows_ = nullptr;
  };

  Rows(rdd::Call& call, std::size_t input) : puller_(call, input) {}

  [[nodiscard]] Iterator begin() {
    puller_.refuse_second_pass();
    return Iterator(*this);
  }
  [[nodiscard]] Iterator end() const { return {}; }

  /// Whether no rows are left.
  [[nodiscard]] bool empty() { return next_ == end_ && !pull(); }
  /// The next row, or null at the end.
  [[nodiscard]] const T* next() { return empty() ? nullptr : next_++; }
  /// The next rows that lie side by side; none at the end.
  [[nodiscard]] std::span<const T> next_batch() {
    if (empty()) return {};
    return {std::exchange(next_, end_), end_};
  }

 private:
  bool pull() {
    const auto batch = puller_.next();
    next_ = static_cast<const T*>(batch.rows);
    end_ = next_ + batch.count;
    return batch.count > 0;
  }

  const T* next_ = nullptr;
  const T* end_ = nullptr;
  rdd::Puller puller_;
};

}  // namespace sluice
