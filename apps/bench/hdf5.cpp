// Reading and writing HDF5.
#include "workload.hpp"

namespace {

Workload::Prepare sum_of(const char* dataset) {
  return [dataset](const Bench& bench) -> Timed {
    return [&bench, dataset] { return bench.context.hdf5<double>(bench.folder + "/values.h5", dataset).sum(); };
  };
}

const Workload kSum("hdf5-sum", sum_of("contiguous"));
const Workload kGzipSum("hdf5-gzip-sum", sum_of("gzip"));

/// Writes the first quarter of the values, which are cached.
const Workload kGzipWrite("hdf5-gzip-write", [](const Bench& bench) -> Timed {
  const std::string path = bench.folder + "/values.h5";
  const std::uint64_t rows = bench.context.hdf5<double>(path, "contiguous").size() / 4;
  const auto values = bench.context.hdf5<double>(path, "contiguous", {.select = {{0, rows}}}).cache();
  return [&bench, values, count = values.count()] {
    values.save_as_hdf5(bench.folder + "/written.h5", "values", {.gzip = 4}, sluice::IfExists::replace);
    return count;
  };
});

}  // namespace
