// One JSON value, parsed by simdjson, with its numbers left as they were written.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sluice/sql/sources/options.hpp"

namespace sluice::sql {

/// Nodes lie in the order of the text, so a node's descendants follow it at once.
struct JsonNode {
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, array, object };

  Kind kind = Kind::null;
  std::uint32_t size = 1;     ///< itself and its descendants
  std::string_view key = {};  ///< within an object
  /// A string's content, and the source of anything else.
  std::string_view text = {};

  [[nodiscard]] bool is_nested() const { return kind >= Kind::array; }

  template <class Visit>
  void for_each_child(Visit&& visit) const {
    for (const JsonNode* child = this + 1; child != this + size; child += child->size) visit(*child);
  }
};

/// For one thread.
class JsonParser {
 public:
  static constexpr unsigned kMostDepth = 200;

  explicit JsonParser(const SourceOptions& options);
  JsonParser(const JsonParser&) = delete;
  JsonParser& operator=(const JsonParser&) = delete;
  ~JsonParser();

  /// It lasts until the next call. Null if the text is not one JSON value, and then fault() says why.
  [[nodiscard]] const JsonNode* parse(std::string_view text);
  /// The same, but it ignores whatever follows an object or an array, as Spark's functions do.
  [[nodiscard]] const JsonNode* parse_first(std::string_view text);
  [[nodiscard]] std::string_view fault() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One of the spellings of NaN and the infinities that Spark takes, with or without quotes.
[[nodiscard]] bool is_special_real(std::string_view text);
/// Appends `text` in quotes.
void add_json_string(std::string& out, std::string_view text);
/// Appends a value with no white space in it.
void add_compact_json(std::string& out, const JsonNode& node);

}  // namespace sluice::sql
