#include "sluice/sql/types/interval_text.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <utility>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

struct Unit {
  std::string_view name;
  IntervalUnit field;
  std::int64_t length;
  char separator = 0;  ///< before it, in the forms of the SQL standard
};

constexpr std::size_t kFields = 6;
constexpr auto kUnits = std::to_array<Unit>({
    {"year", IntervalUnit::year, 12},
    {"month", IntervalUnit::month, 1, '-'},
    {"day", IntervalUnit::day, kMicrosPerDay},
    {"hour", IntervalUnit::hour, kMicrosPerHour, ' '},
    {"minute", IntervalUnit::minute, kMicrosPerMinute, ':'},
    {"second", IntervalUnit::second, kMicrosPerSecond, ':'},
    {"week", IntervalUnit::day, 7 * kMicrosPerDay},
    {"millisecond", IntervalUnit::second, 1000},
    {"microsecond", IntervalUnit::second, 1},
});

const Unit* find_unit(std::string_view name) {
  if (name.ends_with('s') || name.ends_with('S')) name.remove_suffix(1);
  const auto* const found =
      std::ranges::find_if(kUnits, [name](const Unit& unit) { return same_name(unit.name, name); });
  return found == kUnits.end() ? nullptr : found;
}

std::span<const Unit> units_of(const Type& type) {
  return {&kUnits[static_cast<std::size_t>(type.first_unit())],
          &kUnits[static_cast<std::size_t>(type.last_unit())] + 1};
}

std::optional<std::int64_t> take_count(Scanner& in) {
  const std::string_view digits = in.take_while(is_ascii_digit);
  std::int64_t count = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), count).ec != std::errc()) return {};
  return count;
}

bool fits(Int128 value, bool in_32_bits) {
  return value == (in_32_bits ? static_cast<std::int32_t>(value) : static_cast<std::int64_t>(value));
}

[[noreturn]] void fail_interval(std::string_view subclass, std::string_view text, std::string_view why) {
  fail(fmt::format("INVALID_INTERVAL_FORMAT.{}", subclass), fmt::format("'{}' is not an interval: {}", text, why));
}

/// "-1 02:03:04.5", or as much of it as the type has.
std::int64_t parse_fields(std::string_view text, const Type& type, int sign) {
  const std::span<const Unit> units = units_of(type);
  const auto mismatch = [&] {
    std::string form = "[+|-]";
    for (const Unit& unit : units) (&unit == units.data() ? form : form += unit.separator) += unit.name;
    fail_interval("UNMATCHED_FORMAT_STRING", text, fmt::format("{} is written as {}", type.sql(), form));
  };
  Scanner in{text};
  if (in.take_sign() < 0) sign = -sign;
  Int128 total = 0;
  const Unit* larger = nullptr;
  for (const Unit& unit : units) {
    if (larger != nullptr && !in.take(unit.separator)) mismatch();
    const auto count = larger == nullptr || type.is(TypeId::year_month) ? take_count(in) : in.take_number(1, 2);
    if (!count) mismatch();
    if (larger != nullptr && count.value_or(0) >= larger->length / unit.length)
      fail_interval("INTERVAL_PARSING", text,
                    fmt::format("its {} is over {}", unit.name, larger->length / unit.length - 1));
    total += Int128{count.value_or(0)} * unit.length;
    larger = &unit;
  }
  if (type.last_unit() == IntervalUnit::second && in.take('.')) {
    const std::string_view digits = in.take_while(is_ascii_digit);
    if (digits.empty() || digits.size() > 9) mismatch();
    total += fraction_micros(digits);
  }
  if (!in.done()) mismatch();
  if (!fits(sign * total, type.is(TypeId::year_month))) fail_interval("INTERVAL_PARSING", text, "it is too long");
  return static_cast<std::int64_t>(sign * total);
}

/// The sum of a list of amounts and units.
struct UnitList {
  Interval value = {};
  IntervalUnit first = IntervalUnit::second;
  IntervalUnit last = IntervalUnit::year;
  std::string_view fault = {};  ///< a subclass of INVALID_INTERVAL_FORMAT
  std::string_view why = {};
};

