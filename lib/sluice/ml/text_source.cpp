#include "sluice/ml/text_source.hpp"

#include <fmt/format.h>

#include <map>

#include "sluice/io/text_input.hpp"
#include "sluice/rdd/ops/splits.hpp"

namespace sluice::ml {
namespace {

using Lines = std::span<const std::string_view>;

struct TextRange {
  io::FileRange range;
  TextLayout layout;
};

/// Only a failure needs this, so tasks never wait for each other's counts.
std::uint64_t lines_before(const io::FileRange& range) {
  std::uint64_t count = 0;
  io::read_lines({{range.file, 0, range.begin}}, [&](Lines lines) { count += lines.size(); });
  return count;
}

/// Moves the cuts that fall in the preamble to behind it, so that the file's first range has all of it.
io::FileRange around_preamble(io::FileRange range, const TextLayout& layout) {
  const std::uint64_t earliest = std::min(layout.preamble_bytes, range.file.size);
  for (std::uint64_t* cut : {&range.begin, &range.end})
    if (*cut > 0) *cut = std::max(*cut, earliest);
  return range;
}

}  // namespace

TextLayout TextLayout::after(std::span<const std::string> head, std::size_t lines, Delimiter delimiter) {
  constexpr std::size_t kByteOrderMark = 3;
  constexpr std::size_t kLongestLineEnd = 2;
  TextLayout layout{delimiter, lines, kByteOrderMark};
  for (const std::string& line : head.first(std::min(lines, head.size())))
    layout.preamble_bytes += line.size() + kLongestLineEnd;
  return layout;
}

std::vector<io::InputFile> list_inputs(const std::string& pattern) {
  std::vector<io::InputFile> files = io::list_files({&pattern, 1});
  if (files.empty()) throw FileError(fmt::format("{}: there are no files in it", pattern));
  return files;
}

bool is_remark(std::string_view line) {
  line = trimmed(line);
  // "#N/A" and "#DIV/0!" are a spreadsheet's failed cells: their rows are wrong, and must not vanish.
  const auto is_failed_cell = [line] {
    return std::ranges::any_of(std::array{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"},
                               [line](const char* cell) { return line.starts_with(cell); });
  };
  return line.empty() || (line.front() == '#' && !is_failed_cell());
}

std::vector<std::string> first_lines(const io::InputFile& file, std::size_t skip, std::size_t rows) {
  struct Enough {};
  std::vector<std::string> head;
  try {
    io::read_lines({{file, 0, file.size}}, [&](Lines lines) {
      for (const std::string_view line : lines) {
        head.emplace_back(line);
        if (head.size() > skip && !is_remark(line) && --rows == 0) throw Enough();
      }
    });
  } catch (const Enough&) {
    // The rest of the file stays unread.
  }
  return head;
}

rdd::DatasetPtr text_rows_source(const Context& context, std::string name, rdd::Recipe reader,
                                 const std::vector<io::InputFile>& files, std::span<const TextLayout> layouts,
                                 Context::Count partitions) {
  std::map<std::string_view, TextLayout> layout_of;
  for (std::size_t i = 0; i < files.size(); ++i) layout_of[files[i].path] = layouts[i];
  std::vector<std::vector<TextRange>> splits;
  for (const io::Split& split :
       io::plan_text_splits(files, rdd::split_count({partitions, context.settings().partitions}))) {
    auto& ranges = splits.emplace_back();
    for (const io::FileRange& range : split) {
      const TextLayout& layout = layout_of.at(range.file.path);
      ranges.push_back({around_preamble(range, layout), layout});
    }
  }
  return context.adopt(rdd::file_source(std::move(name), std::move(reader), files, splits));
}

void read_text_rows(rdd::Call& call, FunctionRef<void(std::string_view, Delimiter)> parse) {
  for (const TextRange& part : rdd::split_of<std::vector<TextRange>>(call)) {
    const std::size_t preamble = part.range.begin == 0 ? part.layout.preamble_lines : 0;
    std::uint64_t seen = 0;
    try {
      call.task().metrics().input_bytes += io::read_lines({part.range}, [&](Lines lines) {
        for (const std::string_view line : lines)
          if (++seen > preamble && !is_remark(line)) parse(line, part.layout.delimiter);
      });
    } catch (const BadLine& bad) {
      throw FileError(
          fmt::format("{}, line {}: {}", part.range.file.path, lines_before(part.range) + seen, bad.what()));
    }
  }
}

}  // namespace sluice::ml
