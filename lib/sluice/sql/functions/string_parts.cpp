// Measuring strings, searching them, and taking parts of them. The parts are not copied.
#include <limits>

#include "sluice/sql/functions/strings.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;
using std::string_view;

constexpr int32_t kAllTheRest = std::numeric_limits<int32_t>::max();

string_view trim_start(string_view text, string_view characters) {
  while (!text.empty() && characters.find(first_character(text)) != kNotFound) take_character(text);
  return text;
}

string_view trim_end(string_view text, string_view characters) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && (static_cast<std::uint8_t>(text[last]) & 0xC0U) == 0x80) --last;
    if (characters.find(text.substr(last)) == kNotFound) break;
    text = text.substr(0, last);
  }
  return text;
}

ExprPtr takes_characters_first(CallSite& site) {
  std::ranges::reverse(site.args);
  return nullptr;
}

int32_t locate(string_view part, string_view text, int32_t start) {
  if (start < 1) return 0;
  if (part.empty()) return 1;
  const std::size_t skipped = first_characters(text, static_cast<std::size_t>(start - 1)).size();
  const std::size_t found = find_bytes(text.substr(skipped), part);
  return found == kNotFound ? 0 : start + static_cast<int32_t>(count_characters(text.substr(skipped, found)));
}

/// Unlike split_part(), it counts delimiters that overlap.
string_view substring_index(string_view text, string_view delimiter, int32_t count) {
  if (delimiter.empty() || count == 0) return {};
  std::size_t place = kNotFound;
  for (int32_t i = 0; i < count; ++i) {
    place = text.find(delimiter, place + 1);
    if (place == kNotFound) return text;
  }
  for (int32_t i = 0; i > count; --i) {
    place = place == 0 ? kNotFound : text.rfind(delimiter, place - 1);
    if (place == kNotFound) return text;
  }
  return count > 0 ? text.substr(0, place) : text.substr(place + delimiter.size());
}

string_view split_part(string_view text, string_view delimiter, int64_t index) {
  if (index == 0) fail("INVALID_INDEX_OF_ZERO", "parts are numbered from 1, or from -1 at the end");
  const auto find = [delimiter](string_view rest) {
    return delimiter.empty() ? kNotFound : find_bytes(rest, delimiter);
  };
  const auto skip_part = [&](string_view& rest) {
    const std::size_t place = find(rest);
    if (place != kNotFound) rest.remove_prefix(place + delimiter.size());
    return place != kNotFound;
  };
  if (index < 0) {
    index += 2;
    for (string_view rest = text; skip_part(rest);) ++index;
    if (index < 1) return {};
  }
  for (; index > 1; --index)
    if (!skip_part(text)) return {};
  return text.substr(0, find(text));
}

int32_t find_in_set(string_view item, string_view list) {
  for (int32_t number = 1;; ++number) {
    const std::size_t comma = list.find(',');
    if (list.substr(0, comma) == item) return number;
    if (comma == kNotFound) return 0;
    list.remove_prefix(comma + 1);
  }
}

void add_measures(Functions& functions) {
  const auto add = [&functions](string_view usage, string_view summary, KernelMaker kernel) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {{}},
                       .result = TypeId::int32,
                       .prepare = takes_text_or_bytes({0}),
                       .kernel = std::move(kernel)});
  };
  add("length(text)", "The number of characters, or of a binary value's bytes.", by_units([](TextUnits units) {
        return each_row<string_view>([units](string_view text) { return static_cast<int32_t>(units.count(text)); });
      }));
  functions.back().aliases = {"len", "char_length", "character_length"};
  add("octet_length(text)", "The number of bytes.",
      each_row<Text>([](Text text) { return static_cast<int32_t>(text.size()); }));
  add("bit_length(text)", "The number of bits.",
      each_row<Text>([](Text text) { return static_cast<int32_t>(8 * text.size()); }));
}

