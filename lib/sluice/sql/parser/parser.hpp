// Reads Spark's SQL. All of these throw SqlError with the offset of the fault. Whole statements are in statement.hpp.
#pragma once
#include <map>
#include <string_view>

#include "sluice/sql/plan/syntax.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

/// How deep brackets, CASEs and prefix operators may nest.
inline constexpr unsigned kMostNesting = 200;

/// What stands for the markers in a statement: for `:name` by its name, and for each `?` by "1", "2" and so on.
using Parameters = std::map<std::string, syntax::ExpressionPtr>;

/// Typed literals are read in the environment's time zone.
[[nodiscard]] syntax::RelationPtr parse_query(std::string_view text, const Environment& environment);
/// It may have an alias.
[[nodiscard]] syntax::ExpressionPtr parse_expression(std::string_view text, const Environment& environment);
/// "array<int>".
[[nodiscard]] Type parse_type(std::string_view text);
/// "a INT, b STRING", or "struct<a:int,b:string>".
[[nodiscard]] Schema parse_schema(std::string_view text);
/// A type, or else a list of columns, which is a struct.
[[nodiscard]] Type parse_type_or_schema(std::string_view text);
/// "sales.`big orders`".
[[nodiscard]] syntax::Name parse_name(std::string_view text);

/// What parse_type() reads back, whatever the names of its fields.
[[nodiscard]] std::string type_text(const Type& type);

}  // namespace sluice::sql
