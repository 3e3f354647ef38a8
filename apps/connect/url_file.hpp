// A file that only its owner can read, for a URL that must not land in a log.
#pragma once
#include <string>

namespace sluice::connect::command {

/// It is in the working folder, or else the home folder, which other nodes are likely to share.
class UrlFile {
 public:
  explicit UrlFile(const std::string& url);
  UrlFile(const UrlFile&) = delete;
  UrlFile& operator=(const UrlFile&) = delete;
  /// Removes it.
  ~UrlFile();

  /// Absolute.
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace sluice::connect::command
