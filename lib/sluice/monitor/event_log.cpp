#include "sluice/monitor/event_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "sluice/base/error.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/monitor/wording.hpp"

namespace sluice::monitor {
namespace {

constexpr std::chrono::milliseconds kWriteInterval{200};
/// About 200 MB. With so many unwritten, the file system has stopped answering.
constexpr std::size_t kMostPending = 1'000'000;

std::string last_error() { return std::generic_category().message(errno); }

/// What must precede a new line in the file: a kill may have cut its last one short.
std::string separator_for(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  std::ifstream file(path, std::ios::binary);
  std::string opening(kLogOpening.size(), '\0');
  opening.resize(static_cast<std::size_t>(file.read(opening.data(), std::ssize(opening)).gcount()));
  if (opening.empty()) return {};
  if (!kLogOpening.starts_with(opening))
    throw FileError(fmt::format("{} exists and is not an event log; give --event-log another file", path));
  file.clear();
  return file.seekg(-1, std::ios::end).get() == '\n' ? "" : "\n";
}

std::FILE* open_log(const std::string& path) {
  std::FILE* const file = path.empty() ? std::tmpfile() : std::fopen(path.c_str(), "a");
  if (file == nullptr)
    throw FileError(fmt::format("cannot write the event log {}: {}", path.empty() ? "in /tmp" : path, last_error()));
  ::fcntl(::fileno(file), F_SETFD, FD_CLOEXEC);
  return file;
}

}  // namespace

EventLog::EventLog(const std::string& path, RunStarted run, Clock::time_point start, Clock::duration heartbeat)
    : file_(open_log(path), [](std::FILE* file) { return std::fclose(file); }),
      path_(fmt::format("/proc/self/fd/{}", ::fileno(file_.get()))),
      run_(random_hex(4)),
      start_(start),
      heartbeat_(heartbeat) {
  std::string text = separator_for(path);
  append_line(text, run_, {0, std::move(run)});
  write(text);
  writer_ = std::thread([this] { serve(); });
}

EventLog::~EventLog() { stop(std::nullopt); }

void EventLog::record(const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) return;
  std::visit([&](const auto& detail) { pending_.push_back({event.time, detail}); }, event.detail);
  if (pending_.size() < kMostPending) return;
  stopping_ = true;
  notify("the event log cannot be written fast enough, so it ends here");
}

void EventLog::finish(int status) { stop(status); }

void EventLog::stop(std::optional<int> status) {
  std::call_once(stop_once_, [&] {
    std::unique_lock lock(mutex_);
    if (!std::exchange(stopping_, true) && status) pending_.push_back({seconds_since(start_), RunEnded{*status}});
    lock.unlock();
    stopped_.notify_one();
    writer_.join();
  });
}

void EventLog::serve() {
  Clock::time_point written = Clock::now();
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    last = stopped_.wait_for(lock, kWriteInterval, [this] { return stopping_; });
    std::vector<LogEntry> entries = std::exchange(pending_, {});
    lock.unlock();

    if (entries.empty() && Clock::now() - written < heartbeat_) continue;
    if (entries.empty()) entries.push_back({seconds_since(start_), Alive{}});
    std::string text;
    for (LogEntry& entry : entries) append_line(text, run_, std::move(entry));
    write(text);
    written = Clock::now();
  }
}

/// Whole lines go in one call, so those of runs that share the file do not mix.
void EventLog::write(std::string_view text) {
  while (!broken_ && !text.empty()) {
    const ssize_t done = ::write(::fileno(file_.get()), text.data(), text.size());
    if (done >= 0) {
      text.remove_prefix(static_cast<std::size_t>(done));
    } else if (errno != EINTR) {
      notify(fmt::format("cannot write the event log ({}); the run goes on without it", last_error()));
      broken_ = true;
    }
  }
}

}  // namespace sluice::monitor
