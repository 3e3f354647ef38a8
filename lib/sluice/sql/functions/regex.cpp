#include "sluice/sql/functions/regex.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/regex.hpp>
#include <span>

#include "sluice/sql/functions/utf8.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

bool ends_with_line_break(std::string_view text) {
  return text.ends_with('\n') || text.ends_with('\r') || text.ends_with("\u0085") || text.ends_with("\u2028") ||
         text.ends_with("\u2029");
}

}  // namespace

struct Regex::Linear {
  explicit Linear(const std::string& pattern) : regex(pattern, RE2::Quiet) {}

  bool search(std::string_view text, std::size_t from, std::span<std::string_view> groups) {
    pieces.resize(groups.size());
    if (!regex.Match(text, from, text.size(), RE2::UNANCHORED, pieces.data(), static_cast<int>(pieces.size())))
      return false;
    for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = {pieces[i].data(), pieces[i].size()};
    return true;
  }

  RE2 regex;
  std::vector<re2::StringPiece> pieces;
};

/// It works on whole characters, so it is given the text decoded.
struct Regex::Backtracking {
  Backtracking(const std::string& translated, std::string_view original)
      : regex(std::wstring(translated.begin(), translated.end()), boost::wregex::perl | boost::wregex::no_except) {
    if (regex.status() != 0)
      refuse(fmt::format("a look-behind of varying length, or a repetition of one, as in '{}'", original));
  }

  void start(std::string_view text) {
    decoded.clear();
    offsets.assign(1, 0);
    for (std::string_view rest = text; !rest.empty(); offsets.push_back(text.size() - rest.size()))
      decoded += static_cast<wchar_t>(take_code_point(rest));
  }

  bool search(std::string_view text, std::size_t from, std::span<std::string_view> groups) {
    const wchar_t* const base = decoded.data();
    const wchar_t* const first = base + (std::ranges::lower_bound(offsets, from) - offsets.begin());
    const auto flags = first == base ? boost::match_default : boost::match_prev_avail;
    if (!boost::regex_search(first, base + decoded.size(), match, regex, flags, base)) return false;
    const auto offset_of = [&](const wchar_t* place) { return offsets[static_cast<std::size_t>(place - base)]; };
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const auto& found = match[static_cast<int>(i)];
      groups[i] = found.matched ? text.substr(0, offset_of(found.second)).substr(offset_of(found.first)) : "";
    }
    return true;
  }

  boost::wregex regex;
  boost::wcmatch match;
  std::wstring decoded;
  std::vector<std::size_t> offsets;  // of each character in the text, and of its end
};

Regex::Regex(std::string_view pattern) : pattern_(pattern), translated_(translate_java_regex(pattern)) {
  if (translated_.needs_backtracking || translated_.sole_class || (literal() && !literal()->empty())) return;
  linear_ = std::make_unique<Linear>(translated_.for_re2);
  translated_.needs_backtracking = !linear_->regex.ok();  // as for over 1,000 repetitions
}

Regex::~Regex() = default;

bool Regex::is_found_in(std::string_view text) {
  start(text);
  if (linear_ && !backtracks_) groups_.clear();
  return search();
}

void Regex::start(std::string_view text, std::size_t last_group) {
  text_ = text;
  from_ = 0;
  groups_.resize(last_group + 1);
  backtracks_ = translated_.needs_backtracking || (translated_.has_end_anchor && ends_with_line_break(text));
  if (!backtracks_) return;
  if (!backtracking_) backtracking_ = std::make_unique<Backtracking>(translated_.for_boost, pattern_);
  backtracking_->start(text);
}

bool Regex::next() {
  if (from_ > text_.size() || !search()) return false;
  from_ = end();
  if (group().empty()) from_ += from_ < text_.size() ? first_character(text_.substr(from_)).size() : 1;
  return true;
}

bool Regex::search() {
  if (backtracks_) {
    try {
      return backtracking_->search(text_, from_, groups_);
    } catch (const std::runtime_error&) {
      refuse(fmt::format("as much backtracking as '{}' needs for a text of {} bytes", pattern_, text_.size()));
    }
  }
  if (linear_) return linear_->search(text_, from_, groups_);
  if (const std::optional<std::string>& wanted = literal()) {
    const std::size_t place = find_bytes(text_.substr(from_), *wanted);
    if (place != kNotFound) groups_[0] = text_.substr(from_ + place, wanted->size());
    return place != kNotFound;
  }
  return translated_.sole_class && search_class(*translated_.sole_class);
}

bool Regex::search_class(const std::array<bool, 256>& bytes) {
  const auto is_member = [&bytes](char c) { return bytes[static_cast<std::uint8_t>(c)]; };
  const std::string_view rest(std::find_if(text_.begin() + from_, text_.end(), is_member), text_.end());
  if (rest.empty()) return false;
  groups_[0] = translated_.class_repeats ? std::string_view(rest.begin(), std::ranges::find_if_not(rest, is_member))
                                         : first_character(rest);
  return true;
}

}  // namespace sluice::sql
