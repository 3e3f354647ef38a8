// Functions that look into JSON text without a schema.
#include <fmt/format.h>

#include <charconv>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/json_tape.hpp"
#include "sluice/sql/functions/lists.hpp"
#include "sluice/sql/functions/row_kernel.hpp"

namespace sluice::sql {
namespace {

using Node = JsonTape::Node;
using Kind = JsonTape::Kind;

struct PathStep {
  enum class To : std::uint8_t { key, index, every_element, nothing };
  To to;
  std::string key = {};
  std::uint64_t index = 0;
};

/// `$`, then any of `.key`, `['key']`, `[0]` and `[*]`. As in Spark, `.*` is allowed and matches nothing.
std::optional<std::vector<PathStep>> parse_path(std::string_view path) {
  const auto skip = [&path](std::string_view start) {
    const std::string_view rest = path.substr(std::min(path.find_first_not_of(" \t\n\r"), path.size()));
    if (rest.starts_with(start)) path = rest.substr(start.size());
    return rest.starts_with(start);
  };
  const auto take_until = [&](std::string_view ends) {
    skip({});
    const std::string_view taken = path.substr(0, path.find_first_of(ends));
    path.remove_prefix(taken.size());
    return std::string(taken);
  };
  if (!skip("$")) return std::nullopt;
  std::vector<PathStep> steps;
  while (skip({}) && !path.empty()) {
    PathStep& step = steps.emplace_back(PathStep{PathStep::To::key});
    if (skip(".*") || skip("['*']")) {
      step.to = PathStep::To::nothing;
    } else if (skip("[*]")) {
      step.to = PathStep::To::every_element;
    } else if (skip(".")) {
      step.key = take_until(".[");
    } else if (skip("['")) {
      step.key = take_until("'");
      if (!skip("']")) return std::nullopt;
    } else if (skip("[") && skip({})) {
      const auto [end, error] = std::from_chars(path.data(), path.data() + path.size(), step.index);
      path.remove_prefix(end - path.data());
      step.to = PathStep::To::index;
      if (error != std::errc() || !skip("]")) return std::nullopt;
    }
    if (step.to == PathStep::To::key && step.key.empty()) return std::nullopt;
  }
  return steps;
}

/// get_json_object, with the rules for arrays that Spark took from Hive.
class PathReader {
 public:
  std::optional<std::string_view> operator()(std::string_view json, std::string_view path) {
    if (path != path_) {
      path_ = path;
      steps_ = parse_path(path);
    }
    out_.clear();
    if (!steps_ || !tape_.parse(json) || !write(0, *steps_, Style::bare)) return std::nullopt;
    return out_;
  }

 private:
  using Steps = std::span<const PathStep>;
  enum class Style : std::uint8_t { bare, quoted, flattened };

  static bool spreads(Steps steps) { return !steps.empty() && steps[0].to == PathStep::To::every_element; }

  void separate() {
    if (!out_.empty() && out_.back() != '[') out_ += ',';
  }

  /// Returns how many elements matched.
  std::size_t write_elements(Node array, Steps steps, Style style) {
    std::size_t matched = 0;
    for (Node child = array + 1; child < tape_.after(array); child = tape_.after(child))
      matched += write(child, steps, style) ? 1 : 0;
    return matched;
  }

  bool write_spread(Node array, Steps rest, Style style) {
    const std::size_t before = out_.size();
    separate();
    const std::size_t bracket = out_.size();
    out_ += '[';
    const bool flattens = spreads(rest);
    const std::size_t matched =
        write_elements(array, rest.subspan(flattens ? 1 : 0),
                       flattens || style == Style::flattened ? Style::flattened : Style::quoted);
    if (flattens || style == Style::quoted || matched > 1)
      out_ += ']';
    else if (matched == 1)
      out_.erase(bracket, 1);
    else
      out_.resize(before);
    return matched > 0;
  }

  /// Returns whether anything matched.
  bool write(Node node, Steps steps, Style style) {
    const Kind kind = tape_.kind(node);
    if (steps.empty()) {
      if (kind == Kind::array && style == Style::flattened) return write_elements(node, steps, style) > 0;
      separate();
      if (kind == Kind::string && style == Style::bare)
        out_ += tape_.text(node);
      else
        tape_.write(node, out_);
      return true;
    }
    const PathStep& step = steps[0];
    const Steps rest = steps.subspan(1);
    if (kind == Kind::object && step.to == PathStep::To::key)
      for (Node key = node + 1; key < tape_.after(node); key = tape_.after(key + 1))
        if (tape_.text(key) == step.key && tape_.kind(key + 1) != Kind::null && write(key + 1, rest, style))
          return true;
    if (kind != Kind::array) return false;
    if (spreads(steps)) return write_spread(node, rest, style);
    Node child = node + 1;
    for (std::uint64_t i = 0; i < step.index && child < tape_.after(node); ++i) child = tape_.after(child);
    return step.to == PathStep::To::index && child < tape_.after(node) &&
           write(child, rest, spreads(rest) ? Style::quoted : style);
  }

