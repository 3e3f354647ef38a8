// Testing, extracting and replacing by regular expressions.
#include <fmt/format.h>

#include "sluice/sql/functions/regex.hpp"
#include "sluice/sql/functions/strings.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::string_view;

/// As each_row(), for a `body` that gets the second argument compiled, then the first, and then the others.
template <class... More, class Body>
KernelMaker each_search(Body body) {
  return each_row<string_view, string_view, More...>(
      [body, compiled = LastCompiled<Regex>()](string_view text, string_view pattern, More... more) mutable {
        return body(compiled(pattern), text, more...);
      });
}

/// Calls found(part) with a group of each match, while it returns true. A wrong number is an error only on a match.
void for_each_group(Regex& regex, string_view text, int32_t number, FunctionRef<bool(string_view)> found) {
  const bool exists = number >= 0 && number <= std::ssize(regex.group_names());
  const std::size_t group = exists ? static_cast<std::size_t>(number) : 0;
  for (regex.start(text, group); regex.next();) {
    if (!exists)
      fail("INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
           fmt::format("there is no group {} in a pattern with {}; group 0 is the whole match", number,
                       regex.group_names().size()));
    if (!found(regex.group(group))) return;
  }
}

Text extract(Regex& regex, string_view text, int32_t number) {
  string_view first;
  for_each_group(regex, text, number, [&first](string_view part) {
    first = part;
    return false;
  });
  return Text(first);
}

Kernel extract_all_kernel(const Expr& call, const Environment& /*environment*/) {
  return pieces_kernel(call.type, [compiled = LastCompiled<Regex>()](Arguments args, std::size_t row,
                                                                     FunctionRef<void(string_view)> add) mutable {
    for_each_group(compiled(text_at(args[1], row)), text_at(args[0], row), args[2]->at<int32_t>(row),
                   [add](string_view part) {
                     add(part);
                     return true;
                   });
  });
}

/// After a "$": a name in braces, or as many digits as name a group.
std::optional<std::size_t> take_group(Scanner& in, const std::vector<std::string>& names) {
  if (in.take('{')) {
    const string_view name = in.take_while([](char c) { return c != '}'; });
    const auto found = std::ranges::find(names, name);
    if (name.empty() || found == names.end() || !in.take('}')) return {};
    return found - names.begin() + 1;
  }
  std::optional<std::size_t> group;
  for (; !in.done() && is_ascii_digit(in.rest.front()); in.rest.remove_prefix(1)) {
    const std::size_t longer = group.value_or(0) * 10 + static_cast<std::size_t>(in.rest.front() - '0');
    if (longer > names.size()) break;
    group = longer;
  }
  return group;
}

void append_replacement(std::string& out, const Regex& regex, string_view replacement) {
  for (Scanner in{replacement};;) {
    out += in.take_while([](char c) { return c != '$' && c != '\\'; });
    if (in.done()) return;
    const bool is_group = in.take('$');
    if (const auto group = is_group ? take_group(in, regex.group_names()) : std::nullopt)
      out += regex.group(*group);
    else if (!is_group && in.take('\\') && !in.done())
      out += take_character(in.rest);
    else
      fail("INVALID_REGEXP_REPLACE",
           fmt::format("the replacement '{}' has a '$' that names no group, or ends with a backslash", replacement));
  }
}

void replace(std::string& out, Regex& regex, string_view text, string_view replacement, int32_t position) {
  out = first_characters(text, static_cast<std::size_t>(position - 1));
  if (position > 1 && out.size() == text.size()) return;
  text.remove_prefix(out.size());
  std::size_t copied = 0;
  for (regex.start(text, replacement.find('$') == kNotFound ? 0 : regex.group_names().size()); regex.next();
       copied = regex.end()) {
    out.append(text, copied, regex.begin() - copied);
    append_replacement(out, regex, replacement);
    check_text_size(out.size());
  }
  out += text.substr(copied);
}

/// Java counts a character past U+FFFF twice.
int32_t utf16_length(string_view text) {
  int32_t length = 0;
  while (!text.empty()) length += take_character(text).size() == 4 ? 2 : 1;
  return length;
}

ExprPtr takes_constant_position(CallSite& site) {
  if (site.args.size() < 4) return nullptr;
  coerce_argument(site, 3, TypeId::int32);
  if (const Value position = constant_argument(site, 3); !position.is_null() && position.integer() < 1)
    fail("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
         fmt::format("positions start at 1, and {} was given", position.integer()));
  return nullptr;
}

}  // namespace

void add_regexp_functions(Functions& functions) {
  const Type text = TypeId::string;
  define(functions, {.usage = "rlike(text, regexp)",
                     .summary = "Whether any part of the text matches.",
                     .aliases = {"regexp", "regexp_like"},
                     .parameters = {text, text},
                     .result = TypeId::boolean,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_search([](Regex& regex, string_view input) { return regex.is_found_in(input); })});
  define(functions, {.usage = "regexp_count(text, regexp)",
                     .summary = "The number of matches.",
                     .parameters = {text, text},
                     .result = TypeId::int32,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_search([](Regex& regex, string_view input) {
                       int32_t count = 0;
                       for (regex.start(input); regex.next();) ++count;
                       return count;
                     })});
  define(functions, {.usage = "regexp_instr(text, regexp[, group])",
                     .summary = "Where the first whole match starts, counting from 1, or 0 if there is none.",
                     .parameters = {text, text, TypeId::int32},
                     .defaults = {Value::of_integer(0)},
                     .result = TypeId::int32,
                     .outcome = Outcome::value_or_error,
                     .kernel = each_search([](Regex& regex, string_view input) {
                       regex.start(input);
                       return regex.next() ? utf16_length(input.substr(0, regex.begin())) + 1 : 0;
                     })});
  define(functions, {.usage = "regexp_substr(text, regexp)",
                     .summary = "The first match, or null if that is empty or there is none.",
                     .parameters = {text, text},
                     .outcome = Outcome::value_or_error,
                     .kernel = slicing(each_search([](Regex& regex, string_view input) {
                       const Text match = extract(regex, input, 0);
                       return match.size() > 0 ? std::optional(match) : std::nullopt;
                     }))});
  define(functions, {.usage = "regexp_extract(text, regexp[, group])",
                     .summary = "A group of the first match, by default group 1, or an empty string.",
                     .parameters = {text, text, TypeId::int32},
                     .defaults = {Value::of_integer(1)},
                     .outcome = Outcome::value_or_error,
                     .kernel = slicing(each_search<int32_t>(extract))});
  define(functions, {.usage = "regexp_extract_all(text, regexp[, group])",
                     .summary = "A group of every match, by default group 1.",
                     .parameters = {text, text, TypeId::int32},
                     .defaults = {Value::of_integer(1)},
                     .result = Type::array(text),
                     .outcome = Outcome::value_or_error,
                     .kernel = extract_all_kernel});
  define(functions, {.usage = "regexp_replace(text, regexp, replacement[, position])",
                     .summary = "Replaces every match. `$1` in the replacement stands for a group.",
                     .parameters = {text, text, text, TypeId::int32},
                     .defaults = {Value::of_integer(1)},
                     .outcome = Outcome::value_or_error,
                     .prepare = takes_constant_position,
                     .kernel = each_search<string_view, int32_t>([out = std::string()](Regex& regex, string_view input,
                                                                                       string_view replacement,
                                                                                       int32_t position) mutable {
                       replace(out, regex, input, replacement, position);
                       return string_view(out);
                     })});
}

}  // namespace sluice::sql
