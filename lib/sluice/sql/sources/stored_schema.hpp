// Matches the schemas that files carry with each other, and with the schema of their table.
#pragma once
#include <optional>

#include "sluice/io/file_list.hpp"
#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/sources/options.hpp"

namespace sluice::sql {

/// An exact match comes before one that differs in case.
[[nodiscard]] std::optional<std::size_t> find_field(std::span<const Field> fields, const std::string& name);

/// The nested type with each child replaced by child_type(index), in order. Nullability is dropped.
[[nodiscard]] Type with_children(const Type& type, FunctionRef<Type(std::size_t)> child_type);
/// Whether it, or any type within it, passes the test.
[[nodiscard]] bool contains_type(const Type& type, FunctionRef<bool(const Type&)> test);
[[nodiscard]] inline bool is_empty_struct(const Type& type) {
  return type.is(TypeId::structure) && type.fields().empty();
}

/// With every field nullable, and each type that is not nested turned into replace() of it.
[[nodiscard]] Schema map_leaves(const Schema& schema, FunctionRef<Type(const Type&)> replace);
/// Throws Spark's error if a column holds a type that `is_unsupported`.
void check_types(const Schema& schema, std::string_view format, FunctionRef<bool(const Type&)> is_unsupported);

/// That of the first file, or with the option mergeSchema the union of all of theirs.
[[nodiscard]] Schema infer_from_files(std::span<const io::InputFile> files, const SourceOptions& options,
                                      FunctionRef<Schema(const io::InputFile&)> schema_of);

/// Which of a file's columns has the table's `field`, if any. Throws SqlError if it cannot be read as that type
/// without loss.
[[nodiscard]] std::optional<std::size_t> match_column(const Schema& stored, const Field& field,
                                                      const io::InputFile& file);

/// Widens or relabels a column that match_column() allows. Structs' fields are matched by name, or else are null.
[[nodiscard]] VectorPtr conform(const VectorPtr& vector, const Type& type);

/// A few of the files, evenly spaced, and how many times larger the whole is.
struct FileSample {
  std::vector<const io::InputFile*> files;
  double scale = 1;
};
[[nodiscard]] FileSample sample_files(std::span<const io::InputFile> files);

}  // namespace sluice::sql