UnitList parse_units(std::string_view text) {
  Scanner in{trim_blanks(text)};
  if (in.take("interval") && in.take_while(is_ascii_blank).empty())
    return {.fault = "INVALID_PREFIX", .why = "amounts and units must follow the word INTERVAL"};
  if (in.done()) return {.fault = "INPUT_IS_EMPTY", .why = "it is empty"};
  UnitList list;
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
  while (!in.done()) {
    const int sign = in.take_sign() < 0 ? -1 : 1;
    in.take_while(is_ascii_blank);
    const bool has_whole = !in.done() && is_ascii_digit(in.rest.front());
    const auto whole = has_whole ? take_count(in) : 0;
    const std::string_view fraction = in.take('.') ? in.take_while(is_ascii_digit) : std::string_view();
    if (!has_whole && fraction.empty()) return {.fault = "UNRECOGNIZED_NUMBER", .why = "a number is missing"};
    if (fraction.size() > 9) return {.fault = "INVALID_PRECISION", .why = "it is finer than nanoseconds"};
    if (in.done()) return {.fault = "MISSING_UNIT", .why = "its last number has no unit"};
    if (in.take_while(is_ascii_blank).empty()) return {.fault = "INVALID_VALUE", .why = "a space must follow a number"};
    const Unit* const unit = find_unit(in.take_while([](char c) { return !is_ascii_blank(c); }));
    if (unit == nullptr) return {.fault = "INVALID_UNIT", .why = "units are from years down to microseconds"};
    if (!fraction.empty() && unit->name != "second")
      return {.fault = "INVALID_FRACTION", .why = "only seconds may have a fraction"};
    const Int128 amount = sign * (Int128{whole.value_or(0)} * unit->length + fraction_micros(fraction));
    if (unit->field == IntervalUnit::day)
      days += amount / kMicrosPerDay;
    else
      (unit->field <= IntervalUnit::month ? months : micros) += amount;
    if (!whole || !fits(months, true) || !fits(days, true) || !fits(micros, false))
      return {.fault = "ARITHMETIC_EXCEPTION", .why = "it is too long"};
    list.first = std::min(list.first, unit->field);
    list.last = std::max(list.last, unit->field);
    in.take_while(is_ascii_blank);
  }
  list.value = {static_cast<std::int32_t>(months), static_cast<std::int32_t>(days), static_cast<std::int64_t>(micros)};
  return list;
}

TypedValue ansi_interval_of(const UnitList& list, std::string_view text) {
  if (list.last <= IntervalUnit::month)
    return {Type::interval(list.first, list.last), Value::of_integer(list.value.months)};
  if (list.first <= IntervalUnit::month)
    fail("_LEGACY_ERROR_TEMP_0029", fmt::format("the interval '{}' mixes years or months with days or less", text));
  const auto micros = try_micros_of({list.value.days, list.value.microseconds});
  if (!micros)
    fail("INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", fmt::format("the interval '{}' is too long", text));
  return {Type::interval(list.first, list.last), Value::of_integer(*micros)};
}

}  // namespace

std::optional<IntervalUnit> find_interval_unit(std::string_view name) {
  const Unit* const unit = find_unit(name);
  return unit != nullptr && unit < &kUnits[kFields] ? std::optional(unit->field) : std::nullopt;
}

std::int64_t length_of(IntervalUnit unit) { return kUnits[static_cast<std::size_t>(unit)].length; }

std::int64_t truncate_interval(std::int64_t value, const Type& type) {
  return type.last_unit() == IntervalUnit::second ? value : value - value % length_of(type.last_unit());
}

