// The datasets that lineages start from.
#pragma once
#include <optional>
#include <ranges>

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

}  // namespace sluice::rdd
