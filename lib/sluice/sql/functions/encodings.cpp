// Strings to and from bytes: character sets, base 64, and checks of UTF-8.
#include <fmt/format.h>

#include <array>

#include "sluice/sql/functions/strings.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using std::string;
using std::string_view;

constexpr string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr auto kBase64Values = [] {
  std::array<int, 256> values{};
  values.fill(-1);
  for (std::size_t i = 0; i < kBase64Digits.size(); ++i)
    values[static_cast<std::uint8_t>(kBase64Digits[i])] = static_cast<int>(i);
  return values;
}();

int base64_value(char digit) { return kBase64Values[static_cast<std::uint8_t>(digit)]; }

/// In lines of 76 characters, as for mail.
void to_base64(string& out, string_view bytes) {
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    if (first > 0 && first % 57 == 0) out += "\r\n";
    const string_view three = bytes.substr(first, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < three.size(); ++i)
      bits |= unsigned{static_cast<std::uint8_t>(three[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) out += i <= three.size() ? kBase64Digits[bits >> (18 - 6 * i) & 63U] : '=';
  }
}

[[noreturn]] void fail_conversion(string_view text, string_view format) {
  fail("CONVERSION_INVALID_INPUT", fmt::format("'{}' is not {}; try_to_binary() gives null for that", text, format));
}

/// Skips whatever is no digit.
void from_base64(string& out, string_view text) {
  const std::size_t padding = std::min(text.find('='), text.size());
  unsigned bits = 0;
  unsigned held = 0;
  for (const char digit : text.substr(0, padding)) {
    if (base64_value(digit) < 0) continue;
    bits = bits << 6U | static_cast<unsigned>(base64_value(digit));
    held += 6;
    if (held < 8) continue;
    held -= 8;
    out += static_cast<char>(bits >> held);
  }
  const string_view end = text.substr(padding);
  const bool is_padded_well = end.empty() || held == 2 || (held == 4 && end.starts_with("=="));
  if (held == 6 || !is_padded_well || std::ranges::any_of(end, [](char c) { return base64_value(c) >= 0; }))
    fail_conversion(text, "base 64");
}

Text require_base64(string_view text) {
  const string_view body = text.substr(0, text.find_last_not_of('=') + 1);
  const auto digits =
      static_cast<std::size_t>(std::ranges::count_if(body, [](char c) { return base64_value(c) >= 0; }));
  const auto blanks = static_cast<std::size_t>(
      std::ranges::count_if(body, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }));
  const std::size_t padding = text.size() - body.size();
  if (digits + blanks < body.size() || digits % 4 == 1 || (padding > 0 && (padding > 2 || (digits + padding) % 4 != 0)))
    fail_conversion(text, "base 64");
  return Text(text);
}

Text require_hex(string_view text) {
  if (text.find_first_not_of("0123456789abcdefABCDEF") != kNotFound) fail_conversion(text, "hexadecimal");
  return Text(text);
}

ExprPtr bind_to_binary(CallSite& site) {
  if (site.args.size() == 1) site.args.push_back(string_literal("hex"));
  for (std::size_t i = 0; i < 2; ++i) coerce_argument(site, i, TypeId::string);
  const Value given = constant_argument(site, 1);
  const string format = given.is_null() ? "" : lower_case(given.text());
  if (format == "utf-8" || format == "utf8") return bind_other(site, "encode", {site.args[0], string_literal("UTF-8")});
  if (format == "hex" || format == "base64")
    return bind_other(site, "un" + format,
                      {bind_other(site, (is_try(site.name) ? "try_require_" : "require_") + format, {site.args[0]})});
  if (given.is_null() || is_try(site.name)) return literal(TypeId::binary, {});
  fail("DATATYPE_MISMATCH.INVALID_ARG_VALUE",
       fmt::format("the format must be 'hex', 'utf-8' or 'base64', and is '{}'", given.text()));
}

void make_valid_utf8(string& out, string_view text) {
  if (is_ascii(text)) return void(out = text);
  while (!text.empty()) append_code_point(out, take_code_point(text));
}

class Charset {
 public:
  explicit Charset(string_view name) : name_(upper_case(name)) {
    if (name_ == "US-ASCII" || name_ == "ISO-8859-1") {
      last_code_ = name_ == "US-ASCII" ? 0x7F : 0xFF;
    } else if (name_ == "UTF-16" || name_ == "UTF-16BE" || name_ == "UTF-16LE" || name_ == "UTF-32") {
      unit_ = name_ == "UTF-32" ? 4 : 2;
    } else if (name_ != "UTF-8") {
      fail("INVALID_PARAMETER_VALUE.CHARSET",
           fmt::format("'{}' is not US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32", name));
    }
  }

  void encode(string& out, string_view text) const {
    if (name_ == "UTF-8") return make_valid_utf8(out, text);
    const auto put = [&, little_endian = name_.ends_with("LE")](char32_t unit) {
      for (std::size_t i = 0; i < unit_; ++i)
        out += static_cast<char>(unit >> (8 * (little_endian ? i : unit_ - 1 - i)));
    };
    if (name_ == "UTF-16" && !text.empty()) put(kByteOrderMark);
    while (!text.empty()) {
      const char32_t code = take_code_point(text);
      if (code > last_code_) malformed("encode");
      if (unit_ == 2 && code > 0xFFFF) put(0xD800 + ((code - 0x10000) >> 10U));
      put(unit_ == 2 && code > 0xFFFF ? 0xDC00 + (code & 0x3FFU) : code);
    }
  }

