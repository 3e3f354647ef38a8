// An immutable array that can be part of a row.
#pragma once
#include <memory>
#include <span>

#include "sluice/base/row_vector.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::graph {

/// Copies share their elements, so a whole partition passes from step to step, and from the cache to a gang, for the
/// price of a pointer.
template <class T>
class Column {
 public:
  Column() = default;
  explicit Column(RowVector<T> values) : owner_(std::make_shared<const RowVector<T>>(std::move(values))) {
    values_ = owner_->span();
  }

  /// Holds make(0) to make(size - 1), which are called in that order.
  template <class Make>
  [[nodiscard]] static Column generate(std::size_t size, Make make) {
    RowVector<T> values;
    values.reserve(size);
    for (std::size_t i = 0; i < size; ++i) values.emplace_back(make(i));
    return Column(std::move(values));
  }
  [[nodiscard]] static Column copy_of(std::span<const T> source) {
    RowVector<T> values;
    values.append(source);
    return Column(std::move(values));
  }

  [[nodiscard]] const T& operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] std::span<const T> span() const { return values_; }

 private:
  std::shared_ptr<const RowVector<T>> owner_;
  std::span<const T> values_;
};

}  // namespace sluice::graph

template <class T>
struct sluice::Codec<sluice::graph::Column<T>> {
  static void encode(serial::Writer& writer, const graph::Column<T>& column) {
    writer.write_size(column.size());
    serial::encode_rows(writer, column.span());
  }

  static void decode(serial::Reader& reader, graph::Column<T>& column) {
    const std::size_t size = reader.read_size();
    if constexpr (serial::Flat<T>) {
      RowVector<T> values;
      values.resize_for_overwrite(size);
      reader.read(values.data(), size * sizeof(T));
      column = graph::Column<T>(std::move(values));
    } else {
      column = graph::Column<T>::generate(size, [&reader](std::size_t /*i*/) { return serial::decode<T>(reader); });
    }
  }
};
