// Whether any process has a file open for writing.
#pragma once
#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "sluice/io/descriptor.hpp"

namespace sluice::streaming {

enum class Writers : std::uint8_t { none, some, unknown };

/// The kernel knows, for a file of this node and this user.
[[nodiscard]] Writers writers_by_lease(const io::Descriptor& file);
/// As the HDF5 library locks a file that it writes.
[[nodiscard]] bool is_locked(const io::Descriptor& file);

/// The files that this node's processes are writing, as far as /proc shows them.
class LocalWriters {
 public:
  [[nodiscard]] bool have(const struct stat& file);

 private:
  void list();

  std::map<std::pair<dev_t, ino_t>, std::string> links_;  // to each file, under /proc
  std::int64_t listed_at_ = 0;                            // microseconds since 1970
};

}  // namespace sluice::streaming
