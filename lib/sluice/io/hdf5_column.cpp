#include "sluice/io/hdf5_column.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/units.hpp"
#include "sluice/io/buffer.hpp"
#include "sluice/io/hdf5_attributes.hpp"
#include "sluice/io/hdf5_file.hpp"

namespace sluice::io {
namespace {

constexpr std::uint64_t kMostBandsAtOnce = 256;  // HDF5 allocates kilobytes for each chunk in a read, however small

bool has_heap(const StoredType& type) {
  return type.kind == StoredType::Kind::string || type.kind == StoredType::Kind::sequence ||
         std::ranges::any_of(type.parts, has_heap);
}

}  // namespace

Run clip(const AxisRange& range, std::uint64_t extent) {
  if (range.step == 0) throw UsageError("a selection's step cannot be 0");
  const std::uint64_t end = std::min(range.end, extent);
  const std::uint64_t start = std::min(range.start, end);
  return {start, ceil_div(end - start, range.step), std::min(range.step, std::max<std::uint64_t>(extent, 1))};
}

Box selection_in(const Extents& shape, const std::vector<AxisRange>& ranges) {
  if (ranges.size() > shape.size())
    throw Hdf5Error(fmt::format("the selection has {} axes, and the dataset has {}", ranges.size(), shape.size()));
  Box box;
  for (const std::uint64_t extent : shape)
    box.push_back(clip(box.size() < ranges.size() ? ranges[box.size()] : AxisRange(), extent));
  return box;
}

void cover_chunks(ReaderMemory memory, std::uint64_t chunk_bytes, const std::string& path, const std::string& object) {
  try {
    memory.cover(2 * chunk_bytes);
  } catch (const MemoryError&) {
    throw MemoryError(fmt::format(
        "'{}' of '{}' has chunks of {}, and decoding takes twice that, which the rank's memory budget lacks; "
        "raise --memory, or make the chunks smaller with h5repack",
        object, path, format_size(chunk_bytes)));
  }
}

Hdf5Column::Hdf5Column(std::string path, std::string name, Hdf5Handle dataset, const Hdf5Query& query)
    : path_(std::move(path)), name_(std::move(name)) {
  naming_errors([&] {
    dataset_.emplace(std::move(dataset));
    box_ = selection_in(dataset_->shape(), query.select);
    mean_row_bytes_ = row_bytes_ = pitches_of(counts_of(box_), dataset_->type().whole_size())[0];
  });
}

Hdf5Column::Hdf5Column(const std::string& path, const std::string& name, Hdf5Handle dataset, const Hdf5Query& query,
                       const RecordType& wanted, std::size_t offset)
    : Hdf5Column(path, name, std::move(dataset), query) {
  offset_ = offset;
  naming_errors([&] {
    StoredType row = dataset_->type().repeated(std::span<const std::uint64_t>(counts_of(box_)).subspan(1));
    const std::optional<Packing> packing = query.netcdf ? std::optional(packing_of(dataset_->id(), row)) : std::nullopt;
    conversion_ = conversion_between(row, wanted, packing ? &*packing : nullptr);
  });
}

void Hdf5Column::naming_errors(FunctionRef<void()> action) const {
  naming_hdf5_errors(fmt::format("read dataset '{}' of", name_), path_, action);
}

std::size_t Hdf5Column::held_bytes() const {
  return band_.size() + dataset_->heap_bytes() + 2 * dataset_->chunk_bytes();
}

void Hdf5Column::start(const Run& rows, std::uint64_t memory) {
  box_[0] = {rows.start, 0, rows.step};
  rows_left_ = rows.count;
  converted_ = 0;
  memory_ = memory;
}

std::uint64_t Hdf5Column::rows_in_next_band() const {
  const auto rows_within = [this](std::uint64_t bytes) {
    return std::max<std::uint64_t>(1, bytes / std::max<std::uint64_t>(1, mean_row_bytes_));
  };
  const std::uint64_t chunk_rows = dataset_->chunk().empty() ? 0 : dataset_->chunk()[0];
  if (chunk_rows == 0) return rows_within(kPieceSize);
  const std::uint64_t bands = std::clamp<std::uint64_t>(rows_within(kPieceSize) / chunk_rows, 1, kMostBandsAtOnce);
  return std::min(ceil_div(bands * chunk_rows - box_[0].start % chunk_rows, box_[0].step), rows_within(memory_));
}

std::uint64_t Hdf5Column::fetch() {
  Run& rows = box_[0];
  if (converted_ < rows.count) return rows.count - converted_;
  rows.start += rows.count * rows.step;
  // The size of strings and sequences is known only once they are read, so their bands start small.
  const std::uint64_t cautious = has_heap(dataset_->type()) ? std::max<std::uint64_t>(4 * rows.count, 1) : UINT64_MAX;
  rows.count = std::min({rows_left_, rows_in_next_band(), cautious});
  rows_left_ -= rows.count;
  converted_ = 0;
  if (band_.size() < rows.count * row_bytes_) band_ = Buffer(rows.count * row_bytes_);
  dataset_->release_heap();
  naming_errors(
      [this] { dataset_->read(box_, {band_.data(), pitches_of(counts_of(box_), dataset_->type().whole_size())}); });
  mean_row_bytes_ = row_bytes_ + dataset_->heap_bytes() / rows.count;
  return rows.count;
}

Source Hdf5Column::take(std::size_t count) {
  return {band_.data() + std::exchange(converted_, converted_ + count) * row_bytes_, row_bytes_};
}

void Hdf5Column::convert(Target records, std::size_t count) {
  try {
    conversion_(take(count), records.at(offset_), count);
  } catch (const LostValue& lost) {
    const std::uint64_t row =
        box_[0].start + static_cast<std::uint64_t>(lost.source - band_.data()) / row_bytes_ * box_[0].step;
    naming_errors([&] { throw Hdf5Error(fmt::format("row {} {}", row, lost.cause)); });
  }
}

}  // namespace sluice::io
