#include "sluice/sql/functions/code_point_set.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <utf8proc.h>

#include <array>
#include <map>
#include <mutex>

#include "sluice/sql/functions/utf8.hpp"
#include "sluice/sql/types/type.hpp"

namespace sluice::sql {
namespace {

constexpr char32_t kLastCode = 0x10FFFF;

/// Each has the first and last characters of its ranges.
constexpr auto kPosixClasses = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Lower", "az"},
    {"Upper", "AZ"},
    {"ASCII", {"\0\x7F", 2}},
    {"Alpha", "azAZ"},
    {"Digit", "09"},
    {"Alnum", "azAZ09"},
    {"Punct", "!/:@[`{~"},
    {"Graph", "!~"},
    {"Print", " ~"},
    {"Blank", "  \t\t"},
    {"Cntrl", {"\0\x1F\x7F\x7F", 4}},
    {"XDigit", "09afAF"},
    {"Space", "  \t\r"},
});

constexpr auto kCategoryNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"IsLetter", "L"},
    {"javaLetter", "L"},
    {"IsDigit", "Nd"},
    {"javaDigit", "Nd"},
    {"IsPunctuation", "P"},
    {"IsPunct", "P"},
    {"IsControl", "Cc"},
    {"IsTitlecase", "Lt"},
});

}  // namespace

CodePointSet::CodePointSet(std::initializer_list<Range> ranges) : ranges_(ranges) { normalise(); }

std::optional<CodePointSet> CodePointSet::named(std::string_view name) {
  for (const auto& [known, ends] : kPosixClasses) {
    if (name != known) continue;
    CodePointSet set;
    for (std::size_t i = 0; i < ends.size(); i += 2)
      set.add({{static_cast<char32_t>(ends[i]), static_cast<char32_t>(ends[i + 1])}});
    return set;
  }
  for (const auto& [known, category] : kCategoryNames)
    if (name == known) return of_unicode(std::string(category));
  for (const std::string_view prefix : {"Is", "sc=", "script=", "gc=", "general_category="}) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    return of_unicode(name.size() <= 2 ? std::string(name)
                                       : upper_case(name.substr(0, 1)) + lower_case(name.substr(1)));
  }
  return name.size() <= 2 ? of_unicode(std::string(name)) : std::nullopt;
}

/// RE2 has Unicode's tables but does not show them, so it is asked to find the runs in a text of all characters.
std::optional<CodePointSet> CodePointSet::of_unicode(const std::string& property) {
  static std::mutex mutex;
  static std::map<std::string, CodePointSet> known;
  const std::scoped_lock lock(mutex);
  if (const auto found = known.find(property); found != known.end()) return found->second;
  const RE2 run(fmt::format("\\p{{{}}}+", property), RE2::Quiet);
  if (!run.ok()) return {};
  std::string all;
  for (char32_t code = 0; code <= kLastCode; code = code == 0xD7FF ? 0xE000 : code + 1) append_code_point(all, code);
  CodePointSet set;
  re2::StringPiece match = re2::StringPiece(all).substr(0, 0);
  while (run.Match(all, static_cast<std::size_t>(match.data() - all.data()) + match.size(), all.size(), RE2::UNANCHORED,
                   &match, 1)) {
    std::string_view rest(match.data(), match.size());
    Range range{take_code_point(rest), 0};
    for (range.last = range.first; !rest.empty();) range.last = take_code_point(rest);
    set.ranges_.push_back(range);
  }
  return known[property] = set;
}

void CodePointSet::normalise() {
  std::ranges::sort(ranges_, {}, &Range::first);
  std::size_t kept = 0;
  for (const Range range : ranges_) {
    if (kept > 0 && range.first <= ranges_[kept - 1].last + 1)
      ranges_[kept - 1].last = std::max(ranges_[kept - 1].last, range.last);
    else
      ranges_[kept++] = range;
  }
  ranges_.resize(kept);
}

void CodePointSet::add(const CodePointSet& other) {
  ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  normalise();
}

CodePointSet CodePointSet::inverse() const {
  CodePointSet gaps;
  char32_t next = 0;
  for (const Range& range : ranges_) {
    if (range.first > next) gaps.ranges_.push_back({next, range.first - 1});
    next = range.last + 1;
  }
  if (next <= kLastCode) gaps.ranges_.push_back({next, kLastCode});
  return gaps;
}

CodePointSet CodePointSet::intersection(const CodePointSet& other) const {
  CodePointSet outside = inverse();
  outside.add(other.inverse());
  return outside.inverse();
}

CodePointSet CodePointSet::in_any_case(bool beyond_ascii) const {
  const char32_t last_letter = beyond_ascii ? 0x1FFFF : 'z';
  CodePointSet set = *this;
  for (const Range& range : ranges_) {
    for (char32_t code = range.first; code <= std::min(range.last, last_letter); ++code) {
      const auto letter = static_cast<utf8proc_int32_t>(code);
      for (const utf8proc_int32_t other : {utf8proc_tolower(letter), utf8proc_toupper(letter)})
        if (other != letter) set.ranges_.push_back({static_cast<char32_t>(other), static_cast<char32_t>(other)});
    }
  }
  set.normalise();
  return set;
}

std::optional<char32_t> CodePointSet::only() const {
  if (ranges_.size() != 1 || ranges_[0].first != ranges_[0].last) return {};
  return ranges_[0].first;
}

std::optional<std::array<bool, 256>> CodePointSet::by_byte() const {
  std::array<bool, 256> bytes{};
  for (const Range& range : ranges_) {
    if (range.last >= 0x80 && (range.first > 0x80 || range.last < kLastCode)) return {};
    std::fill(bytes.begin() + range.first, bytes.begin() + std::min<char32_t>(range.last, 0xFF) + 1, true);
  }
  return bytes;
}

std::string CodePointSet::regex() const {
  const auto escaped = [](char32_t code) { return fmt::format("\\x{{{:x}}}", static_cast<std::uint32_t>(code)); };
  if (const auto code = only()) return escaped(*code);
  if (ranges_.empty()) return "[^" + inverse().regex().substr(1);
  std::string text = "[";
  for (const Range& range : ranges_) text.append(escaped(range.first)).append("-").append(escaped(range.last));
  return text + "]";
}

}  // namespace sluice::sql
