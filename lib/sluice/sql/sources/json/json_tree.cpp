#include "sluice/sql/sources/json/json_tree.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {
namespace ondemand = simdjson::ondemand;
using Kind = JsonNode::Kind;

std::string_view without_last_blanks(std::string_view text) {
  while (!text.empty() && (text.back() == ' ' || text.back() == '\n' || text.back() == '\r' || text.back() == '\t'))
    text.remove_suffix(1);
  return text;
}

/// Integer or real, or else null if it is no number.
Kind kind_of_number(std::string_view text, bool allows_zeros) {
  std::size_t at = 0;
  const auto skip = [&](char a, char b) {
    const bool found = at < text.size() && (text[at] == a || text[at] == b);
    at += found ? 1 : 0;
    return found;
  };
  const auto digits = [&] {
    const std::size_t first = at;
    while (at < text.size() && text[at] >= '0' && text[at] <= '9') ++at;
    return at > first;
  };
  skip('-', '-');
  if ((allows_zeros || !skip('0', '0')) && !digits()) return Kind::null;
  if (at == text.size()) return Kind::integer;
  if (skip('.', '.') && !digits()) return Kind::null;
  if (skip('e', 'E')) {
    skip('+', '-');
    if (!digits()) return Kind::null;
  }
  return at == text.size() ? Kind::real : Kind::null;
}

/// Appends `text` with its 'strings' as "strings".
void add_with_double_quotes(std::string& out, std::string_view text) {
  char open = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\' && i + 1 < text.size()) {
      if (text[++i] != '\'') out += c;
      out += text[i];
    } else if (c == open || (open == 0 && (c == '\'' || c == '"'))) {
      open = open == 0 ? c : '\0';
      out += '"';
    } else {
      if (c == '"') out += '\\';
      out += c;
    }
  }
}

bool is_in_bare_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || std::isalnum(byte) != 0 || std::string_view("_$@#*+-").contains(c);
}

/// Appends `text` with quotes around each bare word that a colon follows.
void add_with_quoted_names(std::string& out, std::string_view text) {
  char open = 0;
  while (!text.empty()) {
    const char c = text.front();
    std::size_t size = c == '\\' ? 2 : 1;
    bool is_name = false;
    if (c == open || (open == 0 && (c == '\'' || c == '"'))) {
      open = open == 0 ? c : '\0';
    } else if (open == 0 && is_in_bare_name(c)) {
      size = static_cast<std::size_t>(std::ranges::find_if_not(text, is_in_bare_name) - text.begin());
      const std::size_t next = text.find_first_not_of(" \t\r\n", size);
      is_name = next != std::string_view::npos && text[next] == ':';
    }
    const std::string_view quote = is_name ? "\"" : "";
    out.append(quote).append(text.substr(0, size)).append(quote);
    text.remove_prefix(std::min(size, text.size()));
  }
}

}  // namespace

