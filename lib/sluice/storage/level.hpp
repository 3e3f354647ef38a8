// How a persisted dataset is kept.
#pragma once
#include <cstdint>
#include <string_view>

namespace sluice {

enum class Storage : std::uint8_t {
  none,
  memory,           ///< as objects; dropped when memory is short, and then computed again
  serialised,       ///< encoded and compressed; moved to disk when memory is short
  memory_and_disk,  ///< encoded; moved to disk when memory is short
  disk,             ///< encoded, on disk
  replicated,       ///< as memory_and_disk, on two ranks
};

[[nodiscard]] constexpr bool keeps_objects(Storage level) { return level == Storage::memory; }

[[nodiscard]] constexpr std::string_view name_of(Storage level) {
  switch (level) {
    case Storage::memory:
      return "memory";
    case Storage::serialised:
      return "serialised";
    case Storage::memory_and_disk:
      return "memory_and_disk";
    case Storage::disk:
      return "disk";
    case Storage::replicated:
      return "replicated";
    case Storage::none:
      break;
  }
  return "none";
}

}  // namespace sluice
