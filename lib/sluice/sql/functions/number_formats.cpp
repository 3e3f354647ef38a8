// Numbers to and from text in a given format.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/types/number_format.hpp"

namespace sluice::sql {
namespace {

/// The format, as a literal.
Value fix_format(CallSite& site) {
  coerce_argument(site, 1, TypeId::string);
  site.args[1] = literal(TypeId::string, constant_argument(site, 1));
  return site.args[1]->value;
}

ExprPtr bind_to_number(CallSite& site) {
  coerce_argument(site, 0, TypeId::string);
  const Value format = fix_format(site);
  if (format.is_null()) return literal(TypeId::decimal, {});
  return make_call(site.name, NumberFormat(format.text()).type(), site.args, is_try(site.name));
}

Evaluator compile_to_number(const Expr& call, const Compiler& compiler) {
  const std::string& pattern = call.args[1]->value.text();
  return compiler.apply(
      call,
      [format = NumberFormat(pattern), pattern, tried = is_try(call.name)](Arguments args,
                                                                           std::size_t rows) -> VectorPtr {
        const NewVector out = strict_result(format.type(), args, rows);
        const auto text = [args](std::size_t row) { return args[0]->at<Text>(row).view(); };
        careful_loop(
            *out, [&](std::size_t row) { return format.parse(text(row)); },
            [&](std::size_t row) {
              if (!tried)
                fail("INVALID_FORMAT.MISMATCH_INPUT",
                     fmt::format("'{:.200}' does not match the number format '{}'", text(row), pattern));
            });
        return out;
      });
}

ExprPtr bind_binary_to_char(CallSite& site) {
  if (!site.args[1]->type.is(TypeId::string) || !is_foldable(site.args[1]))
    fail("NON_FOLDABLE_ARGUMENT", fmt::format("the format of `{}` must be a constant STRING", site.name));
  const Value format = constant_argument(site, 1);
  if (format.is_null()) fail("INVALID_PARAMETER_VALUE.NULL", fmt::format("the format of `{}` is null", site.name));
  const std::string name = lower_case(format.text());
  if (name == "hex" || name == "base64") return bind_other(site, name, {site.args[0]});
  if (name == "utf-8") return bind_other(site, "decode", site.args);
  fail("INVALID_PARAMETER_VALUE.BINARY_FORMAT",
       fmt::format("the format of a binary value must be 'base64', 'hex' or 'utf-8', and is '{}'", format.text()));
}

ExprPtr prepare_to_char(CallSite& site) {
  const Type type = site.args[0]->type;
  if (type.is(TypeId::date) || type.is_timestamp()) return bind_other(site, "date_format", site.args);
  if (type.is(TypeId::binary)) return bind_binary_to_char(site);
  coerce_argument(site, 0, type.is_numeric() ? as_decimal_type(type) : Type::decimal(kMostDigits, kMostShortDigits));
  const Value format = fix_format(site);
  if (format.is_null()) return literal(TypeId::string, {});
  static_cast<void>(NumberFormat(format.text()));
  return nullptr;
}

/// `write` gives the text of a row that is not null, or nothing.
template <class Write>
Kernel writing(const Write& write) {
  return [write](Arguments args, std::size_t rows) -> VectorPtr {
    const NewVector out = strict_result(TypeId::string, args, rows);
    TextHeap heap(*out);
    for (std::size_t row = 0; row < rows; ++row)
      if (!out->is_null(row)) detail::store(*out, heap, row, write(args, row));
    return out;
  };
}

Kernel char_writer(const Expr& call, const Environment& /*environment*/) {
  return writing([format = NumberFormat(call.args[1]->value.text())](Arguments args, std::size_t row) {
    return format.format({integer_at(*args[0], row), args[0]->type.scale()});
  });
}

/// The plain patterns of Java's DecimalFormat, such as "$#,##0.00".
struct Layout {
  std::string_view prefix = {};
  std::string_view suffix = {};
  std::size_t group = 3;
  std::size_t least_whole = 1;
  std::size_t least_places = 0;
  std::size_t most_places = 0;
};

Layout layout_of(std::string_view pattern) {
  if (pattern.empty()) return {};
  const std::size_t first = pattern.find_first_of("#0,.");
  const auto refuse_pattern = [pattern] { refuse(fmt::format("the pattern '{}' of format_number", pattern)); };
  if (first == std::string_view::npos) refuse_pattern();
  const std::string_view digits = pattern.substr(first, pattern.find_last_of("#0,.") + 1 - first);
  const std::string_view whole = digits.substr(0, digits.find('.'));
  const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
  if (pattern.find_first_of("%;'E\xc2\xe2") != std::string_view::npos ||
      digits.find_first_not_of("#0,.") != std::string_view::npos ||
      fraction.find_first_of(",.") != std::string_view::npos || digits.ends_with('.') || whole.ends_with(',') ||
      whole.find('#', whole.find('0')) != std::string_view::npos || fraction.contains("#0"))
    refuse_pattern();
  const auto zeros = [](std::string_view part) { return static_cast<std::size_t>(std::ranges::count(part, '0')); };
  const std::size_t comma = whole.rfind(',');
  // Without any 0, the # before the point, or else the one after it, stands for one.
  const bool implied = zeros(digits) == 0 && !fraction.empty();
  return {.prefix = pattern.substr(0, first),
          .suffix = pattern.substr(first + digits.size()),
          .group = comma == std::string_view::npos ? 0 : whole.size() - comma - 1,
          .least_whole = implied && !whole.empty() ? 1 : zeros(whole),
          .least_places = implied && whole.empty() ? 1 : zeros(fraction),
          .most_places = fraction.size()};
}

/// Without its sign, and rounded half to even.
std::string magnitude_text(const Vector& in, std::size_t row, int places) {
  Decimal value =
      in.type.is_float() ? shortest_decimal(real_at(in, row)) : Decimal{integer_at(in, row), in.type.scale()};
  if (value.unscaled < 0) value.unscaled = -value.unscaled;
  if (value.scale <= places) return decimal_text(value);
  if (in.type.is_float()) return fmt::format("{:.{}f}", std::abs(real_at(in, row)), places);
  return decimal_text(
      {divide_rounded(value.unscaled, power_of_ten(value.scale - places), Rounding::half_even), places});
}

std::optional<std::string> format_number(Arguments args, std::size_t row) {
  constexpr std::int32_t kMostPlaces = 340;
  Layout layout;
  if (args[1]->type.is(TypeId::string)) {
    layout = layout_of(args[1]->at<Text>(row).view());
  } else {
    const std::int32_t places = args[1]->at<std::int32_t>(row);
    if (places < 0) return std::nullopt;
    layout.least_places = layout.most_places = static_cast<std::size_t>(std::min(places, kMostPlaces));
  }
  const Vector& in = *args[0];
  const double real = in.type.is_float() ? real_at(in, row) : static_cast<double>(integer_at(in, row));
  if (std::isnan(real)) return "NaN";
  const std::string_view sign = std::signbit(real) ? "-" : "";
  if (std::isinf(real)) return fmt::format("{}{}∞{}", sign, layout.prefix, layout.suffix);

  std::string whole = magnitude_text(in, row, static_cast<int>(layout.most_places));
  const std::size_t point = std::min(whole.find('.'), whole.size());
  std::string fraction = whole.substr(std::min(point + 1, whole.size()));
  fraction.resize(std::max(fraction.find_last_not_of('0') + 1, layout.least_places), '0');
  whole.erase(point).erase(0, whole.find_first_not_of('0'));
  const std::size_t least = std::max<std::size_t>(layout.least_whole, fraction.empty() ? 1 : 0);
  if (whole.size() < least) whole.insert(0, least - whole.size(), '0');
  for (std::size_t end = whole.size(); layout.group > 0 && end > layout.group; end -= layout.group)
    whole.insert(end - layout.group, 1, ',');
  return fmt::format("{}{}{}{}{}{}", sign, layout.prefix, whole, fraction.empty() ? "" : ".", fraction, layout.suffix);
}

ExprPtr prepare_format_number(CallSite& site) {
  if (site.args[0]->type.is(TypeId::null)) coerce_argument(site, 0, TypeId::float64);
  if (site.args[1]->type.is(TypeId::null)) coerce_argument(site, 1, TypeId::int32);
  if (!site.args[0]->type.is_numeric()) fail_argument_type(site, 0, "NUMERIC");
  if (!site.args[1]->type.is(TypeId::int32) && !site.args[1]->type.is(TypeId::string))
    fail_argument_type(site, 1, "INT or STRING");
  return nullptr;
}

}  // namespace

void add_number_format_functions(Functions& functions) {
  for (Function function : {rewritten("to_number(text, format)", "Reads a decimal in a format such as 'S$999,099.99'.",
                                      2, 2, bind_to_number),
                            rewritten("try_to_number(text, format)",
                                      "As to_number, or null where the text does not match.", 2, 2, bind_to_number)}) {
    function.compile = compile_to_number;
    function.strict = true;
    function.infallible = is_try(function.name);
    functions.push_back(std::move(function));
  }
  define(functions,
         {.usage = "to_char(value, format)",
          .summary = "Writes a number in a format of to_number, a date or time by a pattern, or a binary value "
                     "as 'base64', 'hex' or 'utf-8'.",
          .aliases = {"to_varchar"},
          .parameters = {TypeId::null, TypeId::string},
          .result = TypeId::string,
          .prepare = prepare_to_char,
          .kernel = char_writer});
  define(functions, {.usage = "format_number(value, places)",
                     .summary = "Writes a number as 12,345.68, or by a pattern such as '#,##0.00'.",
                     .parameters = {TypeId::null, TypeId::null},
                     .result = TypeId::string,
                     .outcome = Outcome::value_or_null,
                     .prepare = prepare_format_number,
                     .kernel = [](const Expr&, const Environment&) { return writing(&format_number); }});
  functions.back().infallible = false;
}

}  // namespace sluice::sql
