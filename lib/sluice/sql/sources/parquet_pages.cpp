#include "sluice/sql/sources/parquet_pages.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <stdexcept>

#include "sluice/base/units.hpp"
#include "sluice/sql/sources/parquet_snappy.hpp"

namespace sluice::sql {

/// Feeds the library's parser of page headers. It reads each page just when it is needed, with the next header, into
/// pooled memory. So the bytes are still in the cache when they are decoded, and a skipped page is never read.
class ChunkStream final : public arrow::io::InputStream {
 public:
  ChunkStream(const io::FileReader& file, const parquet::ColumnChunkMetaData& chunk, std::uint64_t& bytes_read)
      : file_(file), bytes_read_(bytes_read) {
    std::int64_t start = chunk.data_page_offset();
    const std::int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
    if (dictionary > 0 && (dictionary < start || start == 0)) start = dictionary;
    const std::uint64_t size = file.file().size;
    position_ = static_cast<std::uint64_t>(start);
    const auto length = static_cast<std::uint64_t>(chunk.total_compressed_size());
    if (position_ > size || length > size - position_) throw std::runtime_error("a column lies outside the file");
    end_ = std::min(size, position_ + length + kUncountedHeader);
  }

  /// So many of the next calls of Read(), each for a header or a page, give a size and no bytes.
  void skip(std::size_t reads) { skipped_reads_ = reads; }
  /// What holds the bytes of the last Read(), until the next call.
  [[nodiscard]] const std::shared_ptr<void>& window() const { return window_; }

  arrow::Result<std::string_view> Peek(std::int64_t wanted) override {
    // The library asks for more than usual only when a header did not fit what it was given.
    const std::size_t least =
        wanted > parquet::kDefaultPageHeaderSize ? static_cast<std::size_t>(wanted) : kUsualHeader;
    hold(least, least);
    return std::string_view(reinterpret_cast<const char*>(here()), window_end_ - position_);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t wanted) override {
    const std::size_t size = std::min(static_cast<std::uint64_t>(wanted), end_ - position_);
    const bool skips = skipped_reads_ > 0;
    if (skips)
      --skipped_reads_;
    else
      hold(size, std::max(size + kUsualHeader, kLeastRead));
    auto buffer = std::make_shared<arrow::Buffer>(skips ? nullptr : here(), static_cast<std::int64_t>(size));
    position_ += size;
    return buffer;
  }

