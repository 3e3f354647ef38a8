#include "sluice/io/hdf5_input.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/io/buffer.hpp"
#include "sluice/io/file_reader.hpp"
#include "sluice/io/hdf5_dataset.hpp"
#include "sluice/io/split_plan.hpp"

namespace sluice::io {
namespace {

// A band is the chunks that lie side by side over the same rows.
constexpr std::uint64_t kLargestRead = 256 * kMiB;
constexpr std::uint64_t kMostBandsPerRead = 256;  // HDF5 allocates kilobytes for each chunk in a read, however small

std::uint64_t rows_within(std::uint64_t bytes, std::uint64_t row_bytes) {
  return std::max<std::uint64_t>(1, bytes / row_bytes);
}

/// Whole bands, so that each chunk is decompressed once; only a band larger than kLargestRead takes several passes.
std::uint64_t rows_per_read(const Hdf5Dataset& dataset, std::uint64_t row_bytes) {
  const std::uint64_t piece_rows = rows_within(kPieceSize, row_bytes);
  const std::uint64_t band_rows = dataset.chunk_rows();
  if (band_rows == 0) return piece_rows;
  const std::uint64_t bands = std::clamp<std::uint64_t>(piece_rows / band_rows, 1, kMostBandsPerRead);
  return std::min(bands * band_rows, rows_within(kLargestRead, row_bytes));
}

/// Hands on rows of the stored type as pieces of the wanted type.
class PieceConverter {
 public:
  PieceConverter(const Hdf5Dataset& dataset, Number wanted)
      : dataset_(dataset),
        wanted_(wanted),
        piece_values_(rows_within(kPieceSize, dataset.row_width() * size_of(wanted)) * dataset.row_width()),
        converted_(wanted == dataset.type() ? 0 : piece_values_ * size_of(wanted)) {}

  void deliver(std::span<const std::byte> rows, std::uint64_t first_row,
               FunctionRef<void(std::span<const std::byte>)> consume) const {
    const Number stored = dataset_.type();
    const std::size_t values = rows.size() / size_of(stored);
    for (std::size_t done = 0; done < values; done += piece_values_) {
      const std::size_t count = std::min(piece_values_, values - done);
      const auto piece = rows.subspan(done * size_of(stored), count * size_of(stored));
      if (stored == wanted_) {
        consume(piece);
      } else if (const auto inexact = convert_exactly(stored, piece, wanted_, converted_.data())) {
        dataset_.fail(fmt::format("row {} holds {}, which {} cannot represent; read the dataset as {}",
                                  first_row + (done + inexact->index) / dataset_.row_width(), inexact->text,
                                  name_of(wanted_), name_of(stored)));
      } else {
        consume({converted_.data(), count * size_of(wanted_)});
      }
    }
  }

 private:
  const Hdf5Dataset& dataset_;
  Number wanted_;
  std::size_t piece_values_;
  AlignedBuffer converted_;
};

}  // namespace

std::vector<Hdf5Split> plan_hdf5_splits(const std::string& path, const std::string& dataset, Number wanted,
                                        SplitCount count) {
  const InputFile file = describe_file(path);
  const FileReader watched(file);
  const Hdf5Dataset opened(file.path, dataset);
  watched.check_unchanged();

  const std::uint64_t band_rows = std::max<std::uint64_t>(1, opened.chunk_rows());
  const std::uint64_t bands = ceil_div(opened.rows(), band_rows);
  std::uint64_t split_count = choose_split_count(opened.rows() * opened.row_width() * size_of(wanted), count);
  if (!count.exactly && bands > 0) split_count = std::min(split_count, bands);

  const auto cut = [&](std::uint64_t i) {
    return std::min(opened.rows(), even_cut(bands, split_count, i) * band_rows);
  };
  std::vector<Hdf5Split> splits;
  splits.reserve(split_count);
  for (std::uint64_t i = 0; i < split_count; ++i) {
    splits.push_back({file, dataset, cut(i), cut(i + 1), opened.row_width()});
  }
  return splits;
}

std::uint64_t read_hdf5(const Hdf5Split& split, Number wanted, FunctionRef<void(std::span<const std::byte>)> consume) {
  if (split.first_row == split.end_row) return 0;
  const FileReader watched(split.file);
  const Hdf5Dataset dataset(split.file.path, split.dataset);
  // A link may lead to another file, whose size and time are not watched.
  if (dataset.row_width() != split.row_width || dataset.rows() < split.end_row) {
    dataset.fail("its shape changed after it was listed");
  }

  const std::uint64_t rows = split.end_row - split.first_row;
  const std::uint64_t row_bytes = split.row_width * size_of(dataset.type());
  const std::uint64_t step = std::min(rows, rows_per_read(dataset, row_bytes));
  const AlignedBuffer buffer(step * row_bytes);
  const PieceConverter converter(dataset, wanted);
  for (std::uint64_t first = split.first_row; first < split.end_row; first += step) {
    const std::uint64_t end = std::min(split.end_row, first + step);
    dataset.read(first, end, buffer.data());
    converter.deliver({buffer.data(), (end - first) * row_bytes}, first, consume);
  }
  watched.check_unchanged();
  return rows * split.row_width * size_of(wanted);
}

}  // namespace sluice::io
