#include "sluice/streaming/input/file_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "sluice/io/file_list.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::streaming {
namespace {

constexpr auto kDraftEndings = std::to_array<std::string_view>(
    {".tmp", ".temp", ".part", ".partial", ".inprogress", ".incomplete", "._COPYING_", "~"});

/// With {a,b} as fnmatch() spells it.
std::string without_braces(std::string_view glob) {
  std::string pattern;
  int depth = 0;
  for (const char c : glob) {
    depth += c == '{' ? 1 : c == '}' ? -1 : 0;
    if (c == '{' || c == '}' || (c == ',' && depth > 0))
      pattern += c == '{' ? "@(" : c == '}' ? ")" : "|";
    else
      pattern += c == '(' || c == ')' || c == '|' ? std::string{'\\', c} : std::string{c};
  }
  if (depth != 0) sql::refuse("a stream's glob with a slash between braces, or an unmatched brace");
  return pattern;
}

}  // namespace

FilePattern::FilePattern(const std::string& path, std::string name_filter) : name_filter_(std::move(name_filter)) {
  std::filesystem::path root;
  for (const std::filesystem::path& part : std::filesystem::absolute(path)) {
    if (part.empty()) continue;
    if (globs_.empty() && !(part.native().find_first_of("*?[{") != std::string::npos && io::is_glob(root / part)))
      root /= part;
    else
      globs_.push_back(without_braces(part.native()));
  }
  root_ = root / "";
}

bool FilePattern::matches(std::string_view folder, const std::string& name, bool is_folder) const {
  const auto level = static_cast<std::size_t>(std::ranges::count(folder, '/'));
  const bool globbed = level < globs_.size();
  if (globbed && ::fnmatch(globs_[level].c_str(), name.c_str(), FNM_EXTMATCH) != 0) return false;
  const auto is_draft = [&](std::string_view ending) {
    return name.ends_with(ending) && !(globbed && globs_[level].ends_with(ending));
  };
  if (io::is_hidden_name(name) && !(globbed && io::is_hidden_name(globs_[level]))) return false;
  if (std::ranges::any_of(kDraftEndings, is_draft)) return false;
  return is_folder || (level + 1 >= globs_.size() &&
                       (name_filter_.empty() || ::fnmatch(name_filter_.c_str(), name.c_str(), 0) == 0));
}

}  // namespace sluice::streaming
