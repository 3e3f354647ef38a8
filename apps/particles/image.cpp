#include "image.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sluice/base/error.hpp>
#include <vector>

namespace {

constexpr double kDecades = 4;
/// From black through violet and orange to pale yellow.
constexpr std::array<std::array<double, 3>, 5> kColours{
    {{0, 0, 0}, {80, 20, 120}, {190, 55, 90}, {250, 150, 30}, {255, 255, 200}}};

}  // namespace

void write_image(const std::string& path, std::span<const double> values, unsigned side) {
  const double top = std::ranges::max(values);
  std::vector<png_byte> pixels;
  pixels.reserve(3 * values.size());
  for (std::size_t y = side; y-- > 0;) {
    for (std::size_t x = 0; x < side; ++x) {
      const double value = values[x * side + y];
      const double level =
          value > 0 ? std::max(0.0, 1 + std::log10(value / top) / kDecades) * (kColours.size() - 1) : 0;
      const std::size_t below = std::min(static_cast<std::size_t>(level), kColours.size() - 2);
      for (std::size_t channel = 0; channel < 3; ++channel)
        pixels.push_back(static_cast<png_byte>(
            std::lerp(kColours[below][channel], kColours[below + 1][channel], level - static_cast<double>(below))));
    }
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = image.height = side;
  image.format = PNG_FORMAT_RGB;
  if (png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr) == 0)
    throw sluice::FileError("cannot write '" + path + "': " + static_cast<const char*>(image.message));
}
