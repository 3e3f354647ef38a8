// What the tests of io/ share.
#pragma once
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <random>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/io/text_input.hpp"
#include "support/catch.hpp"

namespace sluice::test {

using Strings = std::vector<std::string>;

inline bool mentions(const std::string& text, std::string_view part) { return text.contains(part); }

inline std::string content_of(const std::filesystem::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return content.str();
}

/// Sorted, hidden ones included.
inline Strings names_in(const std::filesystem::path& folder) {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

inline std::string random_text(std::mt19937& random, std::size_t size, std::string_view alphabet) {
  std::string text(size, '\0');
  for (char& byte : text) byte = alphabet[random() % alphabet.size()];
  return text;
}

inline std::vector<io::InputFile> listed(const std::string& pattern) { return io::list_files({&pattern, 1}); }

inline Strings lines_of(const std::string& pattern, std::size_t splits = 1) {
  Strings lines;
  for (const io::Split& split : io::plan_text_splits(listed(pattern), {.exactly = splits})) {
    io::read_lines(split, [&](auto batch) { lines.insert(lines.end(), batch.begin(), batch.end()); });
  }
  return lines;
}

/// The plainest way to split lines, to compare with.
inline Strings model_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Strings lines(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) == "\r\n") continue;
    if (text[i] == '\r' || text[i] == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += text[i];
    }
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace sluice::test