std::int64_t parse_ansi_interval(std::string_view text, const Type& type) {
  Scanner in{trim_blanks(text)};
  if (!in.take("interval")) return parse_fields(in.rest, type, 1);
  const auto blanks = [&in] { return !in.take_while(is_ascii_blank).empty(); };
  const std::span<const Unit> units = units_of(type);
  bool valid = blanks();
  const int sign = in.take_sign() < 0 ? -1 : 1;
  valid = valid && in.take('\'');
  const std::string_view fields = in.take_while([](char c) { return c != '\''; });
  valid = valid && in.take('\'') && blanks() && in.take(units.front().name);
  if (units.size() > 1) valid = valid && blanks() && in.take("to") && blanks() && in.take(units.back().name);
  if (!valid || !in.done()) fail_interval("UNMATCHED_FORMAT_STRING", text, "it is no literal of " + type.sql());
  return parse_fields(fields, type, sign);
}

std::optional<Interval> parse_interval(std::string_view text) {
  const UnitList list = parse_units(text);
  return list.fault.empty() ? std::optional(list.value) : std::nullopt;
}

void format_ansi_interval(std::string& out, std::int64_t value, const Type& type) {
  const std::span<const Unit> units = units_of(type);
  out += value < 0 ? "INTERVAL '-" : "INTERVAL '";
  Int128 rest = value < 0 ? -Int128{value} : value;
  for (const Unit& unit : units) {
    if (&unit != units.data()) out += unit.separator;
    out += fmt::format("{:0{}}", static_cast<std::int64_t>(rest / unit.length), unit.field > IntervalUnit::day ? 2 : 1);
    rest %= unit.length;
  }
  if (type.last_unit() == IntervalUnit::second) format_fraction(out, static_cast<std::int64_t>(rest));
  out += "' " + upper_case(units.front().name);
  if (units.size() > 1) out += " TO " + upper_case(units.back().name);
}

void format_interval(std::string& out, Interval value) {
  const auto append = [&out](std::int64_t count, std::string_view unit) {
    if (count != 0) out += fmt::format("{} {} ", count, unit);
  };
  append(value.months / 12, "years");
  append(value.months % 12, "months");
  append(value.days, "days");
  append(value.microseconds / kMicrosPerHour, "hours");
  append(value.microseconds / kMicrosPerMinute % 60, "minutes");
  const std::int64_t micros = value.microseconds % kMicrosPerMinute;
  if (micros == 0 && value != Interval{}) return out.pop_back();
  out += fmt::format("{}{}", micros < 0 ? "-" : "", std::abs(micros) / kMicrosPerSecond);
  format_fraction(out, std::abs(micros) % kMicrosPerSecond);
  out += " seconds";
}

TypedValue interval_literal(std::span<const IntervalPart> parts) {
  std::string text;
  for (const IntervalPart& part : parts) {
    if (std::ranges::any_of(part.amount, is_ascii_letter))
      fail("_LEGACY_ERROR_TEMP_0026",
           fmt::format("an interval's amount must be a number, and '{}' is not", part.amount));
    const std::size_t signs = part.amount.starts_with("--") ? 2 : part.amount.starts_with("+-") ? 1 : 0;
    text += fmt::format("{}{} {}", text.empty() ? "" : " ", part.amount.substr(signs), part.unit);
  }
  const UnitList list = parse_units(text);
  if (!list.fault.empty()) fail_interval(list.fault, text, list.why);
  return ansi_interval_of(list, text);
}

TypedValue interval_literal(std::string_view text, bool negated, std::string_view first_unit,
                            std::string_view last_unit) {
  const auto first = find_interval_unit(first_unit);
  const auto last = find_interval_unit(last_unit);
  if (!first || !last || *first >= *last || (*first <= IntervalUnit::month) != (*last <= IntervalUnit::month))
    fail_interval("UNSUPPORTED_FROM_TO_EXPRESSION", text,
                  fmt::format("none runs from {} to {}", first_unit, last_unit));
  const Type type = Type::interval(*first, *last);
  return {type, Value::of_integer(parse_fields(trim_blanks(text), type, negated ? -1 : 1))};
}

TypedValue interval_literal(std::string_view text) {
  const UnitList list = parse_units(text);
  if (!list.fault.empty())
    fail("INVALID_TYPED_LITERAL", fmt::format("'{}' is not a valid INTERVAL: {}", text, list.why));
  return ansi_interval_of(list, text);
}

}  // namespace sluice::sql
