#include "sluice/io/output_names.hpp"

#include <fmt/format.h>

#include <random>

#include "sluice/io/file_format.hpp"

namespace sluice::io {
namespace {
constexpr std::string_view kPartPrefix = "part-";
constexpr std::string_view kAttemptPrefix = ".attempt-";
}  // namespace

bool is_part_name(std::string_view name) {
  return name.starts_with(kPartPrefix) && name.find_first_of("0123456789") == kPartPrefix.size();
}

std::string new_attempt_name(std::size_t partition, Compression compression) {
  return fmt::format("{}{}-{}{:05}{}", kAttemptPrefix, unique_suffix(), kPartPrefix, partition,
                     extension_of(compression));
}

std::string part_name_of(std::string_view attempt) { return std::string(attempt.substr(attempt.find(kPartPrefix))); }

bool is_attempt_name(std::string_view name) { return name.starts_with(kAttemptPrefix); }

std::string unique_suffix() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace sluice::io
