// format_string(), which follows java.util.Formatter.
#include <fmt/format.h>

#include <cmath>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/strings.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using std::string;
using std::string_view;

[[noreturn]] void fail_format(const string& why) {
  fail("INVALID_PARAMETER_VALUE.PATTERN", "the format of `format_string` " + why);
}

/// A number that is not negative, as 0.digits × 10^point. Java rounds the shortest digits of a double, half up.
struct Digits {
  explicit Digits(Decimal value) : digits(decimal_text({value.unscaled < 0 ? -value.unscaled : value.unscaled, 0})) {
    point = value.unscaled == 0 ? 1 : std::ssize(digits) - value.scale;
  }

  void round_to(std::int64_t count) {
    if (count >= std::ssize(digits)) return;
    const bool up = count >= 0 && digits[static_cast<std::size_t>(count)] >= '5';
    digits.resize(static_cast<std::size_t>(std::max<std::int64_t>(count, 0)));
    if (!up) return;
    digits.resize(digits.find_last_not_of('9') + 1);
    if (digits.empty()) {
      digits = "0";
      ++point;
    }
    ++digits.back();
  }

  [[nodiscard]] string fixed(std::int64_t places) {
    round_to(point + places);
    const auto at = [this](std::int64_t i) {
      return i >= 0 && i < std::ssize(digits) ? digits[static_cast<std::size_t>(i)] : '0';
    };
    string text;
    for (std::int64_t i = std::min<std::int64_t>(point - 1, 0); i < point + places; ++i)
      (i == point ? text += '.' : text) += at(i);
    return text;
  }

  [[nodiscard]] string scientific(std::int64_t places) {
    round_to(places + 1);
    const std::int64_t exponent = std::exchange(point, 1) - 1;
    return fmt::format("{}e{:+03}", fixed(places), exponent);
  }

  [[nodiscard]] string general(std::int64_t count) {
    round_to(count);
    return point < -3 || point > count ? scientific(count - 1) : fixed(count - point);
  }

  string digits;
  std::int64_t point = 0;
};

/// What follows a '%' and any position.
class Specifier {
 public:
  explicit Specifier(Scanner& in) {
    flags_ = in.take_while([](char c) { return string_view("-#+ 0,(<").find(c) != kNotFound; });
    width_ = static_cast<std::size_t>(in.take_number(1, 8).value_or(0));
    if (in.take('.')) precision_ = in.take_number(1, 8);
    if (in.done()) fail_format("ends inside a specifier");
    const char letter = take_character(in.rest).front();
    in_capitals_ = string_view("BSCXEGHAT").find(letter) != kNotFound;
    letter_ = in_capitals_ ? static_cast<char>(letter - 'A' + 'a') : letter;
    if (letter_ == 'h' || letter_ == 'a' || letter_ == 't') refuse(fmt::format("%{} in `format_string`", letter));
    if (string_view("bscdoxefgn%").find(letter_) == kNotFound) fail_format(fmt::format("has the unknown %{}", letter));
    const string_view allowed = letter_ == 'd' || is_real()        ? "-#+ 0,(<"
                                : letter_ == 'o' || letter_ == 'x' ? "-#0<"
                                                                   : "-<";
    if (flags_.find_first_not_of(allowed) != kNotFound || (width_ == 0 && (has('-') || has('0'))) ||
        (has('-') && has('0')) || (precision_ && !is_real() && letter_ != 's' && letter_ != 'b'))
      fail_format(fmt::format("has flags, a width or a precision that do not suit %{}", letter));
  }

  [[nodiscard]] bool has(char flag) const { return flags_.find(flag) != kNotFound; }
  [[nodiscard]] bool takes_argument() const { return letter_ != '%' && letter_ != 'n'; }

  void append(string& out, const Value& value, const Type& type, const Environment& environment) const {
    const string body = text_of(value, type, environment);
    const std::size_t padding = width_ - std::min(width_, count_characters(body));
    if (!has('-')) out.append(padding, ' ');
    in_capitals_ ? append_upper(out, body) : void(out += body);
    if (has('-')) out.append(padding, ' ');
  }

 private:
  [[nodiscard]] bool is_real() const { return letter_ >= 'e' && letter_ <= 'g'; }

  /// Spark hands over dates, timestamps and intervals as the integers that hold them.
  [[nodiscard]] string text_of(const Value& value, const Type& type, const Environment& environment) const {
    if (!takes_argument()) return letter_ == 'n' ? "\n" : "%";
    const bool is_integer = type.is_integer() || (type.id() >= TypeId::date && type.id() <= TypeId::day_time);
    const auto cut = [this](string_view text) {
      return string(precision_ ? TextUnits().first(text, *precision_) : text);
    };
    if (letter_ == 'b')
      return cut(!value.is_null() && (!type.is(TypeId::boolean) || value.boolean()) ? "true" : "false");
    if (value.is_null()) return cut("null");
    if (type.is(TypeId::binary) || type.is_nested()) refuse(fmt::format("{} in `format_string`", type.sql()));
    if (letter_ == 's') return cut(is_integer ? std::to_string(value.integer()) : to_text(value, type, environment));
    if (is_real() ? !type.is_float() : !is_integer) fail_format(fmt::format("has %{} for a {}", letter_, type.sql()));
    return is_real() ? real_text(value.real()) : integer_text(value.integer(), width_of(type.physical()));
  }

