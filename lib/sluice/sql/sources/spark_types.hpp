// Spark's JSON for types. It records that in Parquet and ORC files, to tell its intervals from the integers that hold
// them.
#pragma once
#include <string>
#include <string_view>

#include "sluice/sql/types/type.hpp"

namespace sluice::sql {

/// As in Spark's JSON and printSchema(): "long", "decimal(10,2)", "array".
[[nodiscard]] std::string spark_type_name(const Type& type);

/// The integer type that holds an ANSI interval. Other types stay as they are.
[[nodiscard]] Type interval_as_integer(const Type& type);

/// The interval or timestamp type that has this name() and is laid out as `stored` is, or else `stored`.
[[nodiscard]] Type with_recorded_name(const Type& stored, std::string_view name);

/// As Spark's StructType.json.
[[nodiscard]] std::string to_spark_json(const Schema& schema);

/// Whether a schema's text is such JSON, and not DDL.
[[nodiscard]] bool is_spark_json(std::string_view text);
/// The type that Spark's DataType.json stands for. Throws SqlError.
[[nodiscard]] Type from_spark_json(std::string_view json);
/// Refuses any collation but Spark's default. An empty name is that too.
void require_binary_collation(const std::string& collation);

/// Gives the types in `stored` the names that such JSON has for them. What does not fit is ignored, as in Spark.
[[nodiscard]] Schema with_recorded_json(const Schema& stored, std::string_view json);

}  // namespace sluice::sql
