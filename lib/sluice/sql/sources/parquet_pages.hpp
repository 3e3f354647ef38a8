// The pages of one Parquet column chunk, read and decompressed one at a time.
#pragma once
#include <memory>
#include <optional>

#include "sluice/io/file_reader.hpp"
#include "sluice/sql/sources/parquet_runs.hpp"
#include "sluice/storage/workspace.hpp"

namespace parquet {
class ColumnChunkMetaData;
class FileMetaData;
class Page;
class PageReader;
}  // namespace parquet

namespace sluice::sql {

/// It all outlives whatever reads the chunk.
struct ChunkSource {
  const io::FileReader& file;
  const parquet::FileMetaData& metadata;
  storage::Workspace& workspace;
  std::uint64_t& bytes_read;
  bool verify_checksums;
};

/// Of a column that is not nested, so each row has one level and at most one value.
struct DecodedPage {
  enum class Kind : std::uint8_t { dictionary, plain, indices, boolean_runs };

  Kind kind = Kind::plain;
  std::size_t first_row = 0;  ///< in the chunk
  std::size_t rows = 0;       ///< or a dictionary's entries
  std::optional<PageBytes> levels = {};
  PageBytes values = {};
  std::shared_ptr<const void> owner = {};  ///< of `values`
  std::shared_ptr<const void> levels_owner = {};
};

class ChunkStream;

/// Damage throws a std::exception that does not name the file.
class PageSource {
 public:
  PageSource(const ChunkSource& source, const parquet::ColumnChunkMetaData& chunk, bool has_levels);
  PageSource(const PageSource&) = delete;
  PageSource& operator=(const PageSource&) = delete;
  ~PageSource();

  /// Whether the chunk has only the encodings that a DecodedPage can.
  [[nodiscard]] static bool can_read(const parquet::ColumnChunkMetaData& chunk, bool has_levels);

  /// The dictionary if that comes first, or else the page that holds `row`. Of those between, only headers are read.
  [[nodiscard]] DecodedPage next(std::size_t row);

 private:
  void take_values(PageBytes stored, bool is_snappy, DecodedPage& page);
  void take_data_page(const parquet::Page& stored, DecodedPage& page);

  std::shared_ptr<ChunkStream> stream_;
  std::unique_ptr<parquet::PageReader> reader_;
  storage::Reservation reservation_;
  bool has_levels_;
  bool is_snappy_;
  bool library_decompresses_;
  std::size_t dictionary_bytes_ = 0;
  std::size_t wanted_row_ = 0;
  std::size_t next_row_ = 0;
};

/// From the header of the chunk's dictionary, if it has one.
[[nodiscard]] std::optional<std::size_t> count_dictionary(const io::FileReader& file,
                                                          const parquet::ColumnChunkMetaData& chunk);

}  // namespace sluice::sql
