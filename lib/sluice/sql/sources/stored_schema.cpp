#include "sluice/sql/sources/stored_schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

constexpr std::size_t kSampledFiles = 16;

int whole_digits(const Type& type) {
  if (type.is(TypeId::decimal)) return type.precision() - type.scale();
  return type.is(TypeId::int8) ? 3 : type.is(TypeId::int16) ? 5 : type.is(TypeId::int32) ? 10 : 19;
}

bool widens(const Type& from, const Type& to) {
  if (from.is(TypeId::date)) return to.is(TypeId::timestamp_ntz);
  if (to.is_integer()) return from.is_integer() && from.id() < to.id();
  if (to.is(TypeId::float64)) return from.is(TypeId::float32) || (from.is_integer() && !from.is(TypeId::int64));
  return to.is(TypeId::decimal) && (from.is_integer() || from.is(TypeId::decimal)) &&
         whole_digits(from) <= whole_digits(to) && (from.is_integer() || from.scale() <= to.scale());
}

/// The stored values mean the same, or the file does not say what they mean.
bool relabels(const Type& from, const Type& to) {
  if (from.physical() != to.physical() || from.is_nested() || to.is(TypeId::decimal)) return false;
  return from.physical() == Physical::text || (from.is_timestamp() && to.is_timestamp()) ||
         (to.is_ansi_interval() && (from.id() == to.id() || from.is_integer())) ||
         (from.is_integer() && (to.is(TypeId::date) || to.is_timestamp()));
}

bool can_read_as(const Type& from, const Type& to) {
  if (from == to || from.is(TypeId::null)) return true;
  if (!to.is_nested()) return relabels(from, to) || widens(from, to);
  if (from.id() != to.id()) return false;
  for (std::size_t i = 0; i < to.fields().size(); ++i) {
    const auto source = to.is(TypeId::structure) ? find_field(from.fields(), to.fields()[i].name) : i;
    if (source && !can_read_as(from.child(*source), to.child(i))) return false;
  }
  return true;
}

void merge_fields(Schema& merged, std::span<const Field> more, const io::InputFile& file);

Type merge_types(const Type& a, const Type& b, const std::string& name, const io::InputFile& file) {
  if (a == b || b.is(TypeId::null) || widens(b, a)) return a;
  if (a.is(TypeId::null) || widens(a, b)) return b;
  if (a.is(TypeId::structure) && b.is(TypeId::structure)) {
    Schema fields(a.fields().begin(), a.fields().end());
    merge_fields(fields, b.fields(), file);
    return Type::structure(std::move(fields));
  }
  if (a.is_nested() && a.id() == b.id())
    return with_children(a, [&](std::size_t i) { return merge_types(a.child(i), b.child(i), name, file); });
  fail("CANNOT_MERGE_SCHEMAS",
       fmt::format("`{}` is {} in '{}', but {} in the files before it", name, b.sql(), file.path, a.sql()));
}

void merge_fields(Schema& merged, std::span<const Field> more, const io::InputFile& file) {
  for (const Field& field : more) {
    if (const auto known = find_field(merged, field.name))
      merged[*known].type = merge_types(merged[*known].type, field.type, field.name, file);
    else
      merged.push_back({field.name, field.type});
  }
}

Type map_leaves_of(const Type& type, FunctionRef<Type(const Type&)> replace) {
  if (!type.is_nested()) return replace(type);
  return with_children(type, [&](std::size_t i) { return map_leaves_of(type.child(i), replace); });
}

}  // namespace

std::optional<std::size_t> find_field(std::span<const Field> fields, const std::string& name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end())
    found = std::ranges::find_if(fields, [&](const Field& field) { return same_name(field.name, name); });
  if (found == fields.end()) return {};
  return static_cast<std::size_t>(found - fields.begin());
}

Type with_children(const Type& type, FunctionRef<Type(std::size_t)> child_type) {
  if (type.is(TypeId::array)) return Type::array(child_type(0));
  if (type.is(TypeId::map)) {
    Type key = child_type(0);
    return Type::map(std::move(key), child_type(1));
  }
  Schema fields;
  fields.reserve(type.fields().size());
  for (const Field& field : type.fields()) fields.push_back({field.name, child_type(fields.size())});
  return Type::structure(std::move(fields));
}

bool contains_type(const Type& type, FunctionRef<bool(const Type&)> test) {
  return test(type) ||
         std::ranges::any_of(type.fields(), [&](const Field& field) { return contains_type(field.type, test); });
}

Schema map_leaves(const Schema& schema, FunctionRef<Type(const Type&)> replace) {
  const Type row = map_leaves_of(Type::structure(schema), replace);
  return {row.fields().begin(), row.fields().end()};
}

void check_types(const Schema& schema, std::string_view format, FunctionRef<bool(const Type&)> is_unsupported) {
  for (const Field& field : schema)
    if (contains_type(field.type, is_unsupported))
      fail("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
           fmt::format("{} files cannot hold the column `{}` of the type {}", format, field.name, field.type.sql()));
}

Schema infer_from_files(std::span<const io::InputFile> files, const SourceOptions& options,
                        FunctionRef<Schema(const io::InputFile&)> schema_of) {
  const bool merges = options.flag("mergeSchema");
  std::optional<Schema> schema;
  for (const io::InputFile& file : files) {
    if (file.size == 0) continue;
    if (schema)
      merge_fields(*schema, schema_of(file), file);
    else
      schema = schema_of(file);
    if (!merges) break;
  }
  if (!schema)
    fail("UNABLE_TO_INFER_SCHEMA", fmt::format("'{}' is empty, so a schema must be given", files.front().path));
  return map_leaves(*schema, [](const Type& type) { return type; });
}

std::optional<std::size_t> match_column(const Schema& stored, const Field& field, const io::InputFile& file) {
  const auto index = find_field(stored, field.name);
  if (index && !can_read_as(stored[*index].type, field.type))
    fail("FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
         fmt::format("the column `{}` is {} in '{}', which cannot be read as {}; give a schema that holds every file's "
                     "values, or set mergeSchema",
                     field.name, stored[*index].type.sql(), file.path, field.type.sql()));
  return index;
}

VectorPtr conform(const VectorPtr& vector, const Type& type) {
  const Type& from = vector->type;
  if (from == type) return vector;
  if (from.is(TypeId::null)) return make_constant(type, {}, vector->size);
  if (!type.is_nested() && !relabels(from, type)) return cast_vector(vector, type, {});
  const VectorPtr flat = flatten(vector);
  const NewVector result = alias(flat);
  result->type = type;
  result->children.clear();
  for (std::size_t i = 0; i < type.fields().size(); ++i) {
    const auto source = type.is(TypeId::structure) ? find_field(from.fields(), type.fields()[i].name) : i;
    result->children.push_back(flatten(source ? conform(flat->children[*source], type.child(i))
                                              : make_constant(type.child(i), {}, flat->size)));
  }
  return result;
}

FileSample sample_files(std::span<const io::InputFile> files) {
  FileSample sample;
  double total = 0;
  double sampled = 0;
  for (const io::InputFile& file : files) total += static_cast<double>(file.size);
  const std::size_t count = std::min(files.size(), kSampledFiles);
  for (std::size_t i = 0; i < count; ++i) {
    const io::InputFile& file = files[i * (files.size() - 1) / std::max<std::size_t>(count - 1, 1)];
    if (file.size > 0) sample.files.push_back(&file);
    sampled += static_cast<double>(file.size);
  }
  if (sampled > 0) sample.scale = total / sampled;
  return sample;
}

}  // namespace sluice::sql
