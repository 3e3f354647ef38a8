// Between a DataFrame's batches and rows of a C++ type, on the driver and in RDDs.
#pragma once
#include "sluice/rdd/rdd.hpp"
#include "sluice/sql/api/session.hpp"
#include "sluice/sql/columns/codec.hpp"

namespace sluice::sql {
namespace detail {

/// A row that is no tuple or struct is as a tuple of one.
template <class T>
struct RowType {
  static_assert(HasColumnType<T> && !serial::Borrowed<T>,
                "Sluice: a DataFrame's row is made of numbers, std::string, Date, Timestamp, std::optional, "
                "std::vector, std::array, std::map, tuples and plain structs.");
  static constexpr bool kByName = serial::Product<T> && std::is_aggregate_v<T>;

  static Type type() {
    if constexpr (serial::Product<T>)
      return ColumnType<T>::type();
    else
      return Type::structure({field_of<T>("value")});
  }
  static Schema schema() {
    const Type row = type();
    return {row.fields().begin(), row.fields().end()};
  }

  static T read(const Batch& batch, const Schema& schema, std::size_t row) {
    if constexpr (serial::Product<T>)
      return ColumnType<T>::read(batch.columns, schema, row);
    else
      return read_value<T>(*batch.columns[0], row, schema[0].name);
  }
};

/// Gathers rows into batches. Call flush() after the last.
template <class T>
class BatchMaker {
 public:
  explicit BatchMaker(BatchSink sink) : sink_(sink) {}

  void add(const T& row) {
    constexpr std::size_t kMostBytes = 4 * kMiB;
    if constexpr (serial::Product<T>) {
      ColumnType<T>::add(builder_, row);
    } else {
      ColumnType<T>::add(builder_.child(), row);
      builder_.close_nested();
    }
    bytes_ += serial::heap_bytes(row);
    if (builder_.size() == kBatchRows || bytes_ > kMostBytes) flush();
  }

  void flush() {
    const VectorPtr rows = builder_.finish();
    bytes_ = 0;
    if (rows->size > 0) sink_({rows->children, rows->size});
  }

 private:
  BatchSink sink_;
  VectorBuilder builder_{RowType<T>::type()};
  std::size_t bytes_ = 0;
};

template <class T>
struct ToBatches {
  using Row = Batch;

  void operator()(rdd::Call& call, rdd::Sink<Batch> sink) const {
    const auto pass_on = [sink](const Batch& batch) { sink.one(batch); };
    BatchMaker<T> maker(pass_on);
    rdd::read<T>(call, [&maker](std::span<const T> rows) {
      for (const T& row : rows) maker.add(row);
    });
    maker.flush();
  }
};

template <class T>
struct FromBatches {
  using Row = T;
  Schema schema;

  void operator()(rdd::Call& call, rdd::Sink<T> sink) const {
    rdd::Batcher<T> out(call, sink);
    rdd::read<Batch>(call, [&](std::span<const Batch> batches) {
      for (const Batch& batch : batches)
        out.generate(batch.rows, [&](std::size_t row) { return RowType<T>::read(batch, schema, row); });
    });
    out.flush();
  }
};

}  // namespace detail

template <class T>
std::vector<T> DataFrame::collect() const {
  const DataFrame typed = fitted(detail::RowType<T>::type(), detail::RowType<T>::kByName);
  const Schema fields = typed.schema();
  std::vector<T> rows;
  for (const Batch& batch : collect_as(typed))
    for (std::size_t row = 0; row < batch.rows; ++row) rows.push_back(detail::RowType<T>::read(batch, fields, row));
  return rows;
}

template <class T>
Rdd<T> DataFrame::to_rdd() const {
  const DataFrame typed = fitted(detail::RowType<T>::type(), detail::RowType<T>::kByName);
  return Rdd<T>(rdd::derive(typed.dataset(), "to_rdd", rdd::recipe<detail::FromBatches<T>>(typed.schema())));
}

template <class T>
DataFrame Session::create_data_frame(const std::vector<T>& rows, const DataFrame::Names& names) const {
  std::vector<Batch> batches;
  const auto keep = [&batches](const Batch& batch) { batches.push_back(batch); };
  detail::BatchMaker<T> maker(keep);
  for (const T& row : rows) maker.add(row);
  maker.flush();
  const DataFrame frame = create_data_frame(detail::RowType<T>::schema(), std::move(batches));
  return names.empty() ? frame : frame.to_df(names);
}

template <class T>
DataFrame Session::create_data_frame(const Rdd<T>& rows, const DataFrame::Names& names) const {
  const DataFrame frame = of_dataset(detail::RowType<T>::schema(),
                                     rdd::derive(rows.dataset(), "to_df", rdd::recipe<detail::ToBatches<T>>()));
  return names.empty() ? frame : frame.to_df(names);
}

}  // namespace sluice::sql
