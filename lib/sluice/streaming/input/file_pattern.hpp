// Which files a stream's path stands for, whether or not they exist yet.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace sluice::streaming {

/// As io::list_files() reads a folder or a glob, but without the names that programs give to files in the making.
class FilePattern {
 public:
  /// `name_filter` is a glob for the last part of a file's path, or empty.
  FilePattern(const std::string& path, std::string name_filter);

  /// The part of the path before any glob: absolute, and ending with a slash.
  [[nodiscard]] const std::string& root() const { return root_; }
  /// Of the entry `name` of a folder that matches. `folder` is relative to the root, and is empty or ends with a slash.
  [[nodiscard]] bool matches(std::string_view folder, const std::string& name, bool is_folder) const;

 private:
  std::string root_;
  std::vector<std::string> globs_;  // for each level below the root
  std::string name_filter_;
};

}  // namespace sluice::streaming
