// The conversions of single numbers.
#pragma once
#include "sluice/io/hdf5_conversion.hpp"

namespace sluice::io {

[[nodiscard]] Conversion number_conversion(const StoredType& stored, Number wanted);

/// Missing values become NaN, and are an error for integers. Scaled values are worked out as doubles, and rounded to a
/// floating-point `wanted`.
[[nodiscard]] Conversion unpacking_conversion(const StoredType& stored, Number wanted, const Packing& packing);

[[nodiscard]] std::function<bool(const std::byte*)> missing_test(const StoredType& stored, const Packing& packing);

}  // namespace sluice::io