void add_searches(Functions& functions) {
  const auto add_test = [&functions](string_view usage, string_view summary, auto body) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = {{}, {}},
                       .result = TypeId::boolean,
                       .prepare = takes_text_or_bytes({0, 1}),
                       .kernel = each_row<string_view, string_view>(body)});
  };
  add_test("contains(text, part)", "Whether the part is in the text.",
           [](string_view text, string_view part) { return find_bytes(text, part) != kNotFound; });
  add_test("startswith(text, prefix)", "Whether the text starts so.",
           [](string_view text, string_view part) { return text.starts_with(part); });
  add_test("endswith(text, suffix)", "Whether the text ends so.",
           [](string_view text, string_view part) { return text.ends_with(part); });
  // Spark's answer for a null start is 0, whatever the other arguments are.
  functions.push_back(rewritten(
      "locate(part, text[, start])", "Where the part first is, counting from 1, or 0 if it is not there.", 2, 3,
      [](CallSite& site) {
        if (site.args.size() == 2) return bind_other(site, "locate_from", site.args);
        const ExprPtr no_start = bind_other(site, "isnull", {site.args[2]});
        return bind_other(site, "case", {no_start, integer_literal(0), bind_other(site, "locate_from", site.args)});
      },
      {"position"}));
  functions.push_back(rewritten("instr(text, part)", "As `locate(part, text)`.", 2, 2, [](CallSite& site) {
    return bind_other(site, "locate_from", {site.args[1], site.args[0]});
  }));
  define(functions, {.usage = "locate_from",
                     .parameters = {TypeId::string, TypeId::string, TypeId::int32},
                     .defaults = {Value::of_integer(1)},
                     .result = TypeId::int32,
                     .kernel = each_row<string_view, string_view, int32_t>(locate)});
  define(functions, {.usage = "find_in_set(item, list)",
                     .summary = "The item's place in a list with commas, counting from 1, or 0.",
                     .parameters = {TypeId::string, TypeId::string},
                     .result = TypeId::int32,
                     .kernel = each_row<string_view, string_view>(find_in_set)});
}

void add_trims(Functions& functions) {
  const auto add = [&functions](string_view usage, string_view summary, bool start, bool end, Binding prepare) {
    define(
        functions,
        {.usage = usage,
         .summary = summary,
         .parameters = {TypeId::string, TypeId::string},
         .defaults = {Value::of_text(" ")},
         .prepare = std::move(prepare),
         .kernel = slicing(each_row<string_view, string_view>([start, end](string_view text, string_view characters) {
           if (start) text = trim_start(text, characters);
           return Text(end ? trim_end(text, characters) : text);
         }))});
  };
  add("btrim(text[, characters])", "Removes spaces, or any of the characters, from both ends.", true, true, {});
  // A binding is given the characters first, and the call has them last.
  add("trim([[BOTH|LEADING|TRAILING] characters FROM ]text)",
      "Removes spaces, or any of the characters, from the ends.", true, true, takes_characters_first);
  add("ltrim([characters, ]text)", "Removes spaces, or any of the characters, from the start.", true, false,
      takes_characters_first);
  add("rtrim([characters, ]text)", "Removes spaces, or any of the characters, from the end.", false, true,
      takes_characters_first);
}

}  // namespace

void add_string_part_functions(Functions& functions) {
  add_measures(functions);
  add_searches(functions);
  add_trims(functions);
  define(functions,
         {.usage = "substring(text, position[, length])",
          .summary = "The part that starts at a position, counted from 1, or from the end if it is negative.",
          .aliases = {"substr"},
          .parameters = {{}, TypeId::int32, TypeId::int32},
          .defaults = {Value::of_integer(kAllTheRest)},
          .prepare = takes_text_or_bytes({0}),
          .kernel = slicing(by_units([](TextUnits units) {
            return each_row<string_view, int32_t, int32_t>([units](string_view text, int32_t position, int32_t length) {
              return Text(units.substring(text, position, length));
            });
          }))});
  functions.push_back(rewritten("left(text, length)", "The first characters.", 2, 2, [](CallSite& site) {
    coerce_argument(site, 1, TypeId::int32);
    return bind_other(site, "substring", {site.args[0], integer_literal(1), site.args[1]});
  }));
  define(functions, {.usage = "right(text, length)",
                     .summary = "The last characters.",
                     .parameters = {TypeId::string, TypeId::int32},
                     .kernel = slicing(each_row<string_view, int32_t>([](string_view text, int64_t length) {
                       return Text(TextUnits().substring(text, -length, length));
                     }))});
  define(functions, {.usage = "substring_index(text, delimiter, count)",
                     .summary = "What is before that many delimiters, or after them if the count is negative.",
                     .parameters = {TypeId::string, TypeId::string, TypeId::int32},
                     .kernel = slicing(each_row<string_view, string_view, int32_t>(
                         [](string_view text, string_view delimiter, int32_t count) {
                           return Text(substring_index(text, delimiter, count));
                         }))});
  define(functions,
         {.usage = "split_part(text, delimiter, number)",
          .summary = "One of the parts between delimiters, counted from 1, or from the end if it is negative.",
          .parameters = {TypeId::string, TypeId::string, TypeId::int32},
          .outcome = Outcome::value_or_error,
          .kernel = slicing(
              each_row<string_view, string_view, int32_t>([](string_view text, string_view delimiter, int32_t index) {
                return Text(split_part(text, delimiter, index));
              }))});
}

}  // namespace sluice::sql
