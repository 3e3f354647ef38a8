// What kind of file system a file is on.
#pragma once
#include "sluice/io/descriptor.hpp"

namespace sluice::io {

/// Whether the file system is known to be one that only this node writes to.
[[nodiscard]] bool is_node_local(const Descriptor& file);

}  // namespace sluice::io