  std::string path_;
  std::optional<std::vector<PathStep>> steps_;
  JsonTape tape_;
  std::string out_;
};

VectorPtr get_object(const Type& type, Arguments args, std::size_t rows) {
  return row_kernel<std::string_view, std::string_view>(type, PathReader())(args, rows);
}

bool parses_as(JsonTape& tape, const Vector& texts, std::size_t row, Kind kind) {
  return !texts.is_null(row) && tape.parse(texts.at<Text>(row).view()) && tape.kind(0) == kind;
}

/// `add(tape, out)` adds the result for JSON of that kind. Any other gives null.
TypedKernel of_kind(Kind kind, void (*add)(JsonTape&, VectorBuilder&)) {
  return [=](const Type& type, Arguments args, std::size_t rows) {
    VectorBuilder out(type, rows);
    JsonTape tape;
    for (std::size_t row = 0; row < rows; ++row) parses_as(tape, *args[0], row, kind) ? add(tape, out) : out.add_null();
    return out.finish();
  };
}

void add_length(JsonTape& tape, VectorBuilder& out) {
  std::int32_t length = 0;
  for (Node child = 1; child < tape.after(0); child = tape.after(child)) ++length;
  out.add(length);
}

void add_keys(JsonTape& tape, VectorBuilder& out) {
  for (Node key = 1; key < tape.after(0); key = tape.after(key + 1)) out.child().add_text(tape.text(key));
  out.close_nested();
}

/// The struct that json_tuple makes its row of.
ExprPtr bind_fields(CallSite& site) {
  Schema fields;
  for (std::size_t i = 1; i < site.args.size(); ++i) fields.push_back({fmt::format("c{}", i - 1), TypeId::string});
  return make_call(site.name, Type::structure(std::move(fields)), site.args);
}

/// The last value of a key that is not null, or 0.
Node find_value(JsonTape& tape, std::string_view name) {
  Node value = 0;
  for (Node key = 1; key < tape.after(0); key = tape.after(key + 1))
    if (tape.text(key) == name && tape.kind(key + 1) != Kind::null) value = key + 1;
  return value;
}

VectorPtr get_fields(const Type& type, Arguments args, std::size_t rows) {
  VectorBuilder out(type, rows);
  JsonTape tape;
  std::string json;
  for (std::size_t row = 0; row < rows; ++row) {
    const bool is_object = parses_as(tape, *args[0], row, Kind::object);
    for (std::size_t i = 1; i < args.size(); ++i) {
      const Node value = is_object && !args[i]->is_null(row) ? find_value(tape, args[i]->at<Text>(row).view()) : 0;
      VectorBuilder& field = out.child(i - 1);
      if (value == 0) {
        field.add_null();
      } else if (tape.kind(value) == Kind::string) {
        field.add_text(tape.text(value));
      } else {
        json.clear();
        tape.write(value, json);
        field.add_text(json);
      }
    }
    out.close_nested();
  }
  return out.finish();
}

/// Unlike most functions of strings, these take no other type.
auto bind_texts(const Type& result) {
  return [result](CallSite& site) {
    for (std::size_t i = 0; i < site.args.size(); ++i) require_type(site, i, TypeId::string);
    return typed_call(site, result);
  };
}

}  // namespace

void add_json_path_functions(Functions& functions) {
  constexpr Traits kSafe = Traits::strict_infallible;
  add_nested(functions, "get_json_object(json, path)", "The text at a path such as $.a[0].b or $.a[*], or null.", 2, 2,
             bind_texts(TypeId::string), get_object, kSafe);
  add_nested(functions, "json_array_length(json)", "The number of elements of a JSON array, or null.", 1, 1,
             bind_texts(TypeId::int32), of_kind(Kind::array, add_length), kSafe);
  add_nested(functions, "json_object_keys(json)", "The keys of a JSON object, or null.", 1, 1,
             bind_texts(Type::array(TypeId::string)), of_kind(Kind::object, add_keys), kSafe);
  add_nested(functions, "json_fields", {}, 2, kAnyNumber, bind_fields, get_fields, Traits::infallible);
}

}  // namespace sluice::sql
