// Messages for the person running the program.
#pragma once
#include <string_view>

namespace sluice {

/// Writes "sluice: TEXT" to standard error in one piece, so that lines from several ranks do not mix.
void notify(std::string_view text);

}  // namespace sluice
