// Java's regular expressions, rewritten for the engines that run them.
#pragma once
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql {

/// Both forms have the groups of the original, spell out every class, and depend on no flag.
struct TranslatedRegex {
  std::string for_re2;
  std::string for_boost;
  /// It looks around, refers back, or gives up backtracking, which RE2 cannot.
  bool needs_backtracking = false;
  /// It has a "$", which RE2 gets right only if the text does not end with a line break.
  bool has_end_anchor = false;
  /// The one text that it matches, if it is no more than that.
  std::optional<std::string> literal;
  /// The bytes of one class, if it is no more than that class, perhaps with a "+" after it.
  std::optional<std::array<bool, 256>> sole_class;
  bool class_repeats = false;
  /// Of each group from the first. Most are empty.
  std::vector<std::string> group_names;
};

/// Throws INVALID_PARAMETER_VALUE.PATTERN, or refuses.
[[nodiscard]] TranslatedRegex translate_java_regex(std::string_view pattern);

}  // namespace sluice::sql
