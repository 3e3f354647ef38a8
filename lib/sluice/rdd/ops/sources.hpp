// The datasets that lineages start from.
#pragma once
#include <optional>
#include <ranges>

#include "sluice/io/number.hpp"
#include "sluice/rdd/decoder.hpp"
#include "sluice/rdd/partitions.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice::rdd {

/// How many partitions a source has: as many as were asked for, or else a number that depends on its size alone.
struct SourceCut {
  std::optional<Partitions> given;
  unsigned usual;

  [[nodiscard]] PartitionId for_rows(std::uint64_t rows) const;
};

[[nodiscard]] DatasetSpec range_source(std::int64_t start, std::int64_t end, std::int64_t step, SourceCut cut);
[[nodiscard]] DatasetSpec text_source(const std::vector<std::string>& patterns, SourceCut cut);

template <class T>
struct Unpack {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    unpack<T>(call.task().slice(call.step().dataset, call.partition()), sink);
  }
};

template <class T, class Range>
[[nodiscard]] DatasetSpec local_source(Range& rows, SourceCut cut) {
  const auto total = static_cast<std::uint64_t>(std::ranges::distance(rows));
  DatasetSpec spec{.name = "parallelize", .partitions = cut.for_rows(total), .recipe = recipe<Unpack<T>>()};
  spec.slices.reserve(spec.partitions);
  auto next = std::ranges::begin(rows);
  for (PartitionId partition = 0; partition < spec.partitions; ++partition) {
    const std::uint64_t count =
        even_cut(total, spec.partitions, partition + 1) - even_cut(total, spec.partitions, partition);
    serial::Writer writer;
    if constexpr (serial::Flat<T>) writer.reserve(count * sizeof(T) + sizeof count);
    for (std::uint64_t i = 0; i < count; ++i, ++next) serial::encode<T>(writer, *next);
    spec.slices.push_back(finish_packing(writer, count));
  }
  return spec;
}

/// Passes whole records of the call's split to `consume`.
void read_record_split(Call& call, std::size_t record_size, FunctionRef<void(ByteSpan)> consume);
[[nodiscard]] DatasetSpec record_source(const std::vector<std::string>& patterns, std::size_t record_size,
                                        Recipe reader, SourceCut cut);

template <class T>
struct ReadRecords {
  static_assert(serial::Flat<T>,
                "Sluice: a binary file holds fixed-size records, with no string, container or pointer.");
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    read_record_split(call, sizeof(T), [sink](ByteSpan bytes) {
      sink({reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)});
    });
  }
};

/// What a row of an HDF5 dataset is read as.
struct Hdf5Row {
  io::Number number;
  std::size_t width;  ///< 0 for any
};

template <class T>
[[nodiscard]] constexpr Hdf5Row hdf5_row() {
  if constexpr (serial::kIsArray<T>) {
    static_assert(hdf5_row<typename T::value_type>().width > 0);
    return {hdf5_row<typename T::value_type>().number, hdf5_row<typename T::value_type>().width * std::tuple_size_v<T>};
  } else if constexpr (serial::kIsA<T, std::vector>) {
    static_assert(std::is_arithmetic_v<typename T::value_type>);
    return {hdf5_row<typename T::value_type>().number, 0};
  } else {
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8,
                  "Sluice: an HDF5 row is read as a number, or as a std::array or std::vector of numbers.");
    return {io::number_of<T>(), 1};
  }
}

/// Calls consume(bytes, width) with whole rows of the call's split.
void read_hdf5_split(Call& call, io::Number number, FunctionRef<void(ByteSpan, std::size_t)> consume);
[[nodiscard]] DatasetSpec hdf5_source(const std::string& path, const std::string& dataset, Hdf5Row row, Recipe reader,
                                      SourceCut cut);

template <class T>
struct ReadHdf5 {
  using Row = T;
  void operator()(Call& call, Sink<T> sink) const {
    Batcher<T> out(call, sink);
    read_hdf5_split(call, hdf5_row<T>().number, [&](ByteSpan bytes, [[maybe_unused]] std::size_t width) {
      if constexpr (serial::Flat<T>) {
        sink({reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)});
      } else {
        const auto* const numbers = reinterpret_cast<const typename T::value_type*>(bytes.data());
        for (std::size_t at = 0; at < bytes.size() / sizeof(*numbers); at += width)
          out.emplace(numbers + at, numbers + at + width);
      }
    });
    out.flush();
  }
};

}  // namespace sluice::rdd
