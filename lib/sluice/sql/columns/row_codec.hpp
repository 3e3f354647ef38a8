// The format of columns/codec.hpp, for some of a batch's rows, and for many pieces read into one column.
#pragma once
#include "sluice/serial/stream.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// As write_columns(take(batch, rows)).
void write_rows(serial::Writer& writer, const Batch& batch, Selection rows);

class ColumnReader {
 public:
  /// It grows past `capacity` if it must.
  ColumnReader(const Type& type, std::size_t capacity);

  void read(serial::Reader& reader, std::size_t rows);
  /// Call it once.
  [[nodiscard]] VectorPtr finish();

 private:
  NewVector vector_;  // its size is the capacity until it is finished
  TextHeap heap_;
  std::vector<std::unique_ptr<ColumnReader>> children_;
  std::size_t capacity_;
  std::size_t size_ = 0;
};

}  // namespace sluice::sql
