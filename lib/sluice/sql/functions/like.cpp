// LIKE and ILIKE. A pattern is matched from left to right, without backtracking.
#include <fmt/format.h>

#include "sluice/sql/functions/strings.hpp"

namespace sluice::sql {
namespace {

using std::string_view;

/// What lies between two "%": texts, with any one character between each and the next.
class Segment {
 public:
  void add_text(string_view text) { texts_.back() += text; }
  void add_wildcard() { texts_.emplace_back(); }

  // Each removes the match from `rest`, with all that is before it.

  bool take_at_start(string_view& rest) const {
    for (const std::string& text : texts_) {
      if (&text != texts_.data()) {
        if (rest.empty()) return false;
        take_character(rest);
      }
      if (!text.empty() && (rest.empty() || rest.front() != text.front() || !rest.starts_with(text))) return false;
      rest.remove_prefix(text.size());
    }
    return true;
  }

  bool take_first(string_view& rest) const {
    for (;; take_character(rest)) {
      const std::size_t place = find_bytes(rest, texts_.front());
      if (place == kNotFound) return false;
      rest.remove_prefix(place);
      if (string_view after = rest; take_at_start(after)) {
        rest = after;
        return true;
      }
      if (rest.empty()) return false;
    }
  }

  [[nodiscard]] bool ends(string_view rest) const {
    if (texts_.size() == 1) return texts_.front().empty() || rest.ends_with(texts_.front());
    auto length = static_cast<std::int64_t>(texts_.size() - 1);
    for (const std::string& text : texts_) length += static_cast<std::int64_t>(count_characters(text));
    rest = TextUnits().substring(rest, -length, length);
    return take_at_start(rest);
  }

 private:
  std::vector<std::string> texts_{1};
};

class LikePattern {
 public:
  LikePattern(string_view pattern, string_view escape) {
    for (string_view rest = pattern; !rest.empty();) {
      string_view character = take_character(rest);
      if (character == escape) {
        if (rest.empty())
          fail("INVALID_FORMAT.ESC_AT_THE_END", fmt::format("the pattern '{}' ends with its escape", pattern));
        character = take_character(rest);
        if (character != "%" && character != "_" && character != escape)
          fail("INVALID_FORMAT.ESC_IN_THE_MIDDLE",
               fmt::format("the pattern '{}' escapes '{}', which needs no escape", pattern, character));
        segments_.back().add_text(character);
      } else if (character == "%") {
        segments_.emplace_back();
      } else if (character == "_") {
        segments_.back().add_wildcard();
      } else {
        segments_.back().add_text(character);
      }
    }
  }

  [[nodiscard]] bool matches(string_view text) const {
    if (!segments_.front().take_at_start(text)) return false;
    if (segments_.size() == 1) return text.empty();
    for (const Segment& segment : std::span(segments_.begin() + 1, segments_.end() - 1))
      if (!segment.take_first(text)) return false;
    return segments_.back().ends(text);
  }

 private:
  std::vector<Segment> segments_{1};
};

std::string escape_of(const Exprs& args) { return args.size() > 2 ? args[2]->value.text() : "\\"; }

/// A constant pattern that is valid makes a call of "like", which cannot fail. Any other makes one of "like_each".
ExprPtr bind_like(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) coerce_argument(site, i, TypeId::string);
  if (site.args.size() > 2) {
    const Value escape = is_foldable(site.args[2]) ? constant_argument(site, 2) : Value();
    if (escape.is_null() || count_characters(escape.text()) != 1)
      fail("INVALID_ESCAPE_CHAR", "the escape of LIKE must be a constant string of one character");
    site.args[2] = string_literal(escape.text());
  }
  if (site.name == "ilike")
    for (ExprPtr& arg : std::span(site.args).first(2)) arg = bind_other(site, "lower", {arg});
  if (is_foldable(site.args[1])) {
    try {
      const Value pattern = constant_argument(site, 1);
      if (!pattern.is_null()) LikePattern(pattern.text(), escape_of(site.args));
      site.args[1] = literal(TypeId::string, pattern);
      return make_call("like", TypeId::boolean, site.args);
    } catch (const SqlError&) {  // NOLINT(bugprone-empty-catch): it is an error only if a row is matched against it
    }
  }
  return make_call("like_each", TypeId::boolean, site.args);
}

Evaluator compile_like_each(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, row_kernel<string_view, string_view>(
                                  call.type, [compiled = LastCompiled<LikePattern>(), escape = escape_of(call.args)](
                                                 string_view text, string_view pattern) mutable {
                                    return compiled(pattern, escape).matches(text);
                                  }));
}

Evaluator compile_like(const Expr& call, const Compiler& compiler) {
  const Expr& pattern = *call.args[1];
  if (!pattern.is_literal() || pattern.value.is_null()) return compile_like_each(call, compiler);
  return compiler.apply(
      call, row_kernel<string_view>(call.type, [compiled = LikePattern(pattern.value.text(), escape_of(call.args))](
                                                   string_view text) { return compiled.matches(text); }));
}

}  // namespace

void add_like_functions(Functions& functions) {
  functions.push_back(
      {.name = "like",
       .usage = "like(text, pattern[, escape])",
       .summary = "Whether the text matches a pattern in which `_` is any character and `%` any run of them.",
       .least_args = 2,
       .most_args = 3,
       .bind = bind_like,
       .compile = compile_like,
       .strict = true,
       .infallible = true});
  functions.push_back({.name = "like_each", .compile = compile_like_each, .strict = true});
  functions.push_back(rewritten("ilike(text, pattern[, escape])", "As `like`, in any case.", 2, 3, bind_like));
}

}  // namespace sluice::sql
