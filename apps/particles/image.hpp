// A projection as a picture.
#pragma once
#include <span>
#include <string>

/// Writes a PNG of `side` × `side` values, x by y, with x to the right and y upwards, on a logarithmic colour scale.
void write_image(const std::string& path, std::span<const double> values, unsigned side);
