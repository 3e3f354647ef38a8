// Finds the files that appear under a folder, without listing all of it each time.
#pragma once
#include <cstdint>
#include <map>

#include "sluice/base/clock.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/streaming/input/file_pattern.hpp"

namespace sluice::streaming {

/// How a file came to notice.
enum class Sighting : std::uint8_t {
  listed,   ///< its folder has changed, though it may not have itself
  swept,    ///< in a look at everything
  written,  ///< created or written to
  closed,   ///< by a writer
  renamed,  ///< into place
};

/// The kernel reports what this node does. Where other nodes may write, folders are listed when their times change,
/// and all files now and then, in a bounded share of the time.
class FolderWatch {
 public:
  /// Takes a path relative to the root. It may be told of a file many times.
  using Tell = FunctionRef<void(const std::string&, Sighting)>;

  FolderWatch(FilePattern pattern, bool polls) : pattern_(std::move(pattern)), polls_(polls) {}

  /// The first call tells of every file. Unless it is `thorough`, it may leave news for a later call.
  void look(bool thorough, Tell tell);

 private:
  void sweep(Tell tell);
  void list(const std::string& folder, Sighting sighting, Tell tell);
  /// False if events were lost, or folders have moved.
  [[nodiscard]] bool read_events(Tell tell);
  void list_changed_folders(Tell tell);

  FilePattern pattern_;
  bool polls_;
  std::uint64_t root_inode_ = 0;
  io::Descriptor events_;
  std::map<int, std::string> watched_;
  std::map<std::string, std::int64_t> folder_times_;  // 0 if a change in the same tick may have gone unseen
  Clock::time_point next_listing_;
  Clock::time_point next_sweep_;
};

}  // namespace sluice::streaming
