// Searching by Java's regular expressions. RE2 does it in linear time where it can, and Boost.Regex does the rest.
#pragma once
#include <memory>

#include "sluice/sql/functions/java_regex.hpp"

namespace sluice::sql {

/// It holds a search in progress, so it serves one thread.
class Regex {
 public:
  /// Throws INVALID_PARAMETER_VALUE.PATTERN, or refuses.
  explicit Regex(std::string_view pattern);
  Regex(const Regex&) = delete;
  Regex& operator=(const Regex&) = delete;
  ~Regex();

  [[nodiscard]] const std::vector<std::string>& group_names() const { return translated_.group_names; }
  [[nodiscard]] const std::optional<std::string>& literal() const { return translated_.literal; }

  [[nodiscard]] bool is_found_in(std::string_view text);

  /// Begins a search, which will report the groups up to `last_group`. `text` must outlast it.
  void start(std::string_view text, std::size_t last_group = 0);
  /// Finds the next match.
  [[nodiscard]] bool next();
  /// A part of the text, or empty if the group took no part in the match. Group 0 is the whole match.
  [[nodiscard]] std::string_view group(std::size_t number = 0) const { return groups_[number]; }
  /// Where the match starts, and ends, in the text.
  [[nodiscard]] std::size_t begin() const { return static_cast<std::size_t>(group().data() - text_.data()); }
  [[nodiscard]] std::size_t end() const { return begin() + group().size(); }

 private:
  struct Linear;
  struct Backtracking;

  bool search();
  bool search_class(const std::array<bool, 256>& bytes);

  std::string pattern_;
  TranslatedRegex translated_;
  std::unique_ptr<Linear> linear_;
  std::unique_ptr<Backtracking> backtracking_;
  bool backtracks_ = false;
  std::string_view text_;
  std::size_t from_ = 0;
  std::vector<std::string_view> groups_;
};

}  // namespace sluice::sql
