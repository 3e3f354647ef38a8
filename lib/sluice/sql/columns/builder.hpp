// Filling a vector a row at a time, and reading one so.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Copies all that it is given, so the vector owns its memory.
class VectorBuilder {
 public:
  explicit VectorBuilder(Type type, std::size_t expected_rows = 0);
  VectorBuilder(VectorBuilder&&) noexcept;
  VectorBuilder& operator=(VectorBuilder&&) noexcept;
  ~VectorBuilder();

  [[nodiscard]] const Type& type() const { return vector_->type; }
  [[nodiscard]] std::size_t size() const { return vector_->size; }
  /// What it has allocated.
  [[nodiscard]] std::size_t bytes() const;

  /// T is the type's physical one, and not Text.
  template <class T>
  void add(T value) {
    if (size() == capacity_) [[unlikely]]
      reserve(size() + 1);
    vector_->values<T>()[vector_->size++] = value;
  }
  void add_text(std::string_view text) { add(heap_->add(text)); }
  void add_null();
  void add_value(const Value& value);
  void add_row(const Vector& from, std::size_t row);
  void add_rows(const Vector& from, Selection rows);
  void add_all(const Vector& from);

  /// Fill these with an array's elements, a map's entries or a struct's fields, and then call close_nested().
  [[nodiscard]] VectorBuilder& child(std::size_t index = 0) { return children_[index]; }
  void close_nested();

  /// The rows so far, until the next change.
  [[nodiscard]] const Vector& peek();
  /// Leaves the builder empty.
  [[nodiscard]] VectorPtr finish();

 private:
  void reserve(std::size_t rows);
  std::uint8_t* nulls();

  NewVector vector_;
  std::unique_ptr<TextHeap> heap_;
  std::vector<VectorBuilder> children_;
  std::size_t capacity_ = 0;
  std::size_t closed_ = 0;  // the children's rows that belong to closed lists
  std::size_t text_bytes_ = 0;
};

[[nodiscard]] Value value_at(const Vector& vector, std::size_t row);
[[nodiscard]] VectorPtr vector_of(const Type& type, std::span<const Value> values);

}  // namespace sluice::sql
