#include "sluice/io/file_list.hpp"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "sluice/base/error.hpp"
#include "sluice/io/file_reader.hpp"

namespace sluice::io {
namespace {
namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) {
  return is_hidden_name((path.has_filename() ? path : path.parent_path()).filename().native());
}

void sort_naturally(std::vector<std::string>& paths) {
  std::ranges::sort(paths, [](const auto& a, const auto& b) { return ::strverscmp(a.c_str(), b.c_str()) < 0; });
}

struct stat status_of(const std::string& path) {
  if (path.empty()) throw UsageError("an input path is empty");
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) throw_file_error("read", path);
  return status;
}

/// The files of /proc and the like have content but report a size of 0.
bool hides_its_size(const std::string& path, const struct stat& status) {
  if (status.st_size != 0) return false;
  char byte = 0;
  return ::read(Descriptor::open(path, O_RDONLY | O_NONBLOCK).number(), &byte, 1) != 0;
}

InputFile splittable_file(const std::string& path, const struct stat& status) {
  if (S_ISDIR(status.st_mode)) throw_file_error("read", path, "it is a folder; name one file");
  if (!S_ISREG(status.st_mode) || hides_its_size(path, status)) {
    throw_file_error("read", path,
                     "it is a pipe, a device or another stream of unknown size, which tasks cannot share; "
                     "save it to a regular file first");
  }
  return to_input_file(fs::absolute(path), status);
}

std::vector<std::string> visible_entries(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_hidden(entry->path())) paths.push_back(entry->path());
  }
  if (error) throw_file_error("list", folder, error.value());
  sort_naturally(paths);
  return paths;
}

void add_files_under(const std::string& path, std::vector<InputFile>& files) {
  const struct stat status = status_of(path);
  if (!S_ISDIR(status.st_mode)) return files.push_back(splittable_file(path, status));
  for (const std::string& entry : visible_entries(path)) add_files_under(entry, files);
}

std::vector<std::string> glob_matches(const std::string& pattern) {
  // Passing over a folder that cannot be read would silently drop its data.
  const auto is_fatal = [](const char*, int error) { return static_cast<int>(error != ENOENT && error != ENOTDIR); };
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  const int result = ::glob(pattern.c_str(), GLOB_BRACE | GLOB_NOSORT, is_fatal, &found);
  if (result != 0 && result != GLOB_NOMATCH) throw_file_error("read", pattern, "a folder in it cannot be listed");

  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  if (!is_hidden(pattern)) std::erase_if(paths, is_hidden);
  if (paths.empty()) throw_file_error("read", pattern, "no file matches this pattern");
  sort_naturally(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

}  // namespace

bool is_hidden_name(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !name.contains('='));
}

bool is_glob(const std::string& pattern) {
  return pattern.find_first_of("*?[{") != std::string::npos && ::access(pattern.c_str(), F_OK) != 0;
}

std::vector<InputFile> list_files(std::span<const std::string> patterns) {
  std::vector<InputFile> files;
  for (const std::string& pattern : patterns) {
    for (const std::string& path : is_glob(pattern) ? glob_matches(pattern) : std::vector{pattern}) {
      add_files_under(path, files);
    }
  }
  return files;
}

InputFile describe_file(const std::string& path) { return splittable_file(path, status_of(path)); }

}  // namespace sluice::io
