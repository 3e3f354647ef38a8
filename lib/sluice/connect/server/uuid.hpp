// The identifiers of sessions and operations.
#pragma once
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>

#include "sluice/base/process.hpp"

namespace sluice::connect {

[[nodiscard]] inline std::string random_uuid() {
  return fmt::format("{}-{}-4{:.3}-8{:.3}-{}", random_hex(4), random_hex(2), random_hex(2), random_hex(2),
                     random_hex(6));
}

[[nodiscard]] inline bool is_uuid(std::string_view text) {
  return std::ranges::equal(
      text, std::string_view("xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"),
      [](unsigned char given, char form) { return form == '-' ? given == '-' : std::isxdigit(given) != 0; });
}

}  // namespace sluice::connect
