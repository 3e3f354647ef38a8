// Apart from the other sources, so that only programs that read HDF5 load its library.
#include "sluice/rdd/ops/hdf5_source.hpp"

#include <algorithm>

#include "sluice/io/hdf5_rows.hpp"
#include "sluice/io/split_plan.hpp"
#include "sluice/rdd/ops/splits.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

using Files = std::vector<io::InputFile>;
using Surveys = std::vector<io::Hdf5Survey>;

/// All slots' readers together take a third of the budget at most.
std::uint64_t reader_memory(const Call& call) {
  const executor::SiteOptions& site = call.task().site().options;
  return std::min<std::uint64_t>(kGiB, site.memory / 3 / site.slots);
}

Surveys survey_by_job(scheduler::Driver& driver, const Files& files, Recipe surveyor) {
  constexpr std::size_t kMostTasks = 1024;
  std::vector<Files> shares(std::min(files.size(), kMostTasks));
  for (std::size_t i = 0; i < files.size(); ++i) shares[i * shares.size() / files.size()].push_back(files[i]);
  DatasetSpec spec = file_source("open HDF5 files", std::move(surveyor), files, shares);
  spec.internal = true;
  Surveys surveys;
  try {
    for (const SharedBytes& result : run_action(driver.adopt(std::move(spec))))
      std::ranges::move(serial::from_bytes<Surveys>(result), std::back_inserter(surveys));
  } catch (const JobError& error) {
    throw FileError(error.message());
  }
  return surveys;
}

}  // namespace

SharedBytes survey_hdf5_files(Call& call, const io::Hdf5Query& query, const io::RecordType& type) {
  Surveys surveys;
  for (const io::InputFile& file : split_of<Files>(call)) surveys.push_back(io::survey_hdf5(file, query, type));
  return serial::to_bytes(surveys);
}

DatasetSpec hdf5_source(scheduler::Driver& driver, const std::vector<std::string>& patterns, const io::Hdf5Query& query,
                        const io::RecordType& type, Recipe surveyor, Recipe reader, SourceCut cut) {
  const Files listed = io::list_files(patterns);
  Surveys surveys;
  if (listed.size() == 1) surveys = {io::survey_hdf5(listed.front(), query, type)};
  if (listed.size() > 1) surveys = survey_by_job(driver, listed, std::move(surveyor));
  // If no file has it, its name is probably wrong, and this says what there is instead.
  if (!listed.empty() && std::ranges::none_of(surveys, &io::Hdf5Survey::found))
    (void)io::survey_hdf5(listed.front(), {query.object}, type);
  Files files;
  for (const io::Hdf5Survey& survey : surveys) files.insert(files.end(), survey.files.begin(), survey.files.end());
  const auto splits = io::plan_hdf5_rows(surveys, query, split_count(cut));
  std::vector<std::uint64_t> sizes(splits.size());
  for (std::size_t i = 0; i < splits.size(); ++i)
    for (const io::Hdf5Range& range : splits[i]) sizes[i] += range.count;
  DatasetSpec spec = file_source("hdf5", std::move(reader), std::move(files), splits);
  spec.sizes = std::make_shared<const std::vector<std::uint64_t>>(std::move(sizes));
  return spec;
}

void read_hdf5_split(Call& call, const io::Hdf5Query& query, const io::RecordType& type, void* records,
                     std::size_t capacity, FunctionRef<void(std::uint64_t, std::uint64_t, std::size_t)> deliver) {
  storage::Reservation memory(call.task().workspace());
  const auto cover = [&memory](std::size_t bytes) { memory.cover(bytes); };
  for (const io::Hdf5Range& range : split_of<std::vector<io::Hdf5Range>>(call)) {
    call.task().metrics().input_bytes +=
        io::read_hdf5_rows(range, query, type, static_cast<std::byte*>(records), capacity, {reader_memory(call), cover},
                           [&](std::uint64_t index, std::size_t count) { deliver(index, range.step, count); });
  }
}

DatasetSpec hdf5_block_source(const std::string& path, const std::string& dataset, const Hdf5Blocks& blocks,
                              const Hdf5Input& input, const io::RecordType& type,
                              Recipe (*reader)(const io::BlockGrid&), unsigned usual) {
  io::BlockGrid grid{{dataset, input.select, input.netcdf}, blocks.shape, blocks.halo, blocks.periodic};
  io::plan_hdf5_blocks(io::describe_file(path), type, grid);
  std::uint64_t partitions = io::choose_split_count(grid.bytes, split_count({input.partitions, usual}));
  if (!input.partitions) partitions = std::clamp<std::uint64_t>(grid.blocks, 1, partitions);
  return {
      .name = "hdf5_blocks", .partitions = Partitions{partitions}.count(), .recipe = reader(grid), .files = grid.files};
}

void read_hdf5_block_split(Call& call, const io::BlockGrid& grid, const io::RecordType& type,
                           FunctionRef<std::byte*(BlockPlace, std::size_t)> room, FunctionRef<void()> deliver) {
  storage::Reservation memory(call.task().workspace());
  const auto cover = [&memory](std::size_t bytes) { memory.cover(bytes); };
  const auto cut = [&](PartitionId at) { return even_cut(grid.blocks, call.step().partitions, at); };
  call.task().metrics().input_bytes += io::read_hdf5_blocks(grid, cut(call.partition()), cut(call.partition() + 1),
                                                            type, {reader_memory(call), cover}, room, deliver);
}

}  // namespace sluice::rdd
