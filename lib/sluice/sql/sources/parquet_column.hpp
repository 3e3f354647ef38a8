// Decodes the wanted rows of one flat Parquet column chunk straight into vectors.
#pragma once
#include "sluice/sql/sources/parquet_pages.hpp"
#include "sluice/sql/sources/parquet_plain.hpp"

namespace sluice::sql {

/// One column of one row group.
class ChunkReader {
 public:
  virtual ~ChunkReader() = default;
  /// `rows` count from `first`, and are under kBatchRows. Each call asks for later rows than the last.
  [[nodiscard]] virtual VectorPtr read(std::size_t first, Selection rows) = 0;
};

/// Dictionary-encoded strings stay so, and share one base. PageSource::can_read() must allow the chunk.
[[nodiscard]] std::unique_ptr<ChunkReader> decode_chunk(const ChunkSource& source,
                                                        const parquet::ColumnChunkMetaData& chunk,
                                                        const PlainDecoder& plain, bool has_levels);

}  // namespace sluice::sql
