#include "sluice/sql/functions/java_regex.hpp"

#include <fmt/format.h>

#include <charconv>

#include "sluice/sql/functions/alphanumeric.hpp"
#include "sluice/sql/functions/code_point_set.hpp"
#include "sluice/sql/functions/utf8.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

constexpr int kDeepestNesting = 200;

CodePointSet single(char32_t code) { return {{code, code}}; }
CodePointSet vertical_spaces() { return {{'\n', '\r'}, {0x85, 0x85}, {0x2028, 0x2029}}; }

/// Java does this first too, so that \Q…\E means the same inside a class.
std::string without_quoting(std::string_view pattern) {
  std::string out;
  for (bool quoted = false; !pattern.empty();) {
    if (pattern.starts_with(quoted ? "\\E" : "\\Q")) {
      quoted = !quoted;
      pattern.remove_prefix(2);
    } else if (quoted) {
      out += fmt::format("\\x{{{:x}}}", static_cast<std::uint32_t>(take_code_point(pattern)));
    } else {
      if (pattern.starts_with('\\') && pattern.size() > 1) out += take_character(pattern);
      out += take_character(pattern);
    }
  }
  return out;
}

class Translator {
 public:
  explicit Translator(std::string_view pattern)
      : pattern_(pattern), unquoted_(without_quoting(pattern)), in_{unquoted_} {}

  TranslatedRegex translate() && {
    out_.literal.emplace();
    alternatives();
    if (!in_.done()) invalid("a ')' closes no group");
    return std::move(out_);
  }

 private:
  [[noreturn]] void invalid(std::string_view why) const {
    fail("INVALID_PARAMETER_VALUE.PATTERN", fmt::format("'{}' is not a regular expression: {}", pattern_, why));
  }

  [[nodiscard]] bool has(char flag) const { return flags_.find(flag) != kNotFound; }

  void emit(std::string_view text) { emit(text, text); }
  void emit(std::string_view for_re2, std::string_view for_boost) {
    out_.for_re2 += for_re2;
    out_.for_boost += for_boost;
    out_.literal.reset();
    out_.sole_class.reset();
  }
  void emit_backtracking(std::string_view text) {
    out_.needs_backtracking = true;
    emit(text);
  }
  void emit(const CodePointSet& set) {
    std::optional<std::string> literal = std::move(out_.literal);
    const bool is_first = out_.for_re2.empty();
    emit(set.regex());
    if (is_first) out_.sole_class = set.by_byte();
    if (const auto code = set.only(); code && literal)
      append_code_point(out_.literal.emplace(std::move(*literal)), *code);
  }

  [[nodiscard]] CodePointSet cased(const CodePointSet& set) const { return has('i') ? set.in_any_case(has('u')) : set; }
  [[nodiscard]] CodePointSet line_breaks() const {
    return has('d') ? single('\n') : vertical_spaces().intersection(CodePointSet{{'\v', '\f'}}.inverse());
  }

