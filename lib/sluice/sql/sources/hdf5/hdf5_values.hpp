// Between values as HDF5 lays them out and vectors.
#pragma once
#include <memory_resource>
#include <optional>

#include "sluice/io/hdf5_conversion.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// The type that holds every value: unsigned numbers get the next wider one, and each axis is an array. Nothing for
/// references and the like.
[[nodiscard]] std::optional<Type> type_for(const io::StoredType& stored);

/// Throws io::Hdf5Error if the types do not fit, or `type` would change a value.
[[nodiscard]] VectorPtr decode_hdf5(const io::StoredType& stored, const Type& type, io::Source from, std::size_t count);

[[nodiscard]] bool fits_hdf5(const Type& type);
/// How a type is stored. Arrays are ragged, unless there is an `example` of a value, whose lengths they then have.
[[nodiscard]] io::RecordType record_type_for(const Type& type, const Value& example);

/// Writes `count` rows from `first` on. Strings and ragged arrays go to `heap`. Throws io::Hdf5Error for a null.
void encode_hdf5(const io::RecordType& record, const Vector& vector, std::size_t first, std::size_t count,
                 io::Target to, std::pmr::memory_resource& heap);

}  // namespace sluice::sql
