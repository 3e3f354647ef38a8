// Keeps a second run out of a checkpoint folder.
#pragma once
#include <filesystem>
#include <optional>

#include "sluice/io/descriptor.hpp"

namespace sluice::scheduler {

/// Makes the folder, private to the user, and holds it for as long as the result is open. Nothing if another holder
/// outlasts the time that a stopped run takes to be gone. On a file system without locks, nothing keeps others out.
[[nodiscard]] std::optional<io::Descriptor> lock_folder(const std::filesystem::path& folder);

}  // namespace sluice::scheduler
