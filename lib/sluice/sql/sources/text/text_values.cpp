#include "sluice/sql/sources/text/text_values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/interval_text.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kDigitsOfDouble = 15;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view unsigned_part(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

bool has_leading_zero(std::string_view digits) { return digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]); }

/// As "+442079460000", which as a number would lose its sign.
bool is_telephone_number(std::string_view text) {
  constexpr std::size_t kLeastDigits = 8;
  return text.starts_with('+') && text.size() > kLeastDigits && std::ranges::all_of(text.substr(1), is_digit);
}

/// Whether `text` starts as `shape` does, in which a 9 stands for any digit.
bool starts_like(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() && std::ranges::equal(shape, text.substr(0, shape.size()), [](char want, char c) {
           return want == '9' ? is_digit(c) : want == c;
         });
}

struct PlainNumber {
  std::int64_t digits = 0;
  int scale = 0;
  bool has_point = false;
  bool is_negative = false;
};

/// The usual form, as "-12.50", with up to 18 digits and no needless zero in front.
[[gnu::always_inline]] inline bool parse_plain(std::string_view text, PlainNumber& number) {
  number.is_negative = text.starts_with('-');
  const char* at = text.data() + (number.is_negative ? 1 : 0);
  const char* const first = at;
  const char* const end = text.data() + text.size();
  if (end - at > kMostShortDigits) return false;
  std::int64_t digits = 0;
  for (; at != end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  if (at == first || (*first == '0' && at - first > 1)) return false;
  number.has_point = at != end && *at == '.';
  if (number.has_point) {
    number.scale = static_cast<int>(end - ++at);
    for (; at != end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  }
  number.digits = number.is_negative ? -digits : digits;
  return at == end;
}

/// The usual form, as "2024-02-29".
[[gnu::always_inline]] inline bool parse_plain_date(std::string_view text, std::int32_t& days) {
  if (text.size() != 10 || !starts_like(text, "9999-99-99")) return false;
  const auto two = [&text](std::size_t at) { return (text[at] - '0') * 10 + text[at + 1] - '0'; };
  const CivilDate date{two(0) * 100 + two(2), two(5), two(8)};
  if (date.month < 1 || date.month > 12 || date.day < 1 || date.day > days_in_month(date.year, date.month))
    return false;
  days = static_cast<std::int32_t>(days_of(date));
  return true;
}

/// A whole date, perhaps with a time, and with nothing finer than microseconds.
bool is_plain_timestamp(std::string_view text) {
  if (!starts_like(text, "9999-99-99")) return false;
  if (text.size() == 10) return true;
  const std::string_view time = text.substr(11);
  if (!starts_like(time, "99:99") && !starts_like(time, "9:99")) return false;
  if (!starts_like(time, "99:99:99.9999999")) return true;
  const std::size_t other = time.find_first_not_of('0', 15);
  return other == std::string_view::npos || !is_digit(time[other]);
}

bool is_whole_number_exact(std::string_view digits, double value) {
  if (digits.size() <= kDigitsOfDouble || !std::ranges::all_of(digits, is_digit)) return true;
  std::array<char, 320> text{};
  return digits ==
         std::string_view(text.data(),
                          std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::fixed).ptr);
}

/// Unless it is to be `plain`, a very small one has an exponent, as Java gives it.
void add_decimal(std::string& out, Decimal value, bool plain) {
  const int digits = count_digits(value.unscaled);
  const int exponent = digits - 1 - value.scale;
  if (plain || exponent >= -6)
    out += decimal_text(value);
  else
    out += decimal_text({value.unscaled, digits - 1}) + 'E' + std::to_string(exponent);
}

std::optional<DatetimePattern> pattern_of(const SourceOptions& options, std::string_view name,
                                          DatetimePattern::Use use) {
  const std::optional<std::string> pattern = options.find(name);
  return pattern ? std::optional(DatetimePattern(*pattern, use)) : std::nullopt;
}

}  // namespace

TimeOptions::TimeOptions(const SourceOptions& options, const Environment& environment, DatetimePattern::Use use)
    : zone(options.text("timeZone", environment.time_zone)),
      date(pattern_of(options, "dateFormat", use)),
      timestamp(pattern_of(options, "timestampFormat", use)),
      timestamp_ntz(pattern_of(options, "timestampNTZFormat", use)) {
  const std::string locale = lower_case(options.text("locale", "en"));
  if (locale != "en" && locale != "en-us") refuse("a `locale` other than en-US");
}

