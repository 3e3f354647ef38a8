// Decides whether a file is finished, by all that can be known of it. docs/streaming.md has the rules.
#pragma once
#include <optional>

#include "sluice/sql/sources/options.hpp"
#include "sluice/streaming/input/file_ending.hpp"
#include "sluice/streaming/input/folder_watch.hpp"
#include "sluice/streaming/input/open_writers.hpp"

namespace sluice::streaming {

enum class Verdict : std::uint8_t {
  finished,
  settling,  ///< it will be, if it stays as it is
  unfinished,
  gone,
};

/// How little time a file that is known to be closed gets, in which its writer may open it again.
enum class Haste : std::uint8_t {
  none,
  one_off,   ///< the query ends once it has read what is there
  awaited,   ///< the program waits for what it has just written
  sampling,  ///< only the file's columns are wanted
};

/// A file that a stream has not read yet.
struct Arrival {
  io::InputFile file;
  Sighting sighting;
  /// For when the clock that dated it is ahead of this one.
  Clock::time_point unchanged_since = Clock::now();
  Clock::time_point next_look = {};
  Verdict verdict = Verdict::unfinished;
};

class FileJudge {
 public:
  /// `format` is as sql::find_format() gives it.
  FileJudge(std::string format, const sql::SourceOptions& options);

  /// Brings the file's size and time up to date. Throws SqlError for one that is corrupt.
  [[nodiscard]] Verdict judge(Arrival& arrival, Haste haste);
  [[nodiscard]] bool expects_remote_writers() const { return remote_writers_; }

 private:
  [[nodiscard]] double settle_seconds(const Arrival& arrival, Writers writers, Ending ending, Haste haste) const;

  std::string format_;
  bool remote_writers_;
  std::optional<double> settle_seconds_;
  std::optional<double> longest_pause_seconds_;
  LocalWriters local_writers_;
};

}  // namespace sluice::streaming