struct JsonParser::State {
  /// Within brackets, a value of any kind is read in the same way, and something always follows it.
  simdjson::error_code parse(std::string_view text, bool single_quotes) {
    nodes.clear();
    source = '[';
    single_quotes ? add_with_double_quotes(source, text) : void(source += text);
    source += ']';
    source.reserve(source.size() + simdjson::SIMDJSON_PADDING);
    ondemand::array brackets;
    SIMDJSON_TRY(parser.iterate(source.data(), source.size(), source.capacity()).get(document));
    SIMDJSON_TRY(document.get_array().get(brackets));
    SIMDJSON_TRY(add_elements(brackets, 1));
    const bool is_one = !nodes.empty() && nodes.front().size == nodes.size() && document.at_end();
    return is_one ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  simdjson::error_code add_elements(ondemand::array& array, unsigned depth) {
    for (auto each : array) {
      ondemand::value element;
      SIMDJSON_TRY(each.get(element));
      SIMDJSON_TRY(add(element, {}, depth));
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code add_members(ondemand::object& object, unsigned depth) {
    for (auto each : object) {
      std::string_view key;
      ondemand::value value;
      SIMDJSON_TRY(each.unescaped_key(true).get(key));
      SIMDJSON_TRY(each.value().get(value));
      SIMDJSON_TRY(add(value, key, depth));
    }
    return simdjson::SUCCESS;
  }

  simdjson::error_code add(ondemand::value& value, std::string_view key, unsigned depth) {
    std::string_view token = value.raw_json_token();
    if (token.starts_with('"')) {
      SIMDJSON_TRY(value.get_string(true).get(token));
      nodes.push_back({Kind::string, 1, key, token});
      return simdjson::SUCCESS;
    }
    if (!token.starts_with('{') && !token.starts_with('[')) return add_word(without_last_blanks(token), key);
    if (depth > kMostDepth) return simdjson::DEPTH_ERROR;
    const std::size_t index = nodes.size();
    nodes.push_back({token.starts_with('{') ? Kind::object : Kind::array, 1, key});
    if (token.starts_with('{')) {
      ondemand::object object;
      SIMDJSON_TRY(value.get_object().get(object));
      SIMDJSON_TRY(add_members(object, depth + 1));
    } else {
      ondemand::array array;
      SIMDJSON_TRY(value.get_array().get(array));
      SIMDJSON_TRY(add_elements(array, depth + 1));
    }
    const char* next = nullptr;
    if (document.current_location().get(next) != simdjson::SUCCESS) return simdjson::INCOMPLETE_ARRAY_OR_OBJECT;
    nodes[index].size = static_cast<std::uint32_t>(nodes.size() - index);
    nodes[index].text = without_last_blanks({token.data(), next});
    return simdjson::SUCCESS;
  }

  simdjson::error_code add_word(std::string_view word, std::string_view key) {
    Kind kind = kind_of_number(word, allows_zeros);
    if (kind == Kind::null && word != "null") {
      const bool is_special = is_special_real(word);
      if (word != "true" && word != "false" && !(is_special && allows_nan)) return simdjson::TAPE_ERROR;
      kind = is_special ? Kind::real : Kind::boolean;
    }
    nodes.push_back({kind, 1, key, word});
    return simdjson::SUCCESS;
  }

  bool allows_single_quotes = true;
  bool allows_bare_names = false;
  bool allows_nan = true;
  bool allows_zeros = false;
  ondemand::parser parser;
  ondemand::document document;
  std::string source;
  std::string with_quoted_names;
  std::vector<JsonNode> nodes;
  simdjson::error_code error = simdjson::SUCCESS;
};

JsonParser::JsonParser(const SourceOptions& options) : state_(std::make_unique<State>()) {
  for (const char* option :
       {"allowComments", "allowBackslashEscapingAnyCharacter", "allowUnquotedControlChars", "dropFieldIfAllNull"}) {
    if (options.flag(option)) refuse(fmt::format("the JSON option `{}`", option));
  }
  state_->allows_single_quotes = options.flag("allowSingleQuotes", true);
  state_->allows_bare_names = options.flag("allowUnquotedFieldNames");
  state_->allows_zeros = options.flag("allowNumericLeadingZeros");
  state_->allows_nan = options.flag("allowNonNumericNumbers", true);
}

JsonParser::~JsonParser() = default;

const JsonNode* JsonParser::parse(std::string_view text) {
  if (state_->allows_bare_names) {
    state_->with_quoted_names.clear();
    add_with_quoted_names(state_->with_quoted_names, text);
    text = state_->with_quoted_names;
  }
  state_->error = state_->parse(text, false);
  if (state_->error == simdjson::SUCCESS) return state_->nodes.data();
  const bool tries_again = state_->allows_single_quotes && text.contains('\'');
  return tries_again && state_->parse(text, true) == simdjson::SUCCESS ? state_->nodes.data() : nullptr;
}

const JsonNode* JsonParser::parse_first(std::string_view text) {
  if (const JsonNode* const whole = parse(text)) return whole;
  std::ptrdiff_t depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (c == '{' || c == '[' || c == '}' || c == ']')) {
      depth += c == '{' || c == '[' ? 1 : -1;
      if (depth == 0) return parse(text.substr(0, i + 1));
    }
  }
  return nullptr;
}

std::string_view JsonParser::fault() const {
  static_assert(kMostDepth == 200);
  switch (state_->error) {
    case simdjson::DEPTH_ERROR:
      return "is nested more than 200 deep";
    case simdjson::UTF8_ERROR:
      return "is not UTF-8; set the option `encoding`";
    case simdjson::UNCLOSED_STRING:
      return "has a string that is not closed";
    case simdjson::UNESCAPED_CHARS:
      return "has a control character in a string";
    case simdjson::STRING_ERROR:
      return "has a bad escape in a string";
    case simdjson::TRAILING_CONTENT:
      return "has more than one value";
    default:
      return "is not JSON";
  }
}

bool is_special_real(std::string_view text) {
  return text == "NaN" || text == "Infinity" || text == "+Infinity" || text == "-Infinity" || text == "+INF" ||
         text == "-INF";
}

void add_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t\b\f";
  out += '"';
  std::size_t done = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (c >= ' ' && c != '"' && c != '\\') continue;
    out += text.substr(done, i - done);
    done = i + 1;
    const std::size_t letter = kEscaped.find(text[i]);
    out += letter == std::string_view::npos ? fmt::format("\\u{:04X}", c) : std::string{'\\', "\"\\nrtbf"[letter]};
  }
  out += text.substr(done);
  out += '"';
}

void add_compact_json(std::string& out, const JsonNode& node) {
  if (node.kind == Kind::string) return add_json_string(out, node.text);
  if (node.kind == Kind::real) {
    const double value = parse_double(node.text).value_or(0);
    if (!std::isfinite(value)) return add_json_string(out, double_text(value));
    out += double_text(value);
  } else if (node.is_nested()) {
    out += node.text.front();
    node.for_each_child([&](const JsonNode& child) {
      if (&child != &node + 1) out += ',';
      if (node.kind == Kind::object) {
        add_json_string(out, child.key);
        out += ':';
      }
      add_compact_json(out, child);
    });
    out += node.text.back();
  } else {
    out += node.text;
  }
}

}  // namespace sluice::sql
