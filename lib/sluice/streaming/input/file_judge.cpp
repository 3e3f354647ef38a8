#include "sluice/streaming/input/file_judge.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "sluice/io/file_reader.hpp"
#include "sluice/io/volume.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {
namespace {

// A writer that has closed a file may open it again, and one that cannot be seen may only be pausing.
constexpr double kSettleIfClosed = 1;
constexpr double kSettleIfDoubtful = 5;
constexpr double kSettleIfUnseen = 30;
/// A file that has just been closed may be about to get its true name.
constexpr double kTimeToRename = 0.05;
constexpr double kLongestPauseIfClosed = 30;
constexpr double kLongestPauseIfUnseen = 600;

std::optional<double> seconds_option(const sql::SourceOptions& options, std::string_view name) {
  return options.find(name).transform([name](const std::string& text) {
    return static_cast<double>(microseconds_in(text, fmt::format("The option `{}`", name))) / 1e6;
  });
}

/// Writing sets both times alike. Renaming, linking and copying with the old time set only the one.
bool was_placed(const struct stat& status) {
  return std::tie(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >
         std::tie(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

[[noreturn]] void fail_corrupt(const std::string& path, std::string_view cause) {
  sql::fail("FAILED_READ_FILE.NO_HINT",
            fmt::format("Cannot read '{}': {}. Mend or remove it, and start the query again.", path, cause));
}

}  // namespace

FileJudge::FileJudge(std::string format, const sql::SourceOptions& options)
    : format_(std::move(format)),
      remote_writers_(options.flag("remoteWriters")),
      settle_seconds_(seconds_option(options, "settleTime")),
      longest_pause_seconds_(seconds_option(options, "longestPause")) {}

double FileJudge::settle_seconds(const Arrival& arrival, Writers writers, Ending ending, Haste haste) const {
  if (ending == Ending::sealed) return arrival.sighting == Sighting::closed && haste == Haste::none ? kTimeToRename : 0;
  if (settle_seconds_) return *settle_seconds_;
  if (writers == Writers::unknown) return kSettleIfUnseen;
  if (haste == Haste::sampling) return 0;
  if (ending == Ending::doubtful) return haste == Haste::none ? kSettleIfDoubtful : kSettleIfClosed;
  return haste == Haste::awaited ? 0 : kSettleIfClosed;
}

Verdict FileJudge::judge(Arrival& arrival, Haste haste) {
  const std::string path = arrival.file.path;
  const io::Descriptor opened(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!opened.is_open() && (errno == ENOENT || errno == ESTALE)) return Verdict::gone;
  if (!opened.is_open()) io::throw_file_error("read", path);
  const bool is_local = !remote_writers_ && io::is_node_local(opened);
  Writers writers = is_local ? writers_by_lease(opened) : Writers::unknown;
  struct stat status{};
  if (::fstat(opened.number(), &status) != 0) io::throw_file_error("read", path);
  if (!S_ISREG(status.st_mode)) io::throw_file_error("read", path, "it is a pipe, a device or the like");
  if (const io::InputFile now = io::to_input_file(path, status); now != arrival.file) {
    arrival.file = now;
    arrival.unchanged_since = Clock::now();
  }
  if (writers == Writers::some) return Verdict::unfinished;

  const Ending ending = ending_of(format_, arrival.file, opened);
  if (writers == Writers::unknown && ending != Ending::sealed) {
    // Trying the lock of a file that has just been made could make its writer fail to get it.
    const bool may_be_locked = format_ == "hdf5" && ending != Ending::cut;
    if (local_writers_.have(status) || (may_be_locked && is_locked(opened))) return Verdict::unfinished;
    if (ending == Ending::closed || (is_local && arrival.sighting == Sighting::closed)) writers = Writers::none;
  }
  const bool seen_in_place = arrival.sighting == Sighting::written || arrival.sighting == Sighting::closed;
  const bool placed = arrival.sighting == Sighting::renamed || (!seen_in_place && was_placed(status));
  const std::int64_t age_micros = microseconds_now() - arrival.file.modified_ns / 1000;
  const double quiet = std::max(seconds_since(arrival.unchanged_since), static_cast<double>(age_micros) / 1e6);
  if (ending != Ending::cut && ending != Ending::foreign)
    return placed || quiet >= settle_seconds(arrival, writers, ending, haste) ? Verdict::finished : Verdict::settling;

  if (ending == Ending::foreign && (writers == Writers::none || placed))
    fail_corrupt(path, fmt::format("it is not in the format {}", format_));
  const double longest_pause =
      longest_pause_seconds_.value_or(writers == Writers::none ? kLongestPauseIfClosed : kLongestPauseIfUnseen);
  const bool complete = placed && writers == Writers::none && arrival.file.size > 0;
  if (!complete && quiet < longest_pause) return Verdict::unfinished;
  if (format_ == "csv" || format_ == "json" || format_ == "text") return Verdict::finished;  // for its reader to judge
  fail_corrupt(path, complete ? "it was put in place unfinished"
                              : fmt::format("it is unfinished, and has not changed for {:.0f} s (the option "
                                            "`longestPause` says how long a writer may pause)",
                                            quiet));
}

}  // namespace sluice::streaming
