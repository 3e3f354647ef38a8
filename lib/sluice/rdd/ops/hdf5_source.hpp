// HDF5 data as datasets of rows or of blocks.
#pragma once
#include "sluice/io/hdf5_blocks.hpp"
#include "sluice/io/hdf5_metadata.hpp"
#include "sluice/rdd/ops/sources.hpp"

namespace sluice {

struct Hdf5Input {
  /// For the first axes; the others are whole. Over several files, the first axis runs through them all.
  std::vector<AxisRange> select = {};
  std::optional<Partitions> partitions = {};
  /// Applies _FillValue, missing_value, scale_factor and add_offset.
  bool netcdf = false;
  /// Leaves out the files that lack the dataset or group.
  bool skip_files_without = false;
};

struct Hdf5Blocks {
  /// With none, a block is whole chunks that make a few megabytes.
  std::vector<std::uint64_t> shape = {};
  /// How many of the neighbours' values a block also has, on each side.
  std::uint64_t halo = 0;
  /// Halos wrap round the edges of the selection, instead of ending there.
  bool periodic = false;
};

template <class T>
struct Hdf5Block {
  BlockPlace place;
  /// With the halo, the last axis fastest.
  std::vector<T> values;

  /// One index for each axis, from the block's start; the halo is at those below 0 and from its shape on. Not checked.
  template <std::integral... Index>
  [[nodiscard]] const T& operator()(Index... index) const {
    std::int64_t at = 0;
    std::size_t axis = 0;
    ((at = at * (place.before[axis] + place.shape[axis] + place.after[axis]) + place.before[axis] +
           static_cast<std::int64_t>(index),
      ++axis),
     ...);
    return values[static_cast<std::size_t>(at)];
  }
};

}  // namespace sluice

namespace sluice::rdd {

/// Calls deliver(index, step, count) whenever it has filled `count` of the `records` from the call's split.
void read_hdf5_split(Call& call, const io::Hdf5Query& query, const io::RecordType& type, void* records,
                     std::size_t capacity, FunctionRef<void(std::uint64_t, std::uint64_t, std::size_t)> deliver);

template <class T, bool kIndexed>
struct ReadHdf5 {
  using Row = std::conditional_t<kIndexed, std::pair<std::int64_t, T>, T>;
  io::Hdf5Query query;

  void operator()(Call& call, Sink<Row> sink) const {
    const std::size_t capacity = batch_capacity<T>(call.task());
    const auto records = std::make_unique<T[]>(capacity);
    Batcher<Row> out(call, sink);
    read_hdf5_split(call, query, io::record_type<T>(), records.get(), capacity,
                    [&]([[maybe_unused]] std::uint64_t index, [[maybe_unused]] std::uint64_t step, std::size_t count) {
                      if constexpr (kIndexed)
                        out.generate(count, [&](std::size_t i) {
                          return Row(static_cast<std::int64_t>(index + i * step), records[i]);
                        });
                      else
                        sink({records.get(), count});
                    });
    out.flush();
  }
};

[[nodiscard]] SharedBytes survey_hdf5_files(Call& call, const io::Hdf5Query& query, const io::RecordType& type);

template <class T>
struct SurveyHdf5 {
  using Row = SharedBytes;
  io::Hdf5Query query;
  void operator()(Call& call, Sink<Row> sink) const { sink.one(survey_hdf5_files(call, query, io::record_type<T>())); }
};

/// Several files are opened by a job, and one by the driver.
[[nodiscard]] DatasetSpec hdf5_source(scheduler::Driver& driver, const std::vector<std::string>& patterns,
                                      const io::Hdf5Query& query, const io::RecordType& type, Recipe surveyor,
                                      Recipe reader, SourceCut cut);

template <class T, bool kIndexed>
[[nodiscard]] DatasetSpec hdf5_source(scheduler::Driver& driver, const std::vector<std::string>& patterns,
                                      const std::string& object, const Hdf5Input& input, unsigned usual) {
  const io::Hdf5Query query{object, input.select, input.netcdf, input.skip_files_without};
  return hdf5_source(driver, patterns, query, io::record_type<T>(), recipe<SurveyHdf5<T>>(query),
                     recipe<ReadHdf5<T, kIndexed>>(query), {input.partitions, usual});
}

void read_hdf5_block_split(Call& call, const io::BlockGrid& grid, const io::RecordType& type,
                           FunctionRef<std::byte*(BlockPlace, std::size_t)> room, FunctionRef<void()> deliver);

template <class T>
struct ReadHdf5Blocks {
  static_assert(!std::is_same_v<T, bool>, "Sluice: read blocks of booleans as std::uint8_t.");
  using Row = Hdf5Block<T>;
  io::BlockGrid grid;

  static Recipe recipe_for(const io::BlockGrid& planned) { return recipe<ReadHdf5Blocks>(planned); }

  void operator()(Call& call, Sink<Row> sink) const {
    Row block;
    const auto room = [&block](BlockPlace place, std::size_t count) {
      block.place = std::move(place);
      block.values.resize(count);
      return reinterpret_cast<std::byte*>(block.values.data());
    };
    read_hdf5_block_split(call, grid, io::record_type<T>(), room, [&] { sink.one(block); });
  }
};

[[nodiscard]] DatasetSpec hdf5_block_source(const std::string& path, const std::string& dataset,
                                            const Hdf5Blocks& blocks, const Hdf5Input& input,
                                            const io::RecordType& type, Recipe (*reader)(const io::BlockGrid&),
                                            unsigned usual);

}  // namespace sluice::rdd
