#include "sluice/sql/sources/json/json_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <cmath>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/sources/text/text_files.hpp"
#include "sluice/sql/types/decimal.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/number_text.hpp"

namespace sluice::sql {
namespace {
namespace base64 = boost::beast::detail::base64;
using Kind = JsonNode::Kind;

constexpr int kDigitsOfBigint = 20;

bool is_number(TypeId id) { return id == TypeId::int64 || id == TypeId::decimal || id == TypeId::float64; }

bool has_a_value(const JsonNode& node) {
  return std::any_of(&node, &node + node.size,
                     [](const JsonNode& each) { return each.kind != Kind::null && !each.is_nested(); });
}

std::optional<Value> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  std::string bytes(base64::decoded_size(text.size()), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  if (text.find_first_not_of('=', read) != std::string_view::npos || text.size() - read > 2) return std::nullopt;
  bytes.resize(written);
  return Value::of_text(std::move(bytes));
}

}  // namespace

JsonTypeGuess::JsonTypeGuess(const SourceOptions& options, const Environment& environment, Spelling spelling)
    : parser_(options, environment, Spelling::exact),
      exact_(spelling == Spelling::exact),
      all_strings_(options.flag("primitivesAsString")),
      prefers_decimal_(options.flag("prefersDecimal")),
      infers_timestamps_(options.flag("inferTimestamp")) {}

TypeId JsonTypeGuess::type_of(Shape& shape, const JsonNode& node) const {
  if (node.kind == Kind::null || (node.kind == Kind::string && node.text.empty() && !exact_)) return TypeId::null;
  if (node.is_nested()) return node.kind == Kind::array ? TypeId::array : TypeId::structure;
  if (node.kind == Kind::string)
    return infers_timestamps_ && parser_.parse(node.text, TypeId::timestamp) ? TypeId::timestamp : TypeId::string;
  if (all_strings_) return TypeId::string;
  if (node.kind == Kind::boolean) return TypeId::boolean;
  shape.fits_double = shape.fits_double && (!exact_ || parser_.parse(node.text, TypeId::float64));
  if (node.kind == Kind::real && !prefers_decimal_) return TypeId::float64;

  if (node.kind == Kind::integer && parse_integer(node.text)) {
    shape.whole_digits = std::max(shape.whole_digits, kDigitsOfBigint);
    return TypeId::int64;
  }
  const std::optional<Decimal> decimal = parse_exact_decimal(node.text);
  if (!decimal) return TypeId::float64;
  shape.whole_digits = std::max(shape.whole_digits, count_digits(decimal->unscaled) - decimal->scale);
  shape.scale = std::max(shape.scale, decimal->scale);
  return TypeId::decimal;
}

void JsonTypeGuess::add(Shape& shape, const JsonNode& node) const {
  if (shape.id == TypeId::string) return;
  const TypeId id = type_of(shape, node);
  if (id == TypeId::null) return;
  if (shape.id == TypeId::null || shape.id == id)
    shape.id = id;
  else if (is_number(shape.id) && is_number(id))
    shape.id = shape.id == TypeId::float64 || id == TypeId::float64 ? TypeId::float64 : TypeId::decimal;
  else
    shape.id = TypeId::string;
  if (shape.id == TypeId::string) return;
  node.for_each_child([&](const JsonNode& child) {
    auto entry = shape.children.find(child.key);
    if (entry == shape.children.end()) entry = shape.children.emplace(child.key, Shape()).first;
    add(entry->second, child);
  });
}

std::optional<Type> JsonTypeGuess::type_of(const Shape& shape) const {
  if (shape.id == TypeId::array) {
    const std::optional<Type> element =
        shape.children.empty() ? TypeId::string : type_of(shape.children.begin()->second);
    return element ? std::optional(Type::array(*element)) : std::nullopt;
  }
  if (shape.id == TypeId::structure) {
    Schema fields;
    for (const auto& [name, child] : shape.children)
      if (std::optional<Type> type = type_of(child)) fields.push_back({name, std::move(*type)});
    return fields.empty() ? std::nullopt : std::optional(Type::structure(std::move(fields)));
  }
  if (shape.id == TypeId::decimal && shape.whole_digits + shape.scale <= kMostDigits)
    return Type::decimal(std::max(shape.whole_digits + shape.scale, 1), shape.scale);
  if (shape.id == TypeId::decimal || shape.id == TypeId::float64)
    return shape.fits_double ? TypeId::float64 : TypeId::string;
  return shape.id == TypeId::null ? TypeId::string : shape.id;
}

JsonConverter::JsonConverter(const SourceOptions& options, const Environment& environment, Spelling spelling)
    : parser_(options, environment, spelling), spelling_(spelling) {}

Value JsonConverter::convert(const JsonNode& node, const Type& type, std::string_view name) {
  if (std::optional<Value> value = try_convert(node, type)) return std::move(*value);
  if (fault_.empty())
    fault_ = fmt::format("{} is {}, and cannot hold {}.", name.empty() ? "the value" : fmt::format("`{}`", name),
                         type.sql(), excerpt(node.text));
  return {};
}

void JsonConverter::find_members(const JsonNode& object, std::span<const Field> fields,
                                 std::vector<const JsonNode*>& members) {
  members.assign(fields.size(), nullptr);
  std::size_t field = 0;  // keys often come in the order of the fields
  object.for_each_child([&](const JsonNode& member) {
    for (std::size_t tried = 0; tried < fields.size(); ++tried, ++field) {
      if (field == fields.size()) field = 0;
      if (fields[field].name != member.key) continue;
      members[field] = &member;
      return;
    }
    if (spelling_ == Spelling::exact && fault_.empty() && has_a_value(member))
      fault_ = fmt::format("the key {} is new.", excerpt(member.key));
  });
}

std::optional<Value> JsonConverter::try_convert(const JsonNode& node, const Type& type) {
  if (node.kind == Kind::null) return Value();
  if (type.is(TypeId::string)) {
    if (spelling_ != Spelling::spark || node.kind == Kind::string) return Value::of_text(std::string(node.text));
    std::string text;
    add_compact_json(text, node);
    return Value::of_text(std::move(text));
  }
  if (node.is_nested() || type.is_nested()) return convert_nested(node, type);
  const bool is_numeral = node.kind == Kind::integer || node.kind == Kind::real;
  if (type.is(TypeId::boolean)) return node.kind == Kind::boolean ? parser_.parse(node.text, type) : std::nullopt;
  if (type.is_integer()) return node.kind == Kind::integer ? parser_.parse(node.text, type) : std::nullopt;
  if (type.is_float()) return is_numeral || is_special_real(node.text) ? parser_.parse(node.text, type) : std::nullopt;
  if (type.is(TypeId::decimal) && is_numeral) return parser_.parse(node.text, type);
  if (type.is(TypeId::timestamp) && node.kind == Kind::integer && spelling_ != Spelling::exact) {
    const std::optional<std::int64_t> seconds = parse_integer(node.text);
    const Int128 micros = Int128{seconds.value_or(0)} * kMicrosPerSecond;
    return seconds && fits_64_bits(micros) ? std::optional(Value::of_integer(micros)) : std::nullopt;
  }
  if (node.kind != Kind::string) return std::nullopt;
  return type.is(TypeId::binary) ? from_base64(node.text) : parser_.parse(node.text, type);
}

std::optional<Value> JsonConverter::convert_nested(const JsonNode& node, const Type& type) {
  if (!type.is_nested() || node.kind != (type.is(TypeId::array) ? Kind::array : Kind::object)) return std::nullopt;
  Value::List values;
  if (type.is(TypeId::structure)) {
    std::vector<const JsonNode*> members;
    find_members(node, type.fields(), members);
    values.reserve(members.size());
    for (std::size_t i = 0; i < members.size(); ++i)
      values.push_back(members[i] == nullptr ? Value() : convert(*members[i], type.child(i), members[i]->key));
    return Value::of_list(std::move(values));
  }
  bool all_fit = true;
  node.for_each_child([&](const JsonNode& child) {
    if (type.is(TypeId::map)) values.push_back(Value::of_text(std::string(child.key)));
    std::optional<Value> value = try_convert(child, type.fields().back().type);
    all_fit = all_fit && value;
    if (value) values.push_back(std::move(*value));
  });
  return all_fit ? std::optional(Value::of_list(std::move(values))) : std::nullopt;
}

JsonFormatter::JsonFormatter(const SourceOptions& options, const Environment& environment, bool for_file)
    : values_(options, environment, for_file),
      for_file_(for_file),
      skips_nulls_(options.flag("ignoreNullFields", true)) {
  if (options.flag("pretty")) refuse("the JSON option `pretty`");
}

void JsonFormatter::format(std::string& out, const Vector& vector, std::size_t row) {
  const Type& type = vector.type;
  if (type.is(TypeId::null) || vector.is_null(row)) {
    out += "null";
  } else if (type.is(TypeId::string)) {
    add_json_string(out, vector.at<Text>(row).view());
  } else if (type.is(TypeId::structure)) {
    format_object(out, type.fields(), vector.stored().children, vector.place(row));
  } else if (type.is_nested()) {
    format_list(out, vector.stored(), vector.at<ListEntry>(row));
  } else if (type.is(TypeId::binary)) {
    const std::string_view bytes = vector.at<Text>(row).view();
    scratch_.resize(base64::encoded_size(bytes.size()));
    base64::encode(scratch_.data(), bytes.data(), bytes.size());
    add_json_string(out, scratch_);
  } else if (type.is(TypeId::boolean) ||
             (type.is_numeric() && (!type.is_float() || std::isfinite(value_at(vector, row).real())))) {
    values_.format(out, vector, row);
  } else {
    scratch_.clear();
    values_.format(scratch_, vector, row);
    add_json_string(out, scratch_);
  }
}

void JsonFormatter::format_object(std::string& out, std::span<const Field> fields, std::span<const VectorPtr> columns,
                                  std::size_t row) {
  out += '{';
  const std::size_t start = out.size();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (skips_nulls_ && (fields[i].type.is(TypeId::null) || columns[i]->is_null(row))) continue;
    if (out.size() > start) out += ',';
    add_json_string(out, fields[i].name);
    out += ':';
    format(out, *columns[i], row);
  }
  out += '}';
}

