#include "sluice/monitor/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cmath>
#include <system_error>
#include <vector>

namespace sluice::monitor {
namespace {

std::string three_digits(double number) { return fmt::format("{:.{}f}", number, number < 9.95 ? 1 : 0); }

}  // namespace

std::string format_seconds(double seconds) {
  if (seconds < 0.9995e-3) return fmt::format("{:.0f} µs", seconds * 1e6);
  if (seconds < 0.9995) return three_digits(seconds * 1e3) + " ms";
  if (seconds < 59.5) return three_digits(seconds) + " s";
  const long long whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string format_count(double count) {
  constexpr std::string_view kUnits = "kMGTP";
  if (count < 9.95) return fmt::format("{:.2g}", count);
  if (count < 999.5) return fmt::format("{:.0f}", count);
  std::size_t unit = 0;
  for (count /= 1000; count >= 999.5 && unit + 1 < kUnits.size(); ++unit) count /= 1000;
  return three_digits(count) + kUnits[unit];
}

std::string format_share(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (byte >= 0x80 && byte < 0xa0 && safe.ends_with('\xc2'))  // the controls from U+0080
      safe.back() = ' ';
    else
      safe += byte < 0x20 || byte == 0x7f ? ' ' : each;
  }
  return safe;
}

std::string shortened(std::string_view text, std::size_t characters) {
  constexpr std::string_view kDots = "...";
  std::size_t seen = 0;
  std::size_t cut = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if ((static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80) continue;
    if (seen + kDots.size() <= characters) cut = at;
    if (++seen > characters) return std::string(text.substr(0, cut)).append(kDots);
  }
  return std::string(text);
}

}  // namespace sluice::monitor
