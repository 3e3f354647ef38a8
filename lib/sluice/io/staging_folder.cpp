#include "sluice/io/staging_folder.hpp"

#include <sys/stat.h>

#include <map>
#include <mutex>

#include "sluice/base/log.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/io/output.hpp"
#include "sluice/io/output_names.hpp"

namespace sluice::io {
namespace {
namespace fs = std::filesystem;

constexpr std::size_t kLongestNameKept = 200;  // leaves room for the suffix within NAME_MAX

struct LiveFolders {
  std::mutex mutex;
  std::map<fs::path, bool> paths;  // and whether each outlives an interruption
};

LiveFolders& live_folders() {
  // Never destroyed: an interrupt may come while the program is exiting.
  static auto* const folders = new LiveFolders;
  return *folders;
}

void remove_tree(const fs::path& path) {
  // Tasks may still be running. Once the path they know is gone, they can add no more files.
  const fs::path renamed = path.string() + ".gone";
  std::error_code error;
  fs::rename(path, renamed, error);
  const fs::path& doomed = error ? path : renamed;
  // A task's call that was already under way can still spoil one pass.
  fs::remove_all(doomed, error);
  if (error) fs::remove_all(doomed, error);
  if (error) notify("cannot remove '" + doomed.string() + "': " + error.message());
}

}  // namespace

fs::path StagingFolder::path_for(const fs::path& destination, const std::string& tag) {
  return destination.parent_path() /
         ('.' + destination.filename().string().substr(0, kLongestNameKept) + ".sluice-" + tag);
}

StagingFolder::StagingFolder(const fs::path& destination, const std::string& tag)
    : path_(path_for(destination, tag.empty() ? unique_suffix() : tag)) {
  const std::scoped_lock lock(live_folders().mutex);
  if (::mkdir(path_.c_str(), 0777) != 0 && (errno != EEXIST || tag.empty()))
    throw_file_error("write", destination.native());
  live_folders().paths.emplace(path_, !tag.empty());
}

StagingFolder::~StagingFolder() { remove(); }

void StagingFolder::while_intact(FunctionRef<void()> action) const {
  const std::scoped_lock lock(live_folders().mutex);
  if (!live_folders().paths.contains(path_)) throw_file_error("commit", path_.native(), "it has been discarded");
  action();
}

void StagingFolder::remove() const {
  const std::scoped_lock lock(live_folders().mutex);
  if (live_folders().paths.erase(path_) > 0) remove_tree(path_);
}

void discard_staged_outputs() {
  const std::scoped_lock lock(live_folders().mutex);
  for (const auto& [path, outlives] : std::exchange(live_folders().paths, {}))
    if (!outlives) remove_tree(path);
}

}  // namespace sluice::io
