// Text files as a source of parsed rows, whose errors name the file and the line.
#pragma once
#include <span>
#include <string>
#include <vector>

#include "sluice/io/file_list.hpp"
#include "sluice/ml/text_fields.hpp"
#include "sluice/rdd/context.hpp"

namespace sluice::ml {

/// What comes before a file's first row, and what parts its fields.
struct TextLayout {
  Delimiter delimiter = Delimiter::blanks;
  std::size_t preamble_lines = 0;
  std::uint64_t preamble_bytes = 0;  ///< at most

  /// With the first `lines` of `head` as its preamble.
  [[nodiscard]] static TextLayout after(std::span<const std::string> head, std::size_t lines, Delimiter delimiter);
};

/// Throws FileError if the pattern names no file.
[[nodiscard]] std::vector<io::InputFile> list_inputs(const std::string& pattern);

/// Whether a line is blank or a comment, which starts with '#'.
[[nodiscard]] bool is_remark(std::string_view line);

/// The start of a file, up to the line that makes `rows` of them after the first `skip` that are no remarks.
[[nodiscard]] std::vector<std::string> first_lines(const io::InputFile& file, std::size_t skip, std::size_t rows);

/// A dataset whose `reader` calls read_text_rows(). There is a layout for each file.
[[nodiscard]] rdd::DatasetPtr text_rows_source(const Context& context, std::string name, rdd::Recipe reader,
                                               const std::vector<io::InputFile>& files,
                                               std::span<const TextLayout> layouts, Context::Count partitions);

/// Passes on each line of the call's partition, but for preambles and remarks. Turns BadLine into FileError.
void read_text_rows(rdd::Call& call, FunctionRef<void(std::string_view, Delimiter)> parse);

}  // namespace sluice::ml
