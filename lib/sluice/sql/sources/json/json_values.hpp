// Between JSON and typed values: inferring types, converting, and formatting.
#pragma once
#include <functional>
#include <map>

#include "sluice/sql/sources/json/json_tree.hpp"
#include "sluice/sql/sources/text/text_values.hpp"

namespace sluice::sql {

/// Finds a type for all the values that it is shown. Kinds that conflict make a string.
class JsonTypeGuess {
 public:
  /// With Spelling::exact it chooses no type that would change a value, and otherwise just as Spark does.
  JsonTypeGuess(const SourceOptions& options, const Environment& environment, Spelling spelling);

  void add(const JsonNode& node) { add(root_, node); }
  /// Fields are in the order of their names. Objects with no fields are left out, so there may be no type.
  [[nodiscard]] std::optional<Type> type() const { return type_of(root_); }

 private:
  struct Shape {
    TypeId id = TypeId::null;
    int whole_digits = 0;
    int scale = 0;
    bool fits_double = true;
    std::map<std::string, Shape, std::less<>> children;  ///< an array has one
  };

  void add(Shape& shape, const JsonNode& node) const;
  [[nodiscard]] TypeId type_of(Shape& shape, const JsonNode& node) const;
  [[nodiscard]] std::optional<Type> type_of(const Shape& shape) const;

  ValueParser parser_;
  bool exact_;
  bool all_strings_;
  bool prefers_decimal_;
  bool infers_timestamps_;
  Shape root_;
};

/// For one thread.
class JsonConverter {
 public:
  /// An object or array that is read as a string keeps its white space, unless the spelling is Spark's functions'.
  JsonConverter(const SourceOptions& options, const Environment& environment, Spelling spelling);

  /// Null if the node is not of the type. A struct keeps those of its fields that are. Either way fault() is set.
  [[nodiscard]] Value convert(const JsonNode& node, const Type& type, std::string_view name = {});
  /// Sets `members` to the object's value for each field, or null.
  void find_members(const JsonNode& object, std::span<const Field> fields, std::vector<const JsonNode*>& members);
  /// A sentence on the first value since the last call that did not fit. Empty if all did.
  [[nodiscard]] std::string take_fault() { return std::exchange(fault_, {}); }

 private:
  [[nodiscard]] std::optional<Value> try_convert(const JsonNode& node, const Type& type);
  [[nodiscard]] std::optional<Value> convert_nested(const JsonNode& node, const Type& type);

  ValueParser parser_;
  Spelling spelling_;
  std::string fault_;
};

/// For one thread.
class JsonFormatter {
 public:
  /// For a file, nothing is lost. Otherwise it is as Spark's to_json.
  JsonFormatter(const SourceOptions& options, const Environment& environment, bool for_file);

  // These append to `out`.
  void format(std::string& out, const Vector& vector, std::size_t row);
  void format_object(std::string& out, std::span<const Field> fields, std::span<const VectorPtr> columns,
                     std::size_t row);

 private:
  void format_list(std::string& out, const Vector& vector, ListEntry entry);
  [[nodiscard]] std::string key_text(const Vector& keys, std::size_t row) const;

  ValueFormatter values_;
  bool for_file_;
  bool skips_nulls_;
  std::string scratch_;
};

/// Whether every map in it has strings for keys, as JSON's objects do.
[[nodiscard]] bool has_only_string_keys(const Type& type);

}  // namespace sluice::sql
