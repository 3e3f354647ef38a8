#include "sluice/io/volume.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cstdint>

namespace sluice::io {

bool is_node_local(const Descriptor& file) {
  struct statfs status = {};
  if (::fstatfs(file.number(), &status) != 0) return false;
  const auto type = static_cast<std::uint32_t>(status.f_type);
  constexpr std::uint32_t kXfsMagic = 0x58465342;  // missing from older kernel headers
  return type == EXT4_SUPER_MAGIC || type == kXfsMagic || type == BTRFS_SUPER_MAGIC || type == TMPFS_MAGIC ||
         type == OVERLAYFS_SUPER_MAGIC;
}

}  // namespace sluice::io
