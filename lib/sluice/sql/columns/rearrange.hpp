// Making vectors of other vectors' rows. All of these take any type and any encoding.
#pragma once
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Stands for a null in the selection of take_or_null().
inline constexpr std::uint32_t kNoRow = ~std::uint32_t{0};

/// The same vector if it is flat already.
[[nodiscard]] VectorPtr flatten(const VectorPtr& vector);
/// Flat or constant.
[[nodiscard]] VectorPtr without_dictionary(const VectorPtr& vector);
/// Keeps the encoding. The bytes of strings and the children of lists are shared, not copied.
[[nodiscard]] VectorPtr take(const VectorPtr& vector, Selection rows);
[[nodiscard]] Batch take(const Batch& batch, Selection rows);
/// Flat.
[[nodiscard]] VectorPtr take_or_null(const VectorPtr& vector, Selection rows);
/// Copies no values.
[[nodiscard]] VectorPtr slice(const VectorPtr& vector, std::size_t first, std::size_t count);
[[nodiscard]] Batch slice(const Batch& batch, std::size_t first, std::size_t count);
/// Flat. It shares the bytes of the parts' strings.
[[nodiscard]] VectorPtr concatenate(const Type& type, std::span<const VectorPtr> parts);
/// There must be at least one.
[[nodiscard]] Batch concatenate(std::span<const Batch> batches);
/// Flat, and keeps alive no memory but that of its own rows. Use it on what is held for long.
[[nodiscard]] VectorPtr compact(const VectorPtr& vector);
[[nodiscard]] Batch compact(const Batch& batch);
/// What compact() would hold.
[[nodiscard]] std::size_t bytes_of(const Vector& vector);
[[nodiscard]] std::size_t bytes_of(const Batch& batch);

/// The positions at which a boolean vector is true and not null. `out` has room for all its rows; returns how many.
std::size_t select_true(const Vector& condition, std::uint32_t* out);
/// 0, 1, 2 and so on, valid until the thread next asks for more.
[[nodiscard]] Selection all_rows(std::size_t count);

}  // namespace sluice::sql
