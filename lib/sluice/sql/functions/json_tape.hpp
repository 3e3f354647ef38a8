// JSON text as a flat list of its values, as leniently as Spark's functions read it: strings may be in single quotes
// and hold control characters, integers may have any length, and whatever follows the first value is ignored.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::sql {

class JsonTape {
 public:
  /// A value's number. The root is 0, and the children of an object are its keys and values in turn.
  using Node = std::uint32_t;
  enum class Kind : std::uint8_t { null, word, real, string, array, object };  ///< a word is an integer or a boolean

  /// False if it is malformed, or nested over 1000 deep. The tape refers to `text`.
  [[nodiscard]] bool parse(std::string_view text);

  [[nodiscard]] Kind kind(Node node) const { return tokens_[node].kind; }
  /// The node after it and all its children, which start at node + 1.
  [[nodiscard]] Node after(Node node) const { return tokens_[node].after; }
  /// Of a string, with its escapes read. It lasts until the next call.
  [[nodiscard]] std::string_view text(Node node);
  /// Appends it as JSON without white space.
  void write(Node node, std::string& out);

 private:
  struct Token {
    Kind kind;
    Node after;
    std::string_view text;  // of a string, what is between its quotes
  };

  bool read_value(unsigned depth);
  bool read_children(char close, unsigned depth);
  bool read_string();
  bool read_scalar();
  /// After any white space. Zero at the end.
  char peek();
  bool skip(char wanted);
  void add_token(Kind kind, std::size_t length);

  std::string_view rest_;
  std::vector<Token> tokens_;
  std::string unescaped_;
};

}  // namespace sluice::sql
