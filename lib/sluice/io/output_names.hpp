// The names of the files in an output folder.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>

#include "sluice/io/output.hpp"

namespace sluice::io {

inline constexpr std::string_view kSuccessName = "_SUCCESS";

[[nodiscard]] bool is_part_name(std::string_view name);

/// A name for a part that is still being written, which no other attempt on any node has.
[[nodiscard]] std::string new_attempt_name(std::size_t partition, Compression compression);
[[nodiscard]] bool is_attempt_name(std::string_view name);
/// Such as "part-00007.gz".
[[nodiscard]] std::string part_name_of(std::string_view attempt);

/// 16 random hexadecimal digits.
[[nodiscard]] std::string unique_suffix();

}  // namespace sluice::io
