// The parts of URLs, as java.net.URI finds them, and the encoding of forms.
#include <fmt/format.h>

#include <array>
#include <charconv>

#include "sluice/sql/functions/alphanumeric.hpp"
#include "sluice/sql/functions/strings.hpp"
#include "sluice/sql/types/scanner.hpp"

namespace sluice::sql {
namespace {

using std::string_view;
using Part = std::optional<string_view>;

/// Of the two digits after a '%'.
std::optional<char> escaped_byte(string_view text, std::size_t percent) {
  const string_view digits = text.substr(percent + 1, 2);
  std::uint8_t byte = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2) return {};
  return static_cast<char>(byte);
}

/// Removes and returns what follows the first `mark`.
Part cut_after(string_view& text, char mark) {
  const std::size_t place = text.find(mark);
  if (place == kNotFound) return {};
  return std::exchange(text, text.substr(0, place)).substr(place + 1);
}

bool is_host_name(string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  std::size_t labels = 0;
  std::size_t bytes = 0;
  for (Part rest = host; rest; ++labels) {
    host = *rest;
    rest = cut_after(host, '.');
    if (host.empty() || host.front() == '-' || host.back() == '-' ||
        !std::ranges::all_of(host, [](char c) { return is_alphanumeric(c) || c == '-'; }))
      return false;
    Scanner in{host};
    bytes += in.take_number(1, 3).value_or(256) < 256 && in.done() ? 1 : 0;
  }
  return labels == 1 || is_ascii_letter(host.front()) || (labels == 4 && bytes == 4);
}

class Url {
 public:
  explicit Url(string_view text) : text_(text) {
    for (std::size_t i = 0; i < text.size(); ++i)
      require(!is_ascii_blank(text[i]) && string_view("\"<>\\^`{|}").find(text[i]) == kNotFound &&
              (text[i] != '%' || escaped_byte(text, i)));
    fragment_ = cut_after(text, '#');
    require(fragment_.value_or("").find('#') == kNotFound);
    if (const std::size_t colon = text.find_first_of(":/?"); colon != kNotFound && text[colon] == ':') {
      const string_view scheme = scheme_.emplace(text.substr(0, colon));
      require(is_ascii_letter(text.front()) && colon + 1 < text.size() && std::ranges::all_of(scheme, [](char c) {
                return is_alphanumeric(c) || c == '+' || c == '-' || c == '.';
              }));
      text.remove_prefix(colon + 1);
      if (!text.starts_with('/')) return;
    }
    file_ = text;
    query_ = cut_after(text, '?');
    if (text.starts_with("//")) {
      require(text.size() > 2 || query_ || fragment_);
      const std::size_t end = std::min(text.find('/', 2), text.size());
      if (end > 2) parse_authority(text.substr(2, end - 2));
      text.remove_prefix(end);
      file_->remove_prefix(end);
    }
    require(text.find_first_of("[]") == kNotFound);
    path_ = text;
  }

  [[nodiscard]] Part part(string_view name) const {
    const auto parts = std::to_array<std::pair<string_view, Part>>({{"HOST", host_},
                                                                    {"PATH", path_},
                                                                    {"QUERY", query_},
                                                                    {"REF", fragment_},
                                                                    {"PROTOCOL", scheme_},
                                                                    {"FILE", file_},
                                                                    {"AUTHORITY", authority_},
                                                                    {"USERINFO", user_}});
    for (const auto& [known, value] : parts)
      if (known == name) return value;
    return {};
  }

  [[nodiscard]] Part parameter(string_view key) const {
    for (Part rest = query_; rest;) {
      string_view pair = *rest;
      rest = cut_after(pair, '&');
      if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) return pair.substr(key.size() + 1);
    }
    return {};
  }

 private:
  void require(bool holds) const {
    if (!holds) fail("INVALID_URL", fmt::format("'{}' is not a URL; try_parse_url() gives null for that", text_));
  }

  /// One that is not "user@host:port" has no parts.
  void parse_authority(string_view user) {
    authority_ = user;
    const Part after_user = cut_after(user, '@');
    const string_view server = after_user.value_or(user);
    const bool is_ipv6 = server.starts_with('[');
    const string_view host = server.substr(0, is_ipv6 ? server.find(']') + 1 : server.find(':'));
    Scanner port{server.substr(host.size())};
    if (port.take(':')) port.take_while(is_ascii_digit);
    require(is_ipv6 ? !host.empty() && port.done() && host.find(':') != kNotFound
                    : authority_->find_first_of("[]") == kNotFound);
    if (!port.done() || !(is_ipv6 || is_host_name(host))) return;
    host_ = host;
    if (after_user) user_ = user;
  }

  string_view text_;
  Part scheme_, authority_, user_, host_, file_, path_, query_, fragment_;
};

void url_encode(std::string& out, string_view text) {
  for (const char c : text) {
    if (is_alphanumeric(c) || c == '.' || c == '-' || c == '*' || c == '_' || c == ' ')
      out += c == ' ' ? '+' : c;
    else
      fmt::format_to(std::back_inserter(out), "%{:02X}", static_cast<std::uint8_t>(c));
  }
}

void url_decode(std::string& out, string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '%' ? 3 : 1) {
    const auto byte = text[i] == '%' ? escaped_byte(text, i) : text[i] == '+' ? ' ' : text[i];
    if (!byte) fail("CANNOT_DECODE_URL", fmt::format("'{}' has a '%' without two hexadecimal digits after it", text));
    bytes += *byte;
  }
  for (string_view rest = bytes; !rest.empty();) append_code_point(out, take_code_point(rest));
}

Kernel parse_url_kernel(const Expr& call, const Environment& /*environment*/) {
  return row_kernel<string_view, string_view, string_view>(
      call.type, [](string_view url, string_view part, string_view key) {
        if (key == string_view("\0", 1)) return Url(url).part(part);
        return part == "QUERY" ? Url(url).parameter(key) : std::nullopt;
      });
}

}  // namespace

void add_url_functions(Functions& functions) {
  const Type text = TypeId::string;
  define(functions,
         {.usage = "parse_url(url, part[, key])",
          .summary = "Its PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY or REF, or a value in its QUERY.",
          .parameters = {text, text, text},
          .defaults = {Value::of_text(std::string(1, '\0'))},  // which no URL has
          .outcome = Outcome::value_or_tried,
          .kernel = parse_url_kernel});
  define(functions, {.usage = "url_encode(text)",
                     .summary = "Escapes a text as forms on the web do.",
                     .parameters = {text},
                     .kernel = each_row_writing<string_view>(url_encode)});
  define(functions, {.usage = "url_decode(text)",
                     .summary = "The inverse of `url_encode`.",
                     .parameters = {text},
                     .outcome = Outcome::value_or_tried,
                     .kernel = each_row_writing<string_view>(url_decode)});
}

}  // namespace sluice::sql