  arrow::Result<std::int64_t> Read(std::int64_t /*wanted*/, void* /*out*/) override {
    return arrow::Status::NotImplemented("copying a page");
  }
  arrow::Result<std::int64_t> Tell() const override { return static_cast<std::int64_t>(position_); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  static constexpr std::size_t kUsualHeader = 512;
  static constexpr std::size_t kLeastRead = 16 * kKiB;
  /// parquet-mr before 1.2.9 left the dictionary's header out of a chunk's size.
  static constexpr std::size_t kUncountedHeader = 100;

  [[nodiscard]] const std::uint8_t* here() const {
    return static_cast<const std::uint8_t*>(window_.get()) + (position_ - window_first_);
  }

  /// Unless `least` bytes from here are at hand, reads `most`.
  void hold(std::size_t least, std::size_t most) {
    if (window_ && std::min(position_ + least, end_) <= window_end_) return;
    const std::size_t size = std::min<std::uint64_t>(most, end_ - position_);
    window_.reset();
    window_ = allocate(size + kPagePadding);
    file_.read_at(position_, {static_cast<char*>(window_.get()), size});
    window_first_ = position_;
    window_end_ = position_ + size;
    bytes_read_ += size;
  }

  const io::FileReader& file_;
  std::uint64_t& bytes_read_;
  std::uint64_t position_ = 0;
  std::uint64_t end_ = 0;
  std::shared_ptr<void> window_;
  std::uint64_t window_first_ = 0;
  std::uint64_t window_end_ = 0;
  std::size_t skipped_reads_ = 0;
};

namespace {

using Stored = parquet::Encoding;

PageBytes bytes_of(const parquet::Page& page) { return {page.data(), static_cast<std::size_t>(page.size())}; }

/// Removes `size` bytes from the front of `bytes`, and returns them.
PageBytes cut_front(PageBytes& bytes, std::size_t size) {
  if (size > bytes.size()) throw std::runtime_error("a page's levels are longer than the page");
  return std::exchange(bytes, bytes.subspan(size)).first(size);
}

PageBytes cut_counted(PageBytes& bytes) {
  const auto size = load_unaligned<std::uint32_t>(cut_front(bytes, sizeof(std::uint32_t)).data());
  return cut_front(bytes, size);
}

DecodedPage::Kind kind_of(Stored::type encoding) {
  switch (encoding) {
    case Stored::PLAIN:
      return DecodedPage::Kind::plain;
    case Stored::PLAIN_DICTIONARY:
    case Stored::RLE_DICTIONARY:
      return DecodedPage::Kind::indices;
    case Stored::RLE:
      return DecodedPage::Kind::boolean_runs;
    default:
      throw std::runtime_error("a page has an encoding that the footer does not list");
  }
}

}  // namespace

PageSource::PageSource(const ChunkSource& source, const parquet::ColumnChunkMetaData& chunk, bool has_levels)
    : stream_(std::make_shared<ChunkStream>(source.file, chunk, source.bytes_read)),
      reservation_(source.workspace),
      has_levels_(has_levels),
      is_snappy_(chunk.compression() == parquet::Compression::SNAPPY),
      library_decompresses_(!is_snappy_ && chunk.compression() != parquet::Compression::UNCOMPRESSED) {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(source.verify_checksums);
  const bool always_compressed =
      source.metadata.writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
  // Other codecs' pages are copied out of the library's buffer, which it reuses, and which has no padding.
  reader_ = parquet::PageReader::Open(stream_, chunk.num_values(),
                                      is_snappy_ ? parquet::Compression::UNCOMPRESSED : chunk.compression(), properties,
                                      always_compressed);
  reader_->set_data_page_filter([this](const parquet::DataPageStats& header) {
    const std::size_t end = next_row_ + static_cast<std::size_t>(header.num_values);
    if (end > wanted_row_) return false;
    next_row_ = end;
    stream_->skip(1);
    return true;
  });
}

PageSource::~PageSource() = default;

bool PageSource::can_read(const parquet::ColumnChunkMetaData& chunk, bool has_levels) {
  const auto& encodings = chunk.encodings();
  const auto lists = [&](Stored::type encoding) { return std::ranges::count(encodings, encoding); };
  if (encodings.empty() || (has_levels && lists(Stored::BIT_PACKED) > 0 && lists(Stored::RLE) == 0)) return false;
  return lists(Stored::PLAIN) + lists(Stored::PLAIN_DICTIONARY) + lists(Stored::RLE_DICTIONARY) + lists(Stored::RLE) +
             lists(Stored::BIT_PACKED) ==
         std::ssize(encodings);
}

DecodedPage PageSource::next(std::size_t row) {
  wanted_row_ = row;
  const std::shared_ptr<parquet::Page> stored = reader_->NextPage();
  if (!stored) throw std::runtime_error("a column has fewer rows than the footer says");
  if (stored->type() == parquet::PageType::DICTIONARY_PAGE && (next_row_ > 0 || dictionary_bytes_ > 0))
    throw std::runtime_error("a column's dictionary is not its first page");
  DecodedPage page;
  if (stored->type() != parquet::PageType::DICTIONARY_PAGE) {
    take_data_page(*stored, page);
    return page;
  }
  page.kind = DecodedPage::Kind::dictionary;
  page.rows = static_cast<std::size_t>(dynamic_cast<const parquet::DictionaryPage&>(*stored).num_values());
  take_values(bytes_of(*stored), is_snappy_, page);
  dictionary_bytes_ = page.values.size() + page.rows * sizeof(Text) + kPagePadding;
  return page;
}

void PageSource::take_data_page(const parquet::Page& stored, DecodedPage& page) {
  const auto& data = dynamic_cast<const parquet::DataPage&>(stored);
  page.kind = kind_of(data.encoding());
  page.rows = static_cast<std::size_t>(data.num_values());
  page.first_row = std::exchange(next_row_, next_row_ + page.rows);
  PageBytes bytes = bytes_of(stored);
  if (const auto* first = dynamic_cast<const parquet::DataPageV1*>(&stored)) {
    take_values(bytes, is_snappy_, page);
    if (has_levels_ && first->definition_level_encoding() != Stored::RLE)
      throw std::runtime_error("a page's levels have an encoding that the footer does not list");
    if (has_levels_) page.levels = cut_counted(page.values);
  } else {
    const auto& second = dynamic_cast<const parquet::DataPageV2&>(stored);
    cut_front(bytes, static_cast<std::size_t>(second.repetition_levels_byte_length()));
    DecodedPage levels;
    take_values(cut_front(bytes, static_cast<std::size_t>(second.definition_levels_byte_length())), false, levels);
    if (has_levels_) page.levels = levels.values;
    page.levels_owner = std::move(levels.owner);
    take_values(bytes, is_snappy_ && second.is_compressed(), page);
  }
  if (page.kind == DecodedPage::Kind::boolean_runs && !page.values.empty()) page.values = cut_counted(page.values);
}

void PageSource::take_values(PageBytes stored, bool is_snappy, DecodedPage& page) {
  bool inflates = is_snappy && !stored.empty();
  if (const auto literal = inflates ? snappy_literal(stored) : std::nullopt) {
    stored = *literal;
    inflates = false;
  }
  const std::size_t size = inflates ? snappy_size(stored) : stored.size();
  reservation_.cover(dictionary_bytes_ + stored.size() + size);
  if (!inflates && !library_decompresses_) {
    page.values = stored;
    page.owner = stream_->window();
    return;
  }
  std::shared_ptr<void> memory = allocate(size + kPagePadding);
  auto* const bytes = static_cast<std::uint8_t*>(memory.get());
  if (inflates)
    decompress_snappy(stored, bytes);
  else
    std::ranges::copy(stored, bytes);
  page.values = {bytes, size};
  page.owner = std::move(memory);
}

std::optional<std::size_t> count_dictionary(const io::FileReader& file, const parquet::ColumnChunkMetaData& chunk) {
  if (!chunk.has_dictionary_page()) return {};
  std::uint64_t bytes_read = 0;
  const auto stream = std::make_shared<ChunkStream>(file, chunk, bytes_read);
  stream->skip(SIZE_MAX);
  const auto page =
      parquet::PageReader::Open(stream, chunk.num_values(), parquet::Compression::UNCOMPRESSED)->NextPage();
  const auto* dictionary = dynamic_cast<const parquet::DictionaryPage*>(page.get());
  if (dictionary == nullptr) return {};
  return static_cast<std::size_t>(dictionary->num_values());
}

}  // namespace sluice::sql
