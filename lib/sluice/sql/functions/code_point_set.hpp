// Sets of characters, and those that Java's regular expressions have names for.
#pragma once
#include <array>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql {

class CodePointSet {
 public:
  struct Range {
    char32_t first;
    char32_t last;
  };

  CodePointSet(std::initializer_list<Range> ranges = {});
  /// What \p{name} matches: a POSIX class, or a Unicode category or script. Nothing if it is none of those.
  [[nodiscard]] static std::optional<CodePointSet> named(std::string_view name);

  void add(const CodePointSet& other);
  [[nodiscard]] CodePointSet inverse() const;
  [[nodiscard]] CodePointSet intersection(const CodePointSet& other) const;
  /// With the other cases of its ASCII letters, or of all its letters.
  [[nodiscard]] CodePointSet in_any_case(bool beyond_ascii) const;

  /// Its member, if it has just one.
  [[nodiscard]] std::optional<char32_t> only() const;
  /// Whether each byte is part of a member. Nothing unless it has all the characters beyond ASCII, or none.
  [[nodiscard]] std::optional<std::array<bool, 256>> by_byte() const;
  /// As "[\x{30}-\x{39}]".
  [[nodiscard]] std::string regex() const;

 private:
  void normalise();
  static std::optional<CodePointSet> of_unicode(const std::string& property);

  std::vector<Range> ranges_;  // in order, with gaps between them
};

}  // namespace sluice::sql
