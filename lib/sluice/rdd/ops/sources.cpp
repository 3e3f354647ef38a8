#include "sluice/rdd/ops/sources.hpp"

#include "sluice/io/record_input.hpp"
#include "sluice/io/text_input.hpp"
#include "sluice/rdd/ops/splits.hpp"

namespace sluice::rdd {
namespace {

/// The arithmetic is unsigned, so that ranges wider than half of all int64 values wrap as they should.
struct Range {
  using Row = std::int64_t;
  std::uint64_t start, step, count;
  void operator()(Call& call, Sink<Row> sink) const {
    const std::uint64_t first = even_cut(count, call.step().partitions, call.partition());
    Batcher<Row> out(call, sink);
    out.generate(even_cut(count, call.step().partitions, call.partition() + 1) - first,
                 [origin = start + first * step, stride = step](std::size_t i) {
                   return static_cast<Row>(origin + i * stride);
                 });
    out.flush();
  }
};

/// Each batch is written over the one before, so that a line costs no allocation.
struct ReadText {
  using Row = std::string;
  void operator()(Call& call, Sink<Row> sink) const {
    constexpr std::size_t kLongestKept = 4 * kKiB;
    std::vector<std::string> batch(std::min<std::size_t>(128, batch_capacity<Row>(call.task())));
    call.task().metrics().input_bytes +=
        io::read_lines(split_of<io::Split>(call), [&](std::span<const std::string_view> lines) {
          for (; !lines.empty(); lines = lines.subspan(std::min(lines.size(), batch.size()))) {
            const auto rows = std::span(batch).first(std::min(lines.size(), batch.size()));
            for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = lines[i];
            sink(rows);
            for (std::string& row : rows)
              if (row.size() > kLongestKept) std::string().swap(row);
          }
        });
  }
};

}  // namespace

PartitionId SourceCut::for_rows(std::uint64_t rows) const {
  constexpr std::uint64_t kMostRowsEach = 4'000'000;
  constexpr std::uint64_t kMostByDefault = 65'536;
  if (given) return given->count();
  const std::uint64_t needed = std::min(ceil_div(rows, kMostRowsEach), kMostByDefault);
  return static_cast<PartitionId>(std::max(needed, std::clamp<std::uint64_t>(rows, 1, usual)));
}

DatasetSpec range_source(std::int64_t start, std::int64_t end, std::int64_t step, SourceCut cut) {
  if (step == 0) throw UsageError("a range's step cannot be 0");
  const auto from = static_cast<std::uint64_t>(start);
  const auto to = static_cast<std::uint64_t>(end);
  const auto stride = static_cast<std::uint64_t>(step);
  std::uint64_t count = 0;
  if (step > 0 && start < end) count = ceil_div(to - from, stride);
  if (step < 0 && start > end) count = ceil_div(from - to, -stride);
  DatasetSpec spec{.name = "range", .partitions = cut.for_rows(count), .recipe = recipe<Range>(from, stride, count)};
  std::vector<std::uint64_t> sizes(spec.partitions);
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = even_cut(count, sizes.size(), i + 1) - even_cut(count, sizes.size(), i);
  spec.sizes = std::make_shared<const std::vector<std::uint64_t>>(std::move(sizes));
  return spec;
}

DatasetSpec text_source(const std::vector<std::string>& patterns, SourceCut cut) {
  const auto files = io::list_files(patterns);
  return file_source("text_file", recipe<ReadText>(), files, io::plan_text_splits(files, split_count(cut)));
}

void read_record_split(Call& call, std::size_t record_size, FunctionRef<void(ByteSpan)> consume) {
  call.task().metrics().input_bytes += io::read_records(split_of<io::Split>(call), record_size, consume);
}

DatasetSpec record_source(const std::vector<std::string>& patterns, std::size_t record_size, Recipe reader,
                          SourceCut cut) {
  const auto files = io::list_files(patterns);
  return file_source("binary_records", std::move(reader), files,
                     io::plan_record_splits(files, record_size, split_count(cut)));
}

}  // namespace sluice::rdd