  void decode(string& out, string_view bytes) const {
    if (name_ == "UTF-8") return is_valid_utf8(bytes) ? void(out = bytes) : malformed("decode");
    bool little_endian = name_.ends_with("LE");
    const auto take = [&] {
      if (bytes.size() < unit_) malformed("decode");
      char32_t unit = 0;
      for (std::size_t i = 0; i < unit_; ++i)
        unit = unit << 8U | static_cast<std::uint8_t>(bytes[little_endian ? unit_ - 1 - i : i]);
      bytes.remove_prefix(unit_);
      return unit;
    };
    for (bool may_mark = name_ == "UTF-16" || name_ == "UTF-32"; !bytes.empty(); may_mark = false) {
      char32_t code = take();
      if (may_mark && (code == kByteOrderMark || code == (unit_ == 2 ? 0xFFFE : 0xFFFE0000))) {
        little_endian = code != kByteOrderMark;
        continue;
      }
      if (unit_ == 2 && code >> 10U == 0xD800 >> 10U)
        if (const char32_t low = take(); low >> 10U == 0xDC00 >> 10U)
          code = 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU);
      if (code > last_code_ || (code >= 0xD800 && code <= 0xDFFF)) malformed("decode");
      append_code_point(out, code);
    }
  }

 private:
  static constexpr char32_t kByteOrderMark = 0xFEFF;

  [[noreturn]] void malformed(string_view function) const {
    fail("MALFORMED_CHARACTER_CODING", fmt::format("`{}` met a character that is not valid in {}", function, name_));
  }

  string name_;
  std::size_t unit_ = 1;
  char32_t last_code_ = 0x10FFFF;
};

KernelMaker in_charset(void (Charset::*convert)(string&, string_view) const) {
  return each_row<string_view, string_view>(
      [convert, charset = LastCompiled<Charset>(), out = string()](string_view input, string_view name) mutable {
        out.clear();
        (charset(name).*convert)(out, input);
        return string_view(out);
      });
}

}  // namespace

void add_encoding_functions(Functions& functions) {
  const Type text = TypeId::string;
  const Type bytes = TypeId::binary;
  const auto add = [&functions](string_view usage, string_view summary, std::vector<Type> from, const Type& to,
                                Outcome outcome, KernelMaker kernel) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = std::move(from),
                       .result = to,
                       .outcome = outcome,
                       .kernel = std::move(kernel)});
  };
  add("base64(bytes)", "In base 64, with a line break after every 76 characters.", {bytes}, text, Outcome::value,
      each_row_writing<string_view>(to_base64));
  add("unbase64(text)", "The bytes that a text in base 64 stands for.", {text}, bytes, Outcome::value_or_error,
      each_row_writing<string_view>(from_base64));
  add("require_base64", {}, {text}, text, Outcome::value_or_tried, slicing(each_row<string_view>(require_base64)));
  add("require_hex", {}, {text}, text, Outcome::value_or_tried, slicing(each_row<string_view>(require_hex)));
  functions.push_back(rewritten("to_binary(text[, format])",
                                "The bytes of a text in `hex`, which is the default, `base64` or `utf-8`.", 1, 2,
                                bind_to_binary));
  functions.push_back(rewritten("try_to_binary(text[, format])", "As `to_binary`, with null instead of an error.", 1, 2,
                                bind_to_binary));
  add("encode(text, charset)",
      "The bytes of a text in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32.", {text, text}, bytes,
      Outcome::value_or_error, in_charset(&Charset::encode));
  add("decode_bytes", {}, {bytes, text}, text, Outcome::value_or_error, in_charset(&Charset::decode));
  functions.push_back(rewritten("decode(bytes, charset), decode(value, match, result, ...[, default])",
                                "The inverse of `encode`; or the result after the first match that equals the value.",
                                2, kAnyNumber, [](CallSite& site) {
                                  return bind_other(site, site.args.size() == 2 ? "decode_bytes" : "decode_case",
                                                    site.args);
                                }));
  add("is_valid_utf8(text)", "Whether its bytes are UTF-8.", {text}, TypeId::boolean, Outcome::value,
      each_row<string_view>(is_valid_utf8));
  add("make_valid_utf8(text)", "With U+FFFD for whatever is not UTF-8.", {text}, text, Outcome::value,
      each_row_writing<string_view>(make_valid_utf8));
  add("validate_utf8(text)", "The text, or an error if it is not UTF-8.", {text}, text, Outcome::value_or_tried,
      slicing(each_row<string_view>([](string_view input) {
        if (!is_valid_utf8(input)) fail("INVALID_UTF8_STRING", fmt::format("{:?} is not UTF-8", input));
        return Text(input);
      })));
}

}  // namespace sluice::sql
