// What the system tells this process.
#pragma once
#include <cstddef>
#include <string>
#include <vector>

namespace sluice {

/// The program and its arguments.
[[nodiscard]] std::vector<std::string> command_line();

/// That many bytes from the system's secure source, in hexadecimal.
[[nodiscard]] std::string random_hex(std::size_t bytes = 8);

}  // namespace sluice
