// What a file's own bytes say of whether it is finished.
#pragma once
#include <cstdint>
#include <string_view>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/file_list.hpp"

namespace sluice::streaming {

enum class Ending : std::uint8_t {
  sealed,     ///< by a footer, after which nothing is written
  closed,     ///< it says that no writer has it open
  plausible,  ///< it could end here
  doubtful,   ///< it could, but few files end so
  cut,        ///< something is missing, or it says that it is being written
  foreign,    ///< nothing that is added will make it a file of the format
};

/// `format` is as sql::find_format() gives it.
[[nodiscard]] Ending ending_of(std::string_view format, const io::InputFile& file, const io::Descriptor& opened);

}  // namespace sluice::streaming
