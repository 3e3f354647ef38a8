// Making strings of other strings.
#include <fmt/format.h>
#include <utf8proc.h>

#include <array>
#include <numeric>

#include "sluice/sql/functions/strings.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using std::int32_t;
using std::int64_t;
using std::string;
using std::string_view;

void append_repeated(string& out, string_view text, int64_t times) {
  if (times <= 0 || text.empty()) return;
  check_text_size(out.size() + text.size() * static_cast<std::size_t>(times));
  for (int64_t i = 0; i < times; ++i) out += text;
}

KernelMaker padding(bool at_start) {
  return by_units([at_start](TextUnits units) {
    return each_row_writing<string_view, int32_t, string_view>(
        [=](string& out, string_view text, int32_t length, string_view pad) {
          text = units.first(text, length);
          const int64_t missing = length - static_cast<int64_t>(units.count(text));
          if (!at_start) out += text;
          if (const auto each = static_cast<int64_t>(units.count(pad)); each > 0) {
            append_repeated(out, pad, missing / each);
            out += units.first(pad, missing % each);
          }
          if (at_start) out += text;
        });
  });
}

ExprPtr takes_padding(CallSite& site) {
  if (site.args.size() == 2)
    site.args.push_back(site.args[0]->type.is(TypeId::binary) ? literal(TypeId::binary, Value::of_text(string(1, '\0')))
                                                              : string_literal(" "));
  return takes_text_or_bytes({0, 2})(site);
}

ExprPtr takes_like_operands(CallSite& site) {
  if (site.args[0]->type.is(TypeId::binary) != site.args[1]->type.is(TypeId::binary))
    fail("DATATYPE_MISMATCH.DATA_DIFF_TYPES", "`overlay` takes two strings or two binary values");
  return takes_text_or_bytes({0, 1})(site);
}

void append_replaced(string& out, string_view text, string_view part, string_view replacement) {
  while (!part.empty()) {
    const std::size_t place = find_bytes(text, part);
    if (place == kNotFound) break;
    out.append(text, 0, place).append(replacement);
    check_text_size(out.size());
    text.remove_prefix(place + part.size());
  }
  out += text;
}

void translate(string& out, string_view text, string_view from, string_view to) {
  while (!text.empty()) {
    const string_view character = take_character(text);
    const std::size_t place = from.find(character);
    if (place == kNotFound) {
      out += character;
    } else {
      const auto position = static_cast<int64_t>(count_characters(from.substr(0, place))) + 1;
      if (const string_view other = TextUnits().substring(to, position, 1); other != string_view("\0", 1)) out += other;
    }
  }
}

void reverse(string& out, string_view text) {
  out.resize(text.size());
  while (!text.empty()) {
    const string_view character = take_character(text);
    character.copy(&out[text.size()], character.size());
  }
}

void soundex(string& out, string_view text) {
  if (text.empty() || !is_ascii_letter(text.front())) return void(out = text);
  // Vowels are 0, and part equal sounds. H and W are 7, and do not.
  constexpr string_view kSounds = "01230127022455012623017202";
  const auto sound_of = [&](char c) {
    return is_ascii_letter(c) ? kSounds[(static_cast<std::size_t>(c) & 31U) - 1] : '0';
  };
  out = upper_case(text.substr(0, 1));
  char last = sound_of(text.front());
  for (const char c : text.substr(1)) {
    const char sound = sound_of(c);
    if (sound == '7') continue;
    if (sound != '0' && sound != last) out += sound;
    last = sound;
  }
  out.resize(4, '0');
}

