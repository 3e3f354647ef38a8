#include "sluice/base/log.hpp"

#include <cstdio>
#include <string>

namespace sluice {

void notify(std::string_view text) {
  const std::string line = "sluice: " + std::string(text) + '\n';
  (void)std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace sluice
