// The files that a stream has read, in a space that does not grow while their names count upward.
#pragma once
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "sluice/io/file_list.hpp"

namespace sluice::streaming {

/// A name is split into its longest number and the rest, and the numbers of each rest are kept as arithmetic
/// progressions. Paths are relative to the stream's folder. It is a plain aggregate, as checkpoints hold it.
struct SeenFiles {
  struct Progression {
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t step;
  };
  struct Stamp {
    std::uint64_t name;  ///< a hash
    std::uint64_t size;
    std::int64_t modified_ns;
  };

  /// By a hash of the rest of the name. They are in order, and do not overlap.
  std::map<std::uint64_t, std::vector<Progression>> numbers = {};
  /// Of the last few files.
  std::vector<Stamp> latest = {};
  /// Of all the others.
  std::int64_t newest_modified_ns = INT64_MIN;
  std::uint64_t count = 0;

  [[nodiscard]] bool contains(std::string_view path) const;
  /// It must not be there yet.
  void add(const io::InputFile& file);
  /// For one that is there.
  [[nodiscard]] bool has_changed(const io::InputFile& file) const;
};

}  // namespace sluice::streaming
