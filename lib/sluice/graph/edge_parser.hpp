// Turns the lines of one edge list into edges.
#pragma once
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/base/error.hpp"
#include "sluice/graph/types.hpp"

namespace sluice::graph {

/// Says what is wrong with a line, but not where it is.
class BadLine : public FileError {
 public:
  using FileError::FileError;
};

/// What an id from 2^63 to 2^64 - 1 becomes.
enum class LargeIds : std::uint8_t {
  wrap,  ///< the negative VertexId with the same bits
  refuse,
};

/// A line has a source, a target and maybe more, parted by blanks, commas, semicolons or bars. Comments and empty rows
/// may be anywhere, and a few lines of text before the first edge. If the last of those names the columns, as
/// "source" and "target" for instance, the names say which to read.
class EdgeParser {
 public:
  EdgeParser(bool weighted, LargeIds large_ids) : weighted_(weighted), large_ids_(large_ids) {}

  /// Give it the file's lines in order; once in_body(), any may be left out. Throws BadLine.
  [[nodiscard]] std::optional<Edge<double>> parse(std::string_view line);

  /// Whether the first edge has been seen.
  [[nodiscard]] bool in_body() const { return in_body_; }
  /// Call it at the end of the file. Throws BadLine if that had text but no edges, unless the text was just a header.
  void finish() const;

 private:
  [[nodiscard]] std::optional<Edge<double>> parse_in_full(std::string_view line);
  void read_heading(std::string_view line);
  [[nodiscard]] VertexId to_id(std::string_view field) const;

  bool weighted_;
  LargeIds large_ids_;
  bool in_body_ = false;
  bool plain_ = false;             ///< in the body, and only the first two columns matter
  bool size_line_is_due_ = false;  ///< a Matrix Market file has one before its entries
  bool named_columns_ = false;
  unsigned headings_ = 0;
  std::string last_heading_;
  std::array<std::size_t, 3> columns_{0, 1, 2};  ///< of the source, the target and the weight
};

}  // namespace sluice::graph
