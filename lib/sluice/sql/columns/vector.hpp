// Columns of a few thousand rows, which is how data moves between operators and through functions.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sluice/base/function_ref.hpp"
#include "sluice/sql/columns/text.hpp"
#include "sluice/sql/types/type.hpp"
#include "sluice/sql/types/value.hpp"

namespace sluice::sql {

/// The rows that sources and operators aim to put in a batch. Nothing may rely on it as a limit.
inline constexpr std::size_t kBatchRows = 4096;

/// Positions of rows.
using Selection = std::span<const std::uint32_t>;

/// The stretch of the children that is one array or map. Stretches may overlap, and lie in any order.
struct ListEntry {
  std::uint32_t first;
  std::uint32_t count;
};

enum class Encoding : std::uint8_t {
  flat,
  constant,    ///< laid out as one flat row, which stands for all
  dictionary,  ///< `data` holds 32-bit positions in `base`, which has the nulls
};

struct Vector;
/// Once it is const, a vector never changes, keeps all its memory alive, and may be held and shared by anyone.
using VectorPtr = std::shared_ptr<const Vector>;
using NewVector = std::shared_ptr<Vector>;

struct Vector {
  Type type;
  Encoding encoding = Encoding::flat;
  std::size_t size = 0;
  /// By Physical: integers, floats, Text, Interval or ListEntry. A null row holds some valid value, so a loop that
  /// cannot fail need not skip it. At least 32 bytes past the end can be read and written.
  void* data = nullptr;
  /// A byte a row, 1 for null and otherwise 0. Without it no row is null.
  std::uint8_t* nulls = nullptr;
  /// One for each of type.fields(), always flat. A struct's have its rows.
  std::vector<VectorPtr> children;
  VectorPtr base;  ///< flat
  /// The memory of `data` and `nulls`, if it is not the vector's own.
  std::shared_ptr<const void> borrowed;
  std::shared_ptr<const void> own_nulls;
  /// The memory that long strings point into.
  std::vector<std::shared_ptr<const void>> heaps;

  [[nodiscard]] bool is_flat() const { return encoding == Encoding::flat; }
  [[nodiscard]] bool is_constant() const { return encoding == Encoding::constant; }
  [[nodiscard]] bool is_dictionary() const { return encoding == Encoding::dictionary; }

  template <class T>
  [[nodiscard]] const T* values() const {
    return static_cast<const T*>(data);
  }
  template <class T>
  [[nodiscard]] T* values() {
    return static_cast<T*>(data);
  }

  // These four serve any encoding, a row at a time.

  /// The vector that is laid out flat: this one, or its base.
  [[nodiscard]] const Vector& stored() const { return is_dictionary() ? *base : *this; }
  /// Where a row is in stored().
  [[nodiscard]] std::size_t place(std::size_t row) const {
    return is_flat() ? row : is_constant() ? 0 : values<std::uint32_t>()[row];
  }
  [[nodiscard]] bool is_null(std::size_t row) const {
    return stored().nulls != nullptr && stored().nulls[place(row)] != 0;
  }
  template <class T>
  [[nodiscard]] const T& at(std::size_t row) const {
    return stored().values<T>()[place(row)];
  }

  /// Gives it nulls of its own, the same as it had, and returns them.
  std::uint8_t* writable_nulls();
  void set_null(std::size_t row) { (own_nulls ? nulls : writable_nulls())[row] = 1; }
  /// Lets its strings point where `other`'s do.
  void share_heaps(const Vector& other);
};

/// Flat, with no nulls or children, and with its data not initialised.
[[nodiscard]] NewVector make_vector(const Type& type, std::size_t size);
[[nodiscard]] VectorPtr make_constant(const Type& type, const Value& value, std::size_t size);
/// `size` copies of one row.
[[nodiscard]] VectorPtr repeat(const VectorPtr& vector, std::size_t row, std::size_t size);
/// Its positions are not initialised. `base` must be flat.
[[nodiscard]] NewVector make_dictionary(VectorPtr base, std::size_t size);
/// Shares the memory of `vector`, and may be given another type of the same Physical, children, or more nulls.
[[nodiscard]] NewVector alias(const VectorPtr& vector);

/// Bytes aligned to 16, from a pool of the thread's.
[[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes);

/// Holds the bytes of the strings that are written into one vector.
class TextHeap {
 public:
  explicit TextHeap(Vector& vector) : vector_(vector) {}

  /// Copies `text`.
  [[nodiscard]] Text add(std::string_view text) {
    if (text.size() <= Text::kInline) return Text(text);
    return Text({static_cast<const char*>(std::memcpy(claim(text.size()), text.data(), text.size())), text.size()});
  }
  /// Room for the caller to fill, which lasts as long as the vector. Throws SqlError past 2 GiB.
  [[nodiscard]] char* claim(std::size_t size) {
    if (size > left_) [[unlikely]]
      grow(size);
    left_ -= size;
    return std::exchange(next_, next_ + size);
  }

 private:
  void grow(std::size_t size);

  Vector& vector_;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t block_ = 0;
};

struct Batch {
  std::vector<VectorPtr> columns;  ///< there may be none
  std::size_t rows = 0;
};

using BatchSink = FunctionRef<void(const Batch&)>;

/// Calls visit(T{}) with the C++ type of a Physical other than a struct.
template <class Visit>
decltype(auto) with_physical(Physical physical, Visit&& visit) {
  switch (physical) {
    case Physical::int8:
      return visit(std::int8_t{});
    case Physical::int16:
      return visit(std::int16_t{});
    case Physical::int32:
      return visit(std::int32_t{});
    case Physical::int64:
      return visit(std::int64_t{});
    case Physical::int128:
      return visit(Int128{});
    case Physical::float32:
      return visit(float{});
    case Physical::float64:
      return visit(double{});
    case Physical::text:
      return visit(Text{});
    case Physical::interval:
      return visit(Interval{});
    default:
      return visit(ListEntry{});
  }
}

}  // namespace sluice::sql
