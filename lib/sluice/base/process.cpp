#include "sluice/base/process.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>
#include <system_error>

namespace sluice {

std::vector<std::string> command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (::getentropy(random.data(), bytes) != 0) throw std::system_error(errno, std::generic_category(), "getentropy");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

}  // namespace sluice
