// Numbers and names as progress lines and reports show them.
#pragma once
#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::monitor {

/// "350 µs", "4.2 s", "3 min 20 s".
[[nodiscard]] std::string format_seconds(double seconds);
/// "950", "12.5k", "3.1M".
[[nodiscard]] std::string format_count(double count);
/// "42%".
[[nodiscard]] std::string format_share(double part, double whole);
/// "1 task", "2 tasks".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

/// With spaces for control characters, which a terminal would obey.
[[nodiscard]] std::string printable(std::string_view text);
/// At most that many characters, of which the last are dots if any were cut off.
[[nodiscard]] std::string shortened(std::string_view text, std::size_t characters);

}  // namespace sluice::monitor
