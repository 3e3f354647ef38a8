#include "sluice/io/hdf5_input.hpp"

#include <algorithm>

#include "sluice/base/buffer.hpp"
#include "sluice/io/buffer.hpp"
#include "sluice/io/hdf5_rows.hpp"

namespace sluice::io {
namespace {

constexpr std::uint64_t kLargestBand = 256 * kMiB;

RecordType array_of(Number number, std::size_t count) {
  const RecordType element{.size = size_of(number), .number = number};
  return {.kind = RecordType::Kind::array, .size = count * element.size, .count = count, .parts = {element}};
}

}  // namespace

std::vector<Hdf5Split> plan_hdf5_splits(const std::string& path, const std::string& dataset, Number wanted,
                                        SplitCount count) {
  RecordType any_width = array_of(wanted, 0);
  any_width.kind = RecordType::Kind::vector;
  Hdf5Survey survey = survey_hdf5(describe_file(path), {dataset}, any_width);
  if (survey.row_values == 0) survey.rows = 0;
  std::vector<Hdf5Split> splits;
  for (const std::vector<Hdf5Range>& ranges : plan_hdf5_rows({&survey, 1}, {dataset}, count)) {
    const std::uint64_t first = splits.empty() ? 0 : splits.back().end_row;
    splits.push_back(
        {survey.files.front(), dataset, first, first + (ranges.empty() ? 0 : ranges.front().count), survey.row_values});
  }
  return splits;
}

std::uint64_t read_hdf5(const Hdf5Split& split, Number wanted, FunctionRef<void(std::span<const std::byte>)> consume) {
  const std::uint64_t rows = split.end_row - split.first_row;
  if (rows == 0) return 0;
  const RecordType row = array_of(wanted, split.row_width);
  const std::size_t capacity = std::max<std::size_t>(1, kPieceSize / row.size);
  const Buffer piece(capacity * row.size);
  read_hdf5_rows({{split.file}, split.first_row, rows}, {split.dataset}, row, piece.data(), capacity,
                 {kLargestBand, [](std::size_t /*bytes*/) {}},
                 [&](std::uint64_t /*index*/, std::size_t count) { consume({piece.data(), count * row.size}); });
  return rows * row.size;
}

}  // namespace sluice::io