ValueParser::ValueParser(const SourceOptions& options, const Environment& environment, Spelling spelling)
    : times_(options, environment, DatetimePattern::Use::parsing),
      exact_(spelling == Spelling::exact),
      as_spark_(spelling == Spelling::spark),
      keeps_zeros_(!options.flag("allowNumericLeadingZeros")),
      nan_(options.text("nanValue", "NaN")),
      infinity_(options.text("positiveInf", "Inf")),
      negative_infinity_(options.text("negativeInf", "-Inf")) {}

template <class T>
bool ValueParser::parse_real(std::string_view text, T& out) const {
  if (text == nan_ || text == infinity_ || text == negative_infinity_) {
    using Limits = std::numeric_limits<T>;
    out = text == nan_ ? Limits::quiet_NaN() : text == infinity_ ? Limits::infinity() : -Limits::infinity();
    return true;
  }
  if (!exact_) {
    std::optional<T> value;
    if constexpr (std::is_same_v<T, float>)
      value = parse_float(text);
    else
      value = parse_double(text);
    out = value.value_or(0);
    return value.has_value();
  }
  text = trim_blanks(text);
  const std::string_view digits = unsigned_part(text);
  if (digits.starts_with('-') || is_telephone_number(text) || (keeps_zeros_ && has_leading_zero(digits))) return false;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), out);
  if (text.starts_with('-')) out = -out;
  // "Nan" may well be a name.
  return error == std::errc() && stop == digits.data() + digits.size() && (!std::isnan(out) || text == "nan") &&
         is_whole_number_exact(digits, out);
}

std::optional<std::int64_t> ValueParser::parse_time(std::string_view text, TypeId type) const {
  if (type == TypeId::date) {
    if (times_.date) return times_.date->parse_date(text);
    text = trim_blanks(text);
    return exact_ && (text.size() != 10 || !starts_like(text, "9999-99-99")) ? std::nullopt : parse_date(text);
  }
  if (type == TypeId::timestamp && times_.timestamp) return times_.timestamp->parse_timestamp(text, times_.zone);
  if (type == TypeId::timestamp_ntz && times_.timestamp_ntz)
    return times_.timestamp_ntz->parse_timestamp_ntz(text, false);
  if (exact_ && !is_plain_timestamp(trim_blanks(text))) return std::nullopt;
  return type == TypeId::timestamp ? parse_timestamp(text, times_.zone) : parse_timestamp_ntz(text, false);
}

std::optional<Int128> ValueParser::parse_other(std::string_view text, const Type& type) const {
  if (type.is_numeric() && exact_) {
    if (is_telephone_number(trim_blanks(text))) return std::nullopt;
    const std::string_view digits = unsigned_part(trim_blanks(text));
    if ((keeps_zeros_ && has_leading_zero(digits)) || (type.scale() == 0 && !std::ranges::all_of(digits, is_digit)))
      return std::nullopt;
  }
  if (as_spark_ && (type.is_integer() || type.is(TypeId::boolean)) && trim_blanks(text) != text) return std::nullopt;
  if (type.is_integer()) return parse_integer(text);
  if (type.is(TypeId::boolean)) {
    text = trim_blanks(text);
    return same_name(text, "true") ? 1 : same_name(text, "false") ? std::optional<Int128>(0) : std::nullopt;
  }
  if (type.is(TypeId::decimal)) {
    std::string digits(text);
    if (as_spark_) std::erase(digits, ',');
    const ParsedDecimal decimal = parse_decimal(digits, type);
    return decimal.status == ParsedDecimal::Status::ok ? std::optional(decimal.unscaled) : std::nullopt;
  }
  if (type.is(TypeId::date) || type.is_timestamp()) return parse_time(text, type.id());
  if (!type.is_ansi_interval()) return std::nullopt;
  try {
    return parse_ansi_interval(text, type);
  } catch (const SqlError&) {
    return std::nullopt;
  }
}

