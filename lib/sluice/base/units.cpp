#include "sluice/base/units.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>

namespace sluice {
namespace {
constexpr std::string_view kUnits = "BKMGTP";
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const std::string unit = boost::to_upper_copy(boost::trim_copy(std::string(rest, end)));
  if (error != std::errc{} || unit.empty()) return std::nullopt;

  const std::size_t power = kUnits.find(unit.front());
  const std::string suffix = unit.substr(1);
  const bool known =
      power != std::string_view::npos && (suffix.empty() || (power > 0 && (suffix == "B" || suffix == "IB")));
  if (!known) return std::nullopt;
  const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
  if (!(bytes >= 0 && bytes < 0x1p63)) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} bytes", bytes);
  auto number = static_cast<double>(bytes);
  std::size_t power = 0;
  for (; number >= 1024 && power + 1 < kUnits.size(); ++power) number /= 1024;
  return fmt::format("{:.4g} {}iB", std::round(number * 10) / 10, kUnits[power]);
}

}  // namespace sluice
