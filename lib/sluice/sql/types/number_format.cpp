#include "sluice/sql/types/number_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr auto kNowhere = std::string_view::npos;

[[noreturn]] void fail_format(std::string_view subclass, std::string_view format, std::string_view fault) {
  fail(fmt::format("INVALID_FORMAT.{}", subclass), fmt::format("the number format '{}' {}", format, fault));
}

bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

void check_order(std::string_view parts, std::string_view format) {
  if (parts.find_first_of("WF") == kNowhere)
    fail_format(format.empty() ? "EMPTY" : "WRONG_NUM_DIGIT", format, "has no digit");
  if (const std::size_t dollar = parts.find('$'); dollar != kNowhere) {
    if (parts.find_first_of("WF") < dollar) fail_format("CUR_MUST_BEFORE_DIGIT", format, "has $ after a digit");
    if (parts.find('.') < dollar) fail_format("CUR_MUST_BEFORE_DEC", format, "has $ after the point");
  }
  for (const char part : std::string_view(".SM$>"))
    if (std::ranges::count(parts, part) > 1) fail_format("WRONG_NUM_TOKEN", format, "has a sign, a point or $ twice");
  for (const std::string_view allowed : {"<", "MS", "$", "W", ".", "F", "MS>"})
    if (!parts.empty() && allowed.find(parts[0]) != kNowhere) parts.remove_prefix(1);
  if (!parts.empty()) fail_format("UNEXPECTED_TOKEN", format, "is not [MI|S][$][0|9|G|,]...[.|D][0|9]...[PR|MI|S]");
}

// Signs keep next to the digits, and the padding goes outside them.

void put_sign(std::string& out, char sign) { out.insert(out.find_last_not_of(' ') + 1, 1, sign); }
void put_padding(std::string& out) { out.insert(out.find_last_not_of("+-<") + 1, 1, ' '); }

void blank_lone_point(std::string& out) {
  const std::size_t point = out.find('.');
  if (point != kNowhere && (point + 1 == out.size() || out[point + 1] == ' ')) out[point] = ' ';
}

}  // namespace

NumberFormat::NumberFormat(std::string_view format) {
  const std::string upper = upper_case(format);
  for (std::string_view rest = upper; !rest.empty();) {
    const std::string_view run = rest.substr(0, rest.find_first_not_of("09G,"));
    rest.remove_prefix(run.size());
    if (run.empty()) {
      if (take(rest, "PR"))
        parts_ = '<' + parts_ + '>';
      else if (take(rest, "MI"))
        parts_ += 'M';
      else {
        parts_ += rest[0] == 'D' || rest[0] == '.' ? '.' : rest[0] == 'S' || rest[0] == '$' ? rest[0] : '?';
        rest.remove_prefix(1);
      }
    } else if (parts_.find('.') != kNowhere) {
      if (run.find_first_of("G,") != kNowhere)
        fail_format("THOUSANDS_SEPS_MUST_BEFORE_DEC", format, "has a thousands separator after the point");
      parts_ += 'F';
      fraction_digits_ = run.size();
    } else {
      parts_ += 'W';
      for (std::size_t first = 0; first <= run.size();) {
        const std::size_t digits = std::min(run.find_first_of("G,", first), run.size()) - first;
        if (digits == 0)
          fail_format("CONT_THOUSANDS_SEPS", format, "has a thousands separator that is not between digits");
        groups_.push_back({digits, run[first] == '0'});
        whole_digits_ += digits;
        first += digits + 1;
      }
    }
  }
  check_order(parts_, format);
}

Type NumberFormat::type() const {
  const std::size_t digits = whole_digits_ + fraction_digits_;
  if (digits > kMostDigits)
    fail("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
         fmt::format("a number format has {} digits, and 38 is the most", digits));
  return Type::decimal(static_cast<int>(digits), static_cast<int>(fraction_digits_));
}

bool NumberFormat::take_digits(std::string_view& text, const std::vector<Group>& groups, std::string& digits) {
  std::vector<std::size_t> sizes = {0};
  for (; !text.empty(); text.remove_prefix(1)) {
    const auto c = static_cast<unsigned char>(text[0]);
    if (c == ',') {
      sizes.push_back(0);
    } else if (std::isdigit(c) != 0) {
      ++sizes.back();
      digits += text[0];
    } else if (std::isspace(c) == 0) {
      break;
    }
  }
  if (sizes.size() > groups.size()) return false;
  sizes.insert(sizes.begin(), groups.size() - sizes.size(), 0);
  return std::ranges::equal(sizes, groups, [](std::size_t size, const Group& group) {
    return group.padded ? size == group.digits : size <= group.digits;
  });
}

std::optional<Int128> NumberFormat::parse(std::string_view text) const {
  std::string whole;
  std::string fraction;
  bool negative = false;
  bool bracketed = false;
  for (const char part : parts_) {
    bool matches = true;
    if (part == 'W') matches = take_digits(text, groups_, whole);
    if (part == '.' && !take(text, ".") && !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0)
      return std::nullopt;
    if (part == 'F') matches = take_digits(text, {{fraction_digits_, false}}, fraction);
    if (part == '$') matches = take(text, "$");
    if (part == 'M' || (part == 'S' && !take(text, "+"))) negative ^= take(text, "-");
    if (part == '<') bracketed = take(text, "<");
    if (part == '>') matches = take(text, ">") == bracketed;
    if (!matches) return std::nullopt;
  }
  if (!text.empty() || (whole.empty() && fraction.empty())) return std::nullopt;
  const Int128 magnitude = parse_decimal(whole + '.' + fraction, type()).unscaled;
  return negative != bracketed ? -magnitude : magnitude;
}

void NumberFormat::write_whole(std::string& out, std::string_view digits) const {
  for (const Group& group : groups_) {
    if (&group != groups_.data()) {
      if (std::isdigit(static_cast<unsigned char>(out.back())) != 0)
        out += ',';
      else
        put_padding(out);
    }
    for (const char digit : digits.substr(0, group.digits)) {
      if (digit == ' ' && !group.padded)
        put_padding(out);
      else
        out += digit == ' ' ? '0' : digit;
    }
    digits.remove_prefix(group.digits);
  }
}

std::string NumberFormat::format(Decimal value) const {
  const bool negative = value.unscaled < 0;
  std::string whole = decimal_text(value);
  const std::size_t point = std::min(whole.find('.'), whole.size());
  std::string fraction = whole.substr(std::min(point + 1, whole.size()));
  whole.erase(point).erase(0, whole.find_first_not_of("-0"));
  fraction.erase(fraction.find_last_not_of('0') + 1);
  if (whole.size() > whole_digits_ || fraction.size() > fraction_digits_) {
    whole.assign(whole_digits_, '#');
    fraction.assign(fraction_digits_, '#');
  }
  whole.insert(0, whole_digits_ - whole.size(), ' ');
  fraction.resize(fraction_digits_, '0');

  std::string out;
  for (const char part : parts_) {
    if (part == 'S' || part == '>' || (part == 'M' && negative)) blank_lone_point(out);
    if (part == '.' && out.ends_with(' ')) out.back() = '0';
    if (part == '.' || part == '$' || (part == '<' && negative)) out += part;
    if (part == 'W') write_whole(out, whole);
    if (part == 'F') out += fraction;
    if (part == 'S') put_sign(out, negative ? '-' : '+');
    if ((part == 'M' || part == '>') && negative) put_sign(out, part == 'M' ? '-' : '>');
    if ((part == 'M' || part == '>') && !negative) out += part == 'M' ? " " : "  ";
  }
  blank_lone_point(out);
  return out;
}

}  // namespace sluice::sql