void JsonFormatter::format_list(std::string& out, const Vector& vector, ListEntry entry) {
  const bool is_map = vector.type.is(TypeId::map);
  out += is_map ? '{' : '[';
  for (std::size_t row = entry.first; row < std::size_t{entry.first} + entry.count; ++row) {
    if (row > entry.first) out += ',';
    if (is_map) {
      add_json_string(out, key_text(*vector.children.front(), row));
      out += ':';
    }
    format(out, *vector.children.back(), row);
  }
  out += is_map ? '}' : ']';
}

std::string JsonFormatter::key_text(const Vector& keys, std::size_t row) const {
  if (keys.is_null(row)) return "null";
  if (keys.type.is(TypeId::string)) return std::string(keys.at<Text>(row).view());
  // Spark shows a key as it holds it: a struct in square brackets, and a date or a time as a count.
  std::string text;
  if (!for_file_ && keys.type.is(TypeId::structure)) {
    for (const VectorPtr& field : keys.children) text += (text.empty() ? "[" : ",") + key_text(*field, row);
    return text + ']';
  }
  if (!for_file_ && keys.type.id() >= TypeId::date && keys.type.id() <= TypeId::day_time)
    return std::to_string(value_at(keys, row).integer());
  if (keys.type.is_nested() || keys.type.is(TypeId::binary))
    refuse(fmt::format("a JSON key of type {}", keys.type.sql()));
  values_.format(text, keys, row);
  return text;
}

bool has_only_string_keys(const Type& type) {
  return (!type.is(TypeId::map) || type.child().is(TypeId::string)) &&
         std::ranges::all_of(type.fields(), has_only_string_keys, &Field::type);
}

}  // namespace sluice::sql
