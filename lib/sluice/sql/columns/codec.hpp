// Types, values and batches as bytes, for other ranks, the cache and checkpoints.
#pragma once
#include "sluice/serial/codec.hpp"
#include "sluice/sql/columns/vector.hpp"

namespace sluice::sql {

/// Without the columns' types, which the reader must know.
void write_columns(serial::Writer& writer, const Batch& batch);
/// The columns are flat, and own their memory.
[[nodiscard]] Batch read_columns(serial::Reader& reader, std::span<const Type> types, std::size_t rows);

}  // namespace sluice::sql

namespace sluice {

template <>
struct Codec<sql::Type> {
  static void encode(serial::Writer& writer, const sql::Type& type);
  static void decode(serial::Reader& reader, sql::Type& type);
};

template <>
struct Codec<sql::Value> {
  static void encode(serial::Writer& writer, const sql::Value& value);
  static void decode(serial::Reader& reader, sql::Value& value);
};

template <>
struct Codec<sql::Batch> {
  static void encode(serial::Writer& writer, const sql::Batch& batch);
  static void decode(serial::Reader& reader, sql::Batch& batch);
};

}  // namespace sluice
