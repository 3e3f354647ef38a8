// Apart from the other sources, so that only programs that read HDF5 load its library.
#include <fmt/format.h>

#include "sluice/io/hdf5_input.hpp"
#include "sluice/rdd/ops/splits.hpp"

namespace sluice::rdd {

void read_hdf5_split(Call& call, io::Number number, FunctionRef<void(ByteSpan, std::size_t)> consume) {
  const auto split = split_of<io::Hdf5Split>(call);
  call.task().metrics().input_bytes +=
      io::read_hdf5(split, number, [&](ByteSpan bytes) { consume(bytes, split.row_width); });
}

DatasetSpec hdf5_source(const std::string& path, const std::string& dataset, Hdf5Row row, Recipe reader,
                        SourceCut cut) {
  const auto splits = io::plan_hdf5_splits(path, dataset, row.number, split_count(cut));
  const std::uint64_t width = splits.front().row_width;
  if (row.width != 0 && width != 0 && width != row.width) {
    throw FileError(
        fmt::format("{}: each row of {} has {} number(s), and the type asked for has {}; read it as "
                    "std::vector, or as std::array of {}",
                    path, dataset, width, row.width, width));
  }
  return file_source("hdf5", std::move(reader), {splits.front().file}, splits);
}

}  // namespace sluice::rdd