template <class T>
[[gnu::always_inline]] inline bool ValueParser::parse_as(std::string_view text, const Type& type, T& out) const {
  PlainNumber plain;
  if constexpr (std::is_floating_point_v<T>) {
    // Both numbers are exact, so their quotient is correctly rounded.
    if (std::is_same_v<T, double> && text.size() <= kDigitsOfDouble && parse_plain(text, plain)) {
      const auto divisor = static_cast<std::int64_t>(power_of_ten(plain.scale));
      out = std::copysign(static_cast<T>(plain.digits) / static_cast<T>(divisor), plain.is_negative ? T{-1} : T{1});
      return true;
    }
    return parse_real(text, out);
  } else if constexpr (std::is_same_v<T, Interval>) {
    const std::optional<Interval> interval = parse_interval(text);
    out = interval.value_or(Interval{});
    return interval.has_value();
  } else if constexpr (std::is_class_v<T>) {
    return false;
  } else {
    if (type.is_integer() && parse_plain(text, plain) && !plain.has_point) {
      out = static_cast<T>(plain.digits);
      return out == plain.digits;
    }
    if (type.is(TypeId::decimal) && parse_plain(text, plain) && plain.scale <= type.scale()) {
      const int missing = type.scale() - plain.scale;
      if (!fits_precision(plain.digits, type.precision() - missing)) return false;
      out = static_cast<T>(plain.digits * power_of_ten(missing));
      return true;
    }
    if constexpr (std::is_same_v<T, std::int32_t>) {
      if (type.is(TypeId::date) && !times_.date && parse_plain_date(text, out)) return true;
    }
    const std::optional<Int128> value = parse_other(text, type);
    out = static_cast<T>(value.value_or(0));
    return value == Int128{out};
  }
}

std::optional<Value> ValueParser::parse(std::string_view text, const Type& type) const {
  return with_physical(type.physical(), [&]<class T>(T value) -> std::optional<Value> {
    if (!parse_as(text, type, value)) return std::nullopt;
    if constexpr (std::is_floating_point_v<T>)
      return Value::of_real(value);
    else if constexpr (std::is_same_v<T, Interval>)
      return Value::of_interval(value);
    else if constexpr (std::is_class_v<T>)
      return std::nullopt;
    else
      return Value::of_integer(value);
  });
}

NewVector ValueParser::parse(std::span<const std::string_view> texts, const Type& type,
                             std::vector<std::uint32_t>& bad) const {
  NewVector vector = make_vector(type, texts.size());
  with_physical(type.physical(), [&]<class T>(T) {
    T* const out = vector->values<T>();
    for (std::uint32_t row = 0; row < texts.size(); ++row) {
      const bool is_null = texts[row].data() == nullptr;
      if (!is_null && parse_as(texts[row], type, out[row])) [[likely]]
        continue;
      out[row] = T{};
      vector->set_null(row);
      if (!is_null) bad.push_back(row);
    }
  });
  return vector;
}

ValueFormatter::ValueFormatter(const SourceOptions& options, const Environment& environment, bool exact)
    : times_(options, environment, DatetimePattern::Use::formatting),
      environment_(environment),
      exact_(exact),
      milliseconds_("yyyy-MM-dd'T'HH:mm:ss.SSS[XXX]", DatetimePattern::Use::formatting),
      microseconds_("yyyy-MM-dd'T'HH:mm:ss.SSSSSS[XXX]", DatetimePattern::Use::formatting) {}

void ValueFormatter::format(std::string& out, const Vector& vector, std::size_t row) const {
  const Type& type = vector.type;
  const auto add_integer = [&out](std::int64_t value) {
    std::array<char, 24> text{};
    out.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr);
  };
  switch (type.id()) {
    case TypeId::int32:
      return add_integer(vector.at<std::int32_t>(row));
    case TypeId::int64:
      return add_integer(vector.at<std::int64_t>(row));
    case TypeId::float64:
      out += double_text(vector.at<double>(row));
      return;
    case TypeId::decimal:
      return add_decimal(out, {value_at(vector, row).wide(), type.scale()}, exact_);
    case TypeId::date:
      if (times_.date) return times_.date->format_date(out, vector.at<std::int32_t>(row));
      return format_date(out, vector.at<std::int32_t>(row));
    case TypeId::timestamp:
    case TypeId::timestamp_ntz: {
      const std::int64_t micros = vector.at<std::int64_t>(row);
      const std::optional<DatetimePattern>& given =
          type.is(TypeId::timestamp) ? times_.timestamp : times_.timestamp_ntz;
      const DatetimePattern& pattern = given ? *given : exact_ && micros % 1000 != 0 ? microseconds_ : milliseconds_;
      if (type.is(TypeId::timestamp_ntz)) return pattern.format_wall(out, wall_time(micros));
      // An offset is written without its seconds, which zones had a century ago.
      const bool is_odd = exact_ && !given && times_.zone.offset_at(micros) % 60 != 0;
      return is_odd ? pattern.format_timestamp(out, micros, {}) : pattern.format_timestamp(out, micros, times_.zone);
    }
    default:
      out += to_text(value_at(vector, row), type, environment_);
  }
}

}  // namespace sluice::sql
