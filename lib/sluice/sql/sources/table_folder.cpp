#include "sluice/sql/sources/table_folder.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "sluice/base/hash.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {
namespace fs = std::filesystem;

constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";
/// Raise it whenever bucket_of_rows() changes. Older tables are then read as if they had no buckets.
constexpr int kBucketsVersion = 1;

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 0x7F || std::string_view("\"#%'*/:=?\\{[]^").contains(c))
      escaped += fmt::format("%{:02X}", byte);
    else
      escaped += c;
  }
  return escaped;
}

std::string unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char* const digits = text.data() + i + 1;
    unsigned char byte = 0;
    if (text[i] == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      plain += static_cast<char>(byte);
      i += 2;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

bool is_table_file(const std::string& name, bool in_partition) {
  return name.starts_with("part-") || name == io::kSuccessName || name == kBucketsName || name == "_metadata" ||
         name == "_common_metadata" || (name.starts_with('.') && name.ends_with(".crc")) ||
         (in_partition && format_of_file(name));
}

}  // namespace

std::string local_path(const std::string& path) {
  if (path.starts_with("file:/")) return path.substr(path.starts_with("file:///") ? 7 : 5);
  if (RE2::PartialMatch(path, "^[a-z][a-z0-9]+://")) refuse(fmt::format("a path that is a URL ('{}')", path));
  return path;
}

std::vector<io::InputFile> list_table_files(const std::string& pattern) {
  try {
    return io::list_files({&pattern, 1});
  } catch (const FileError& error) {
    std::error_code failure;
    if (fs::exists(pattern, failure) || failure) throw;
    fail("PATH_NOT_FOUND", error.what());
  }
}

std::string partition_folder(const Schema& columns, std::span<const Value> values, const Environment& environment) {
  std::string folder;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string key = escape(columns[i].name);
    if (key.starts_with('.')) key.replace(0, 1, "%2E");  // or the folder would be hidden
    const std::string text = values[i].is_null() ? "" : to_text(values[i], columns[i].type, environment);
    folder += fmt::format("{}={}/", key, text.empty() ? std::string(kNullPartition) : escape(text));
  }
  return folder;
}

std::optional<PartitionName> parse_partition_name(std::string_view folder) {
  const std::size_t equals = folder.find('=');
  if (equals == 0 || equals == std::string_view::npos) return std::nullopt;
  const std::string_view text = folder.substr(equals + 1);
  return PartitionName{unescape(folder.substr(0, equals)),
                       text.empty() || text == kNullPartition ? Value() : Value::of_text(unescape(text))};
}

Type infer_partition_type(const VectorPtr& texts, const Environment& environment) {
  std::vector<std::string_view> present;
  std::size_t digits = 1;
  for (std::size_t row = 0; row < texts->size; ++row) {
    if (texts->is_null(row)) continue;
    present.push_back(texts->at<Text>(row).view());
    digits = std::max(digits, present.back().size() - (present.back().starts_with('-') ? 1 : 0));
  }
  if (present.empty()) return TypeId::string;

  // A cast alone would be too willing: it takes "2024" for a date, and drops leading zeros.
  constexpr const char* kWhole = R"(-?(0|[1-9]\d*))";
  const std::vector<std::pair<const char*, Type>> choices = {
      {kWhole, TypeId::int32},
      {kWhole, TypeId::int64},
      {kWhole, digits <= kMostDigits ? Type::decimal(static_cast<int>(digits), 0) : TypeId::string},
      {R"(-?((0|[1-9]\d{0,14})(\.\d+)?(E-?\d+)?|Infinity)|NaN)", TypeId::float64},
      {R"(\d{4}-\d\d-\d\d)", TypeId::date},
      {R"(\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?)", TypeId::timestamp},
  };
  for (const auto& [pattern, type] : choices) {
    const RE2 form(pattern);
    if (!std::ranges::all_of(present, [&form](std::string_view text) { return RE2::FullMatch(text, form); })) continue;
    const VectorPtr values = cast_vector(texts, type, environment, true);
    std::size_t converted = 0;
    for (std::size_t row = 0; row < values->size; ++row) converted += values->is_null(row) ? 0 : 1;
    if (converted == present.size()) return type;
  }
  return TypeId::string;
}

std::string bucket_tag(std::uint32_t buckets, const Schema& columns) {
  std::string layout = fmt::format("{} {}", kBucketsVersion, buckets);
  for (const Field& column : columns) layout += fmt::format(" `{}` {}", lower_case(column.name), column.type.name());
  return fmt::format("{:016x}", hash_bytes(layout.data(), layout.size()));
}

std::string describe_buckets(const Bucketing& bucketing) {
  const nlohmann::json description = {
      {"version", kBucketsVersion}, {"buckets", bucketing.buckets}, {"columns", bucketing.columns}};
  return description.dump() + '\n';
}

Bucketing read_buckets(const std::string& folder) {
  std::ifstream file(fs::path(folder) / kBucketsName);
  if (!file) return {};
  try {
    const nlohmann::json description = nlohmann::json::parse(file);
    if (description.at("version") != kBucketsVersion) return {};
    return {description.at("buckets").get<std::uint32_t>(), description.at("columns").get<std::vector<std::string>>()};
  } catch (const nlohmann::json::exception&) {
    return {};  // the rows are the same without buckets
  }
}

std::string part_file_name(std::uint32_t task, std::string_view id, std::size_t index, std::string_view tag,
                           std::string_view extension) {
  return fmt::format("part-{:05}-{}-c{:03}{}{}{}", task, id, index, tag.empty() ? "" : "-bucket-", tag, extension);
}

std::optional<std::uint32_t> bucket_of_file(std::string_view path, std::string_view tag) {
  static const RE2 kName(R"(/part-(\d+)-\w+-c\d+-bucket-(\w+)\.[^/]*$)");
  std::uint32_t bucket = 0;
  std::string found;
  return RE2::PartialMatch(path, kName, &bucket, &found) && found == tag ? std::optional(bucket) : std::nullopt;
}

std::optional<std::string> find_foreign_entry(const std::string& folder) {
  for (fs::recursive_directory_iterator entry(folder); entry != fs::recursive_directory_iterator(); ++entry) {
    const std::string name = entry->path().filename();
    const fs::file_status status = entry->symlink_status();
    const bool belongs = fs::is_directory(status)
                             ? parse_partition_name(name).has_value()
                             : fs::is_regular_file(status) && is_table_file(name, entry.depth() > 0);
    if (!belongs) return entry->path().lexically_relative(folder);
  }
  return std::nullopt;
}

std::optional<std::size_t> find_field(std::span<const Field> fields, std::string_view name) {
  for (std::size_t i = 0; i < fields.size(); ++i)
    if (same_name(fields[i].name, name)) return i;
  return std::nullopt;
}

Type nullable_throughout(const Type& type) {
  if (type.is(TypeId::array)) return Type::array(nullable_throughout(type.child()));
  if (type.is(TypeId::map)) return Type::map(nullable_throughout(type.child(0)), nullable_throughout(type.child(1)));
  if (!type.is(TypeId::structure)) return type;
  Schema fields;
  for (const Field& field : type.fields()) fields.push_back({field.name, nullable_throughout(field.type)});
  return Type::structure(std::move(fields));
}

void check_distinct_names(const Schema& schema) {
  std::set<std::string> names;
  for (const Field& field : schema) {
    if (!names.insert(lower_case(field.name)).second)
      fail("COLUMN_ALREADY_EXISTS", fmt::format("There are two columns named `{}`. Rename one.", field.name));
  }
}

}  // namespace sluice::sql