  /// Skips what the flag x lets a pattern have for its readers. False at the end.
  bool more() {
    while (has('x')) {
      in_.take_while([](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
      if (!in_.take('#')) break;
      in_.take_while([](char c) { return c != '\n'; });
    }
    return !in_.done();
  }

  void nest(int levels) {
    depth_ += levels;
    if (depth_ > kDeepestNesting) refuse(fmt::format("a regular expression nested over {} deep", kDeepestNesting));
  }

  void alternatives(std::string_view between = "|") {
    while (more() && !in_.rest.starts_with(')')) {
      if (in_.take('|')) {
        emit(between);
      } else {
        atom();
        quantifier();
      }
    }
  }

  void atom() {
    const char32_t code = take_code_point(in_.rest);
    if (code == '*' || code == '+' || code == '?' || code == '{') invalid("a repetition has nothing to repeat");
    if (code == '(') return group();
    if (code == '[') return emit(bracketed());
    if (code == '.') return emit((has('s') ? CodePointSet() : line_breaks()).inverse());
    if (code == '$') return end_anchor(has('m'));
    if (code == '^' && !has('m')) return emit("(?:\\A)");
    if (code == '^')
      return emit_backtracking(
          fmt::format("(?:(?<!{})(?!\\z){})", line_breaks().inverse().regex(), not_inside_break()));
    if (code != '\\') return emit(cased(single(code)));
    if (!escaped_operator()) emit(cased(escaped_set()));
  }

  [[nodiscard]] std::string_view not_inside_break() const { return has('d') ? "" : R"((?!(?<=\r)\n))"; }

  void end_anchor(bool of_any_line) {
    const std::string any_break = (has('d') ? "" : "\\r\\n|") + line_breaks().regex();
    const std::string exact =
        fmt::format("(?:(?=(?:{}){}|\\z){})", any_break, of_any_line ? "" : "\\z", not_inside_break());
    (of_any_line ? out_.needs_backtracking : out_.has_end_anchor) = true;
    emit("(?:\\z)", exact);
  }

  void quantifier() {
    more();
    const std::string_view start = in_.rest;
    if (in_.take('{')) {
      const auto least = in_.take_number(1, 9);
      const auto most = in_.take(',') ? in_.take_number(1, 9) : least;
      if (!least || (most && *most < *least) || !in_.take('}')) invalid("a repetition's counts are wrong");
    } else if (!in_.take('*') && !in_.take('+') && !in_.take('?')) {
      return;
    }
    if (!in_.take('?') && in_.take('+')) out_.needs_backtracking = true;
    const std::string_view written = start.substr(0, start.size() - in_.rest.size());
    out_.class_repeats = written == "+";
    const auto sole_class = out_.class_repeats ? out_.sole_class : std::nullopt;
    emit(written);
    out_.sole_class = sole_class;
  }

  void group() {
    const std::string outer_flags = flags_;
    std::string_view between = "|";
    std::string_view end = ")";
    if (!in_.take('?')) {
      capture("");
    } else if (const std::string_view kind = in_.rest.substr(0, in_.rest.starts_with('<') ? 2 : 1);
               kind == "=" || kind == "!" || kind == ">" || kind == "<=" || kind == "<!") {
      in_.take(kind);
      // Boost looks behind by one length at a time.
      if (kind.size() == 2) between = kind == "<=" ? ")|(?<=" : ")(?<!";
      emit_backtracking(fmt::format("(?:(?{}", kind));
      end = "))";
    } else if (in_.rest.starts_with('<')) {
      capture(group_name());
    } else {
      flags_ += take_flags();
      if (in_.take('-'))
        for (const char flag : take_flags()) std::erase(flags_, flag);
      if (in_.take(')')) return;
      if (!in_.take(':')) invalid("a flag is unknown");
      emit("(?:");
    }
    nest(1);
    alternatives(between);
    nest(-1);
    if (!in_.take(')')) invalid("a group is not closed");
    emit(end);
    flags_ = outer_flags;
  }

  std::string_view take_flags() {
    const std::string_view flags =
        in_.take_while([](char c) { return std::string_view("idmsuxU").find(c) != kNotFound; });
    if (flags.find('U') != kNotFound) refuse("the flag U in a regular expression");
    return flags;
  }

  std::string_view group_name() {
    const std::string_view name = in_.take('<') ? in_.take_while(is_alphanumeric) : "";
    if (name.empty() || !is_ascii_letter(name.front()) || !in_.take('>')) invalid("a group's name is malformed");
    return name;
  }

  void capture(std::string_view name) {
    if (!name.empty() && std::ranges::count(out_.group_names, name) > 0) invalid("two groups have one name");
    out_.group_names.emplace_back(name);
    emit("(");
  }

  void back_reference(std::size_t group) {
    emit_backtracking(group > out_.group_names.size() ? CodePointSet().regex()
                                                      : fmt::format("(?{}:\\g{{{}}})", has('i') ? "i" : "", group));
  }

  /// After a backslash, anything that is not a set of characters.
  bool escaped_operator() {
    if (in_.done()) invalid("it ends with a backslash");
    const char letter = in_.rest.front();
    if (std::string_view("AzZbBRk123456789").find(letter) == kNotFound) return false;
    in_.take(letter);
    if (letter == 'Z') {
      end_anchor(false);
    } else if (letter == 'R') {
      emit(fmt::format("(?:\\r\\n|{})", vertical_spaces().regex()));
    } else if (letter == 'k') {
      const auto found = std::ranges::find(out_.group_names, group_name());
      if (found == out_.group_names.end()) invalid("no group has that name");
      back_reference(static_cast<std::size_t>(found - out_.group_names.begin()) + 1);
    } else if (is_ascii_digit(letter)) {
      auto group = static_cast<std::size_t>(letter - '0');
      for (; !in_.done() && is_ascii_digit(in_.rest.front()); in_.rest.remove_prefix(1)) {
        const std::size_t longer = group * 10 + static_cast<std::size_t>(in_.rest.front() - '0');
        if (longer > out_.group_names.size()) break;
        group = longer;
      }
      back_reference(group);
    } else {
      emit(fmt::format("(?:\\{})", letter));
    }
    return true;
  }

  /// Takes up to `most` digits.
  char32_t take_code(int base, std::size_t least, std::size_t most) {
    const std::string_view digits = in_.rest.substr(0, most);
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), code, base);
    const auto count = static_cast<std::size_t>(end - digits.data());
    if (error != std::errc() || count < least || code > 0x10FFFF) invalid("a character's code is malformed");
    in_.rest.remove_prefix(count);
    return code;
  }