int32_t levenshtein(string_view a, string_view b) {
  std::vector<int32_t> costs(count_characters(b) + 1);
  std::iota(costs.begin(), costs.end(), 0);
  while (!a.empty()) {
    const string_view character = take_character(a);
    int32_t diagonal = costs[0]++;
    string_view rest = b;
    for (std::size_t i = 1; i < costs.size(); ++i) {
      const int32_t changed = diagonal + (take_character(rest) == character ? 0 : 1);
      diagonal = std::exchange(costs[i], std::min({changed, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

bool luhn_check(string_view digits) {
  int64_t sum = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const int value = (digits[i] - '0') * ((digits.size() - i) % 2 == 0 ? 2 : 1);
    sum += value / 10 + value % 10;
  }
  return !digits.empty() && std::ranges::all_of(digits, is_ascii_digit) && sum % 10 == 0;
}

/// The call has the text alone, and keeps the four masks in its value.
ExprPtr bind_mask(CallSite& site) {
  Value::List masks{Value::of_text("X"), Value::of_text("x"), Value::of_text("n"), {}};
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    if (!site.args[i]->type.is(TypeId::string) && !site.args[i]->type.is(TypeId::null))
      fail_argument_type(site, i, "STRING");
    if (i == 0) continue;
    const Value& mask = masks[i - 1] = constant_argument(site, i);
    if (!mask.is_null() && count_characters(mask.text()) != 1)
      fail("DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE", fmt::format("the mask '{}' is not one character", mask.text()));
  }
  return make_call("mask", TypeId::string, {cast_to(site.args[0], TypeId::string)}, false,
                   Value::of_list(std::move(masks)));
}

Evaluator compile_mask(const Expr& call, const Compiler& compiler) {
  const auto body = [masks = call.value.list()](string& out, string_view text) {
    while (!text.empty()) {
      const char32_t code = take_code_point(text);
      // Java sees a character past U+FFFF as two that are neither letters nor digits.
      const bool is_pair = code > 0xFFFF;
      const utf8proc_category_t category =
          is_pair ? UTF8PROC_CATEGORY_CS : utf8proc_category(static_cast<int32_t>(code));
      const Value& mask = masks[category == UTF8PROC_CATEGORY_LU   ? 0
                                : category == UTF8PROC_CATEGORY_LL ? 1
                                : category == UTF8PROC_CATEGORY_ND ? 2
                                                                   : 3];
      if (mask.is_null())
        append_code_point(out, code);
      else
        append_repeated(out, mask.text(), is_pair ? 2 : 1);
    }
  };
  return compiler.apply(call, each_row_writing<string_view>(body)(call, compiler.environment()));
}

}  // namespace

void add_string_edit_functions(Functions& functions) {
  const Type text = TypeId::string;
  const auto add = [&](string_view usage, string_view summary, void (*body)(string&, string_view),
                       std::vector<string_view> aliases = {}) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .aliases = std::move(aliases),
                       .parameters = {text},
                       .kernel = each_row_writing<string_view>(body)});
  };
  add("upper(text)", "In capitals.", append_upper, {"ucase"});
  add("lower(text)", "In small letters.", append_lower, {"lcase"});
  add("initcap(text)", "With a capital after each space, and small letters elsewhere.", append_title);
  add("soundex(text)", "The Soundex code of a name.", soundex);
  add("quote(text)", "In single quotes, with a backslash before those inside it.", [](string& out, string_view inside) {
    append_replaced(out += '\'', inside, "'", "\\'");
    out += '\'';
  });
  define(functions, {.usage = "reverse(text)",
                     .summary = "A string's characters, or an array's elements, from last to first.",
                     .parameters = {text},
                     .prepare =
                         [](CallSite& site) {
                           return site.args[0]->type.is(TypeId::array) ? bind_other(site, "array_reverse", site.args)
                                                                       : nullptr;
                         },
                     .kernel = each_row_writing<string_view>(reverse)});
  for (const bool at_start : {true, false})
    define(functions, {.usage = at_start ? "lpad(text, length[, padding])" : "rpad(text, length[, padding])",
                       .summary = at_start ? "Cuts a text to a length, or fills it out at the start."
                                           : "Cuts a text to a length, or fills it out at the end.",
                       .parameters = {{}, TypeId::int32, {}},
                       .defaults = {{}},
                       .outcome = Outcome::value_or_error,
                       .prepare = takes_padding,
                       .kernel = padding(at_start)});
  define(functions, {.usage = "repeat(text, times)",
                     .summary = "The text that many times.",
                     .parameters = {text, TypeId::int32},
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row_writing<string_view, int32_t>(append_repeated)});
  functions.push_back(rewritten("space(count)", "That many spaces.", 1, 1, [](CallSite& site) {
    return bind_other(site, "repeat", {string_literal(" "), site.args[0]});
  }));
  define(functions, {.usage = "replace(text, part[, replacement])",
                     .summary = "Replaces or removes the part wherever it is.",
                     .parameters = {text, text, text},
                     .defaults = {Value::of_text("")},
                     .outcome = Outcome::value_or_error,
                     .kernel = each_row_writing<string_view, string_view, string_view>(append_replaced)});
  define(functions, {.usage = "translate(text, from, to)",
                     .summary = "Replaces each character of `from` by that of `to`, or by nothing.",
                     .parameters = {text, text, text},
                     .kernel = each_row_writing<string_view, string_view, string_view>(translate)});
  define(functions, {.usage = "overlay(text, replacement, position[, length])",
                     .summary = "Replaces the characters from a position on.",
                     .parameters = {{}, {}, TypeId::int32, TypeId::int32},
                     .defaults = {Value::of_integer(-1)},
                     .prepare = takes_like_operands,
                     .kernel = by_units([](TextUnits units) {
                       return each_row_writing<string_view, string_view, int32_t, int32_t>(
                           [units](string& out, string_view input, string_view part, int64_t position, int64_t length) {
                             if (length < 0) length = static_cast<int64_t>(units.count(part));
                             out.append(units.first(input, position - 1)).append(part);
                             out += units.substring(input, position + length, std::numeric_limits<int32_t>::max());
                           });
                     })});
  define(functions, {.usage = "ascii(text)",
                     .summary = "The code of the first character, or 0.",
                     .parameters = {text},
                     .result = TypeId::int32,
                     .kernel = each_row<string_view>([](string_view rest) {
                       return rest.empty() ? 0 : static_cast<int32_t>(take_code_point(rest));
                     })});
  define(functions, {.usage = "chr(code)",
                     .summary = "The character whose code is that modulo 256.",
                     .aliases = {"char"},
                     .parameters = {TypeId::int64},
                     .result = text,
                     .kernel = each_row_writing<int64_t>([](string& out, int64_t code) {
                       if (code >= 0) append_code_point(out, static_cast<char32_t>(code % 256));
                     })});
  define(functions,
         {.usage = "levenshtein(a, b[, threshold])",
          .summary = "The number of edits between two texts, or -1 if it is over the threshold.",
          .parameters = {text, text, TypeId::int32},
          .defaults = {Value::of_integer(std::numeric_limits<int32_t>::max())},
          .result = TypeId::int32,
          .kernel = each_row<string_view, string_view, int32_t>([](string_view a, string_view b, int32_t threshold) {
            const int32_t distance = levenshtein(a, b);
            return distance > threshold ? -1 : distance;
          })});
  define(functions, {.usage = "luhn_check(digits)",
                     .summary = "Whether the last digit is right by Luhn's rule.",
                     .parameters = {text},
                     .result = TypeId::boolean,
                     .kernel = each_row<string_view>(luhn_check)});
  functions.push_back(
      {.name = "mask",
       .usage = "mask(text[, upper, lower, digit, other])",
       .summary = "Replaces capitals by X, small letters by x and digits by n, or as given; null keeps them.",
       .least_args = 1,
       .most_args = 5,
       .bind = bind_mask,
       .compile = compile_mask,
       .strict = true,
       .infallible = true});
}

}  // namespace sluice::sql
