#include "sluice/streaming/checkpoint/checkpoint_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/scope/scope_fail.hpp>
#include <mutex>
#include <set>

#include "sluice/base/job_status.hpp"
#include "sluice/io/record_file.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/scheduler/folder_lock.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::streaming {
namespace {
namespace fs = std::filesystem;

/// The folders that this process holds, which need no waiting for, and no locks in the file system.
class HeldFolders {
 public:
  [[nodiscard]] bool take(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    return paths_.insert(path).second;
  }
  void release(const fs::path& path) {
    const std::scoped_lock lock(mutex_);
    paths_.erase(path);
  }

 private:
  std::mutex mutex_;
  std::set<fs::path> paths_;
};

HeldFolders& held_folders() {
  static auto* const all = new HeldFolders;  // never destroyed: a server's threads may outlive main
  return *all;
}

[[noreturn]] void fail_in_use(const fs::path& path) {
  sql::fail("CONCURRENT_STREAM_LOG_UPDATE",
            fmt::format("Another query is running with the checkpoint '{}'. Stop it first, or give this one another "
                        "checkpointLocation.",
                        path.native()));
}

/// A folder that every rank sees.
fs::path shared_temporary_folder(const Context& context) {
  if (!context.settings().checkpoint_dir.empty()) return fs::absolute(context.settings().checkpoint_dir);
  const std::vector<std::string>& hosts = context.driver()->options().hosts;
  const bool one_node = std::ranges::adjacent_find(hosts, std::not_equal_to()) == hosts.end();
  return one_node ? fs::temp_directory_path() : fs::current_path();
}

template <class Record>
std::optional<Record> read_stream_record(const fs::path& path) {
  const std::optional<SharedBytes> bytes = io::read_record_file(path);
  if (!bytes) return std::nullopt;
  serial::Reader reader(*bytes);
  if (const auto format = serial::decode<std::uint32_t>(reader); format > kStreamFormat) {
    io::throw_file_error(
        "read", path.native(),
        fmt::format("it has format {}, and this Sluice reads up to {}; use the newer Sluice that wrote it", format,
                    kStreamFormat));
  }
  return serial::decode<Record>(reader);
}

}  // namespace

CheckpointFolder::CheckpointFolder(const Context& context, const std::optional<std::string>& location) {
  if (!location) {
    path_ = shared_temporary_folder(context);
    return;
  }
  path_ = fs::weakly_canonical(fs::absolute(sql::local_path(*location)) / ".");
  if (!path_.has_filename()) path_ = path_.parent_path();
  if (fs::exists(path_ / "offsets") && fs::exists(path_ / "metadata"))
    sql::refuse(fmt::format("resuming from a checkpoint that Spark wrote ('{}')", path_.native()));
  if (!held_folders().take(path_)) fail_in_use(path_);
  const boost::scope::scope_fail give_back([this] { held_folders().release(path_); });
  std::optional<io::Descriptor> lock = scheduler::lock_folder(path_);
  if (!lock) fail_in_use(path_);
  lock_ = std::move(*lock);
  JobStatus::tell_run_folder(path_);  // so that a requeued job's batches count as progress
}

CheckpointFolder::~CheckpointFolder() {
  if (!is_temporary()) held_folders().release(path_);
}

fs::path CheckpointFolder::state_folder() {
  if (is_temporary()) return (temporary_ ? *temporary_ : temporary_.emplace(path_ / "stream", "")).path();
  if (fs::create_directory(path_ / "state")) io::sync_folder(path_);
  return path_ / "state";
}

std::optional<Commit> CheckpointFolder::last_commit() const {
  return is_temporary() ? std::nullopt : read_stream_record<Commit>(path_ / "commit");
}

std::optional<Intent> CheckpointFolder::last_intent() const {
  return is_temporary() ? std::nullopt : read_stream_record<Intent>(path_ / "intent");
}

void CheckpointFolder::store(const Commit& commit) const {
  if (!is_temporary()) io::write_record_file(path_ / "commit", serial::to_bytes(kStreamFormat, commit).bytes());
}

void CheckpointFolder::store(const Intent& intent) const {
  if (!is_temporary()) io::write_record_file(path_ / "intent", serial::to_bytes(kStreamFormat, intent).bytes());
}

}  // namespace sluice::streaming