  CodePointSet escaped_set() {
    if (in_.done()) invalid("it ends with a backslash");
    const char letter = in_.rest.front();
    if (!is_alphanumeric(letter)) return single(take_code_point(in_.rest));
    in_.take(letter);
    if (const std::size_t place = std::string_view("tnrfae").find(letter); place != kNotFound)
      return single(U"\t\n\r\f\a\x1B"[place]);
    switch (letter) {
      case '0':
        return single(take_code(8, 1, in_.rest < "4" ? 3 : 2));
      case 'c':
        if (in_.done()) invalid("\\c has no letter");
        return single(take_code_point(in_.rest) ^ 64U);
      case 'x': {
        if (!in_.take('{')) return single(take_code(16, 2, 2));
        const char32_t code = take_code(16, 1, kNotFound);
        if (!in_.take('}')) invalid("a character's code is not closed");
        return single(code);
      }
      case 'u': {
        const char32_t code = take_code(16, 4, 4);
        if (code < 0xD800 || code > 0xDBFF || !in_.take("\\u")) return single(code);
        return single(0x10000 + ((code & 0x3FFU) << 10U) + (take_code(16, 4, 4) & 0x3FFU));
      }
      case 'G':
      case 'N':
      case 'X':
        refuse(fmt::format("\\{} in a regular expression", letter));
      default:
        return letter >= 'a' ? class_of(letter) : cased(class_of(static_cast<char>(letter - 'A' + 'a'))).inverse();
    }
  }

  CodePointSet class_of(char letter) {
    switch (letter) {
      case 'd':
        return {{'0', '9'}};
      case 'w':
        return {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
      case 's':
        return {{'\t', '\r'}, {' ', ' '}};
      case 'v':
        return vertical_spaces();
      case 'h':
        return {{'\t', '\t'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x180E, 0x180E},
                {0x2000, 0x200A}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
      case 'p': {
        const bool has_braces = in_.take('{');
        const std::string_view name = in_.rest.substr(0, has_braces ? in_.rest.find('}') : 1);
        if (name.empty() || !in_.take(name) || (has_braces && !in_.take('}')))
          invalid("a property's name is malformed");
        if (const auto set = CodePointSet::named(name)) return *set;
        if (name.starts_with('I') || name.starts_with("java") || name.find('=') != kNotFound || name.size() == 2)
          refuse(fmt::format("\\p{{{}}} in a regular expression", name));
        invalid("a property is unknown");
      }
      default:
        invalid("an escape is unknown");
    }
  }

  /// After a '['.
  CodePointSet bracketed() {
    nest(1);
    const bool negated = in_.take('^');
    CodePointSet common = CodePointSet().inverse();
    std::optional<CodePointSet> operand;
    for (bool first = true; !more() || first || !in_.take(']'); first = false) {
      if (in_.done()) invalid("a class is not closed");
      if (in_.take("&&")) {
        if (operand) common = common.intersection(*operand);
        operand.reset();
      } else {
        (operand ? *operand : operand.emplace()).add(in_.take('[') ? bracketed() : cased(range()));
      }
    }
    if (operand) common = common.intersection(*operand);
    nest(-1);
    return negated ? common.inverse() : common;
  }

  CodePointSet range() {
    const auto member = [this] { return in_.take('\\') ? escaped_set() : single(take_code_point(in_.rest)); };
    CodePointSet set = member();
    const auto first = set.only();
    if (!first || in_.rest.size() < 2 || in_.rest[1] == ']' || in_.rest[1] == '[' || !in_.take('-')) return set;
    const auto last = member().only();
    if (!last || *last < *first) invalid("a range runs backwards");
    return {{*first, *last}};
  }

  std::string_view pattern_;
  std::string unquoted_;
  Scanner in_;
  std::string flags_;
  int depth_ = 0;
  TranslatedRegex out_;
};

}  // namespace

TranslatedRegex translate_java_regex(std::string_view pattern) { return Translator(pattern).translate(); }

}  // namespace sluice::sql
