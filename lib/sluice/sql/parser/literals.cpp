// Numbers, strings, typed literals and intervals.
#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <limits>
#include <utility>

#include "sluice/sql/parser/grammar.hpp"
#include "sluice/sql/types/interval_text.hpp"

namespace sluice::sql::parser {
namespace {

[[noreturn]] void fail_range(std::string_view text, const Type& type) {
  fail("INVALID_NUMERIC_LITERAL_RANGE", fmt::format("{:.60} is outside the range of {}", text, type.sql()));
}

template <class Number>
std::optional<Number> read(std::string_view text) {
  Number number{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

template <class Integer>
TypedValue integer(std::string_view text, TypeId type) {
  const auto number = read<Integer>(text);
  if (!number) fail_range(text, type);
  return {type, Value::of_integer(*number)};
}

template <class Real>
TypedValue real(std::string_view text, TypeId type) {
  if (const auto number = read<Real>(text)) return {type, Value::of_real(*number)};
  // One that is too small is zero, and only one that is too large is an error.
  const auto wide = read<long double>(text);
  if (wide ? *wide > 1 || *wide < -1 : !text.contains("E-")) fail_range(text, type);
  return {type, Value::of_real(text[0] == '-' ? -0.0 : 0.0)};
}

TypedValue decimal(std::string_view text) {
  const std::string_view mantissa = text.substr(0, text.find('E'));
  std::int64_t scale = 0;
  if (const std::size_t point = mantissa.find('.'); point != std::string_view::npos)
    scale = std::ssize(mantissa.substr(point + 1));
  if (mantissa.size() < text.size()) {
    const std::string_view exponent = text.substr(mantissa.size() + 1);
    scale -= read<std::int32_t>(exponent.substr(exponent[0] == '+' ? 1 : 0))
                 .value_or(std::numeric_limits<std::int32_t>::max());
  }
  std::string digits;
  for (const char c : mantissa)
    if (c >= (digits.empty() ? '1' : '0')) digits += c;
  const std::int64_t zeros = digits.empty() ? 0 : std::max<std::int64_t>(-scale, 0);
  const std::int64_t precision = std::max<std::int64_t>({std::ssize(digits) + zeros, scale, 1});
  if (precision > kMostDigits)
    fail("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
         fmt::format("this number needs {} digits, and a decimal has at most {}", precision, kMostDigits));
  Int128 unscaled = 0;
  for (const char c : digits.append(static_cast<std::size_t>(zeros), '0')) unscaled = unscaled * 10 + (c - '0');
  return {Type::decimal(static_cast<int>(precision), static_cast<int>(std::max<std::int64_t>(scale, 0))),
          Value::of_integer(text[0] == '-' ? -unscaled : unscaled)};
}

TypedValue number(std::string_view text) {
  if (text.ends_with("BD")) return decimal(text.substr(0, text.size() - 2));
  const std::string_view bare = text.substr(0, text.size() - 1);
  if (text.ends_with('Y')) return integer<std::int8_t>(bare, TypeId::int8);
  if (text.ends_with('S')) return integer<std::int16_t>(bare, TypeId::int16);
  if (text.ends_with('L')) return integer<std::int64_t>(bare, TypeId::int64);
  if (text.ends_with('F')) return real<float>(bare, TypeId::float32);
  if (text.ends_with('D')) return real<double>(bare, TypeId::float64);
  if (text.contains('E')) return real<double>(text, TypeId::float64);
  const auto whole = !text.contains('.') ? read<std::int64_t>(text) : std::nullopt;
  if (!whole) return decimal(text);
  return {std::in_range<std::int32_t>(*whole) ? TypeId::int32 : TypeId::int64, Value::of_integer(*whole)};
}

TypedValue binary(const std::string& digits) {
  try {
    return {TypeId::binary, Value::of_text(boost::algorithm::unhex(std::string(digits.size() % 2, '0') + digits))};
  } catch (const boost::algorithm::hex_decode_error&) {
    fail("INVALID_TYPED_LITERAL", fmt::format("'{:.60}' is not hexadecimal", digits));
  }
}

TypedValue typed(const std::string& type, const std::string& text, const Environment& environment) {
  if (type == "DATE") return temporal_literal(TypeId::date, text, environment);
  if (type == "TIMESTAMP_NTZ") return temporal_literal(TypeId::timestamp_ntz, text, environment);
  if (type == "TIMESTAMP") return temporal_literal(TypeId::timestamp, text, environment);
  if (type == "TIMESTAMP_LTZ") return temporal_literal(TypeId::timestamp, text, environment);
  if (type == "INTERVAL") return interval_literal(text);
  if (type == "X") return binary(text);
  if (type == "TIME") refuse("the type TIME");
  fail("UNSUPPORTED_TYPED_LITERAL",
       fmt::format("there are no literals of the type {}, only of DATE, TIMESTAMP, TIMESTAMP_NTZ, TIMESTAMP_LTZ, "
                   "INTERVAL and X; an alias goes in backquotes",
                   type));
}

/// Whether an amount and its unit lie ahead.
bool at_interval_part(const Cursor& in, std::size_t ahead) {
  if (in.at_any({"+", "-"}, ahead)) ++ahead;
  const Token& amount = in.peek(ahead);
  const bool plain =
      amount.kind == Token::Kind::number && amount.value.find_first_not_of("0123456789.") == std::string::npos;
  if (!plain && amount.kind != Token::Kind::string) return false;
  std::string_view unit = in.peek(ahead + 1).value;
  if (unit.ends_with('S')) unit.remove_suffix(1);
  const Keywords units{"YEAR",   "MONTH",  "WEEK",        "DAY",         "HOUR",
                       "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND", "NANOSECOND"};
  return in.peek(ahead + 1).kind == Token::Kind::word && std::ranges::contains(units, unit);
}

TypedValue interval(Cursor& in) {
  std::vector<IntervalPart> parts;
  while (at_interval_part(in, 0)) {
    const bool negated = in.at("-");
    in.accept_any({"+", "-"});
    const Token& amount = in.take();
    const std::string unit(in.take().text);
    if (in.accept("TO")) {
      const std::string last = in.identifier();
      if (!parts.empty() || at_interval_part(in, 0))
        fail("_LEGACY_ERROR_TEMP_0024", "an interval with TO can have no other part");
      if (amount.kind != Token::Kind::string)
        fail("_LEGACY_ERROR_TEMP_0027", "the value of an interval with TO must be a string");
      return interval_literal(amount.value, negated, unit, last);
    }
    const bool is_negative = amount.value.starts_with('-');
    parts.push_back({!negated ? amount.value : is_negative ? amount.value.substr(1) : '-' + amount.value, unit});
  }
  return interval_literal(parts);
}

std::optional<TypedValue> typed_value(Cursor& in) {
  const Token& token = in.peek();
  if (token.kind == Token::Kind::number) return number(in.take().value);
  if (token.kind == Token::Kind::string) return TypedValue{TypeId::string, Value::of_text(in.string())};
  if (in.peek(1).kind == Token::Kind::number && in.accept("-")) return number('-' + in.take().value);
  if (token.kind != Token::Kind::word || in.at(".", 1)) return std::nullopt;
  if (in.accept("NULL")) return TypedValue{};
  if (in.accept_any({"TRUE", "FALSE"})) return TypedValue{TypeId::boolean, Value::of_integer(token.is("TRUE") ? 1 : 0)};
  if (at_interval_part(in, 1) && in.accept("INTERVAL")) return interval(in);
  if (in.peek(1).kind != Token::Kind::string || token.is("CASE")) return std::nullopt;
  in.take();
  return typed(token.value, in.string(), in.environment());
}

}  // namespace

ExpressionPtr literal_if_any(Cursor& in) {
  const std::size_t start = in.offset();
  try {
    auto found = typed_value(in);
    return found ? syntax::constant(std::move(found->type), std::move(found->value), start) : in.parameter();
  } catch (const SqlError& error) {
    throw SqlError(error.error_class(), error.message(), error.offset().value_or(start));
  }
}

double real_number(Cursor& in) {
  const double sign = in.accept("-") ? -1 : 1;
  const auto value = in.peek().kind == Token::Kind::number ? read<double>(in.peek().value) : std::nullopt;
  if (!value) in.fail_syntax("a number");
  in.take();
  return sign * *value;
}

}  // namespace sluice::sql::parser