  [[nodiscard]] string integer_text(std::int64_t value, std::size_t bytes) const {
    if (letter_ == 'd') return signed_text(Digits({value}).digits, value < 0);
    string text;
    if (letter_ == 'c') {
      if (value < 0 || value > 0x10FFFF || bytes == 8) fail_format(fmt::format("has %c for {}", value));
      append_code_point(text, static_cast<char32_t>(value));
      return text;
    }
    const std::uint64_t bits = static_cast<std::uint64_t>(value) & ~std::uint64_t{0} >> (64 - 8 * bytes);
    text = letter_ == 'x' ? fmt::format("{:x}", bits) : fmt::format("{:o}", bits);
    return with_zeros(!has('#') ? "" : letter_ == 'x' ? "0x" : "0", text);
  }

  [[nodiscard]] string real_text(double value) const {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return signed_text("Infinity", value < 0);
    Digits digits(shortest_decimal(value));
    const std::int64_t places = precision_.value_or(6);
    return signed_text(letter_ == 'f'   ? digits.fixed(places)
                       : letter_ == 'e' ? digits.scientific(places)
                                        : digits.general(std::max<std::int64_t>(places, 1)),
                       std::signbit(value));
  }

  [[nodiscard]] string signed_text(string size, bool negative) const {
    if (has(','))
      for (std::size_t end = Scanner{size}.take_while(is_ascii_digit).size(); end > 3; end -= 3)
        size.insert(end - 3, ",");
    if (negative && has('(')) return with_zeros("(", size + ")");
    return with_zeros(negative ? "-" : has('+') ? "+" : has(' ') ? " " : "", size);
  }

  [[nodiscard]] string with_zeros(string prefix, const string& digits) const {
    if (has('0') && !digits.starts_with("Infinity"))
      prefix.append(width_ - std::min(width_, prefix.size() + digits.size()), '0');
    return prefix + digits;
  }

  string_view flags_;
  std::size_t width_ = 0;
  std::optional<std::int64_t> precision_;
  char letter_ = 0;
  bool in_capitals_ = false;
};

void format_row(string& out, Arguments args, std::size_t row, const Environment& environment) {
  std::size_t ordinary = 0;
  std::size_t position = 0;
  for (Scanner in{text_at(args[0], row)};;) {
    out += in.take_while([](char c) { return c != '%'; });
    if (!in.take('%')) return;
    Scanner after = in;
    const auto number = after.take_number(1, 8);
    const bool is_numbered = number && after.take('$');
    if (is_numbered) in = after;
    const Specifier specifier(in);
    if (!specifier.takes_argument()) {
      specifier.append(out, {}, {}, environment);
      continue;
    }
    if (!specifier.has('<')) position = is_numbered ? static_cast<std::size_t>(*number) : ++ordinary;
    if (position == 0)
      fail("INVALID_PARAMETER_VALUE.ZERO_INDEX", "the arguments of `format_string` are numbered from 1");
    if (position >= args.size())
      fail_format(fmt::format("needs argument {}, and there are {}", position, args.size() - 1));
    specifier.append(out, value_at(*args[position], row), args[position]->type, environment);
    check_text_size(out.size());
  }
}

ExprPtr bind_format_string(CallSite& site) {
  coerce_argument(site, 0, TypeId::string);
  return make_call("format_string", TypeId::string, site.args);
}

Evaluator compile_format_string(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [&environment = compiler.environment()](Arguments args, std::size_t rows) {
    NewVector out = strict_result(TypeId::string, args.first(1), rows);
    TextHeap heap(*out);
    string text;
    for (std::size_t row = 0; row < rows; ++row, text.clear()) {
      if (!out->is_null(row)) format_row(text, args, row, environment);
      out->values<Text>()[row] = heap.add(text);
    }
    return out;
  });
}

}  // namespace

void add_format_string_functions(Functions& functions) {
  functions.push_back({.name = "format_string",
                       .aliases = {"printf"},
                       .usage = "format_string(format, value, ...)",
                       .summary = "Fills in a format such as `%s: %05.2f`, by Java's rules.",
                       .least_args = 1,
                       .most_args = kAnyNumber,
                       .bind = bind_format_string,
                       .compile = compile_format_string});
}

}  // namespace sluice::sql
