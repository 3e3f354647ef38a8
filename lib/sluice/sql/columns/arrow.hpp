// Types, vectors and batches to and from Apache Arrow's.
#pragma once
#include <string>

#include "sluice/sql/columns/vector.hpp"

namespace arrow {
class Array;
class DataType;
class Field;
class RecordBatch;
class Schema;
}  // namespace arrow

namespace sluice::sql {

/// As Spark maps them. Timestamps are labelled with `time_zone`.
[[nodiscard]] std::shared_ptr<arrow::DataType> to_arrow(const Type& type, const std::string& time_zone = "UTC");
[[nodiscard]] std::shared_ptr<arrow::Schema> to_arrow(const Schema& schema, const std::string& time_zone = "UTC");
/// `type` is to_arrow() of the vector's, which may have any encoding. The array may share the vector's memory.
[[nodiscard]] std::shared_ptr<arrow::Array> to_arrow(const VectorPtr& vector,
                                                     const std::shared_ptr<arrow::DataType>& type);
[[nodiscard]] std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch,
                                                           const std::shared_ptr<arrow::Schema>& schema);

/// A type that Spark lacks widens to one that holds its values: uint64 to decimal(20,0), a half float to a float,
/// a time of day to an interval. Only nanoseconds are lost. Refuses unions, and decimals of over 38 digits.
[[nodiscard]] Type from_arrow(const arrow::DataType& type);
[[nodiscard]] Field from_arrow(const arrow::Field& field);
[[nodiscard]] Schema from_arrow(const arrow::Schema& schema);
/// A flat copy. The array must be valid, as by ValidateFull().
[[nodiscard]] VectorPtr from_arrow(const arrow::Array& array);
[[nodiscard]] Batch from_arrow(const arrow::RecordBatch& batch);

}  // namespace sluice::sql
