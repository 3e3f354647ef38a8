// A table of files: finds them and their partitions, prunes them, and shares them out among tasks.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <numeric>
#include <utility>

#include "sluice/io/split_plan.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/operators/partitioning.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {
namespace fs = std::filesystem;

/// Opening a file costs about as much as reading this much of it.
constexpr std::uint64_t kOpeningCost = 32 * kKiB;

std::size_t depth_of(const fs::path& path) {
  return static_cast<std::size_t>(
      std::ranges::count_if(fs::absolute(path), [](const fs::path& name) { return !name.empty() && name != "."; }));
}

/// The key=value folders of a file that lie deeper than `depth`.
std::vector<PartitionName> partition_names(const fs::path& file, std::size_t depth) {
  std::vector<PartitionName> names;
  std::size_t level = 0;
  for (const fs::path& folder : file.parent_path()) {
    if (folder != ".") ++level;
    if (level <= depth) continue;
    if (std::optional<PartitionName> name = parse_partition_name(folder.native())) names.push_back(std::move(*name));
  }
  return names;
}

bool has_subquery(const ExprPtr& expr) {
  bool found = false;
  for_each_node(expr, [&found](const ExprPtr& node) { found = found || node->kind == Expr::Kind::subquery; });
  return found;
}

/// Keeps the parts in order, and gives each split about `share` bytes.
std::vector<std::vector<ScanPart>> pack(std::vector<ScanPart> parts, std::uint64_t share) {
  std::vector<std::vector<ScanPart>> splits;
  std::uint64_t filled = 0;
  for (ScanPart& part : parts) {
    const std::uint64_t weight = part.part.bytes + kOpeningCost;
    if (splits.empty() || filled + weight / 2 > share) {
      splits.emplace_back();
      filled = 0;
    }
    filled += weight;
    splits.back().push_back(std::move(part));
  }
  return splits;
}

class FileTable final : public Table {
 public:
  FileTable(TableSpec spec, Environment environment)
      : spec_(std::move(spec)),
        environment_(std::move(environment)),
        format_(make_format(spec_.format, spec_.schema ? spec_.options : spec_.options.set(kInferredOption, "true"),
                            environment_)) {
    spec_.format = lower_case(spec_.format);
    for (const char* option : {"ignoreCorruptFiles", "ignoreMissingFiles"})
      if (spec_.options.flag(option)) refuse(fmt::format("the option `{}`", option));
    for (const char* option : {"modifiedBefore", "modifiedAfter"})
      if (spec_.options.find(option)) refuse(fmt::format("the option `{}`", option));
    if (spec_.schema) check_distinct_names(*spec_.schema);
    type_partitions(list());
    make_schema();
    find_buckets();
  }

  [[nodiscard]] std::string name() const override {
    return fmt::format("{} {}{}", spec_.format, spec_.paths.empty() ? "" : spec_.paths.front(),
                       spec_.paths.size() > 1 ? fmt::format(" and {} more", spec_.paths.size() - 1) : "");
  }
  [[nodiscard]] const Schema& schema() const override { return schema_; }
  [[nodiscard]] std::span<const io::InputFile> files() const { return files_; }

  [[nodiscard]] const TableStatistics& statistics() const override {
    const std::scoped_lock lock(mutex_);
    if (statistics_) return *statistics_;
    const TableStatistics own = files_.empty() ? TableStatistics{} : format_->statistics(files_, file_schema_);
    TableStatistics all{own.rows};
    for (const auto& [is_partition, index] : sources_) {
      all.columns.push_back(is_partition          ? partition_statistics(index)
                            : own.columns.empty() ? ColumnStatistics{}
                                                  : own.columns[index]);
    }
    return statistics_.emplace(std::move(all));
  }

  [[nodiscard]] ScanPlan plan_scan(const ScanRequest& request) const override {
    FileScan scan{spec_.format, spec_.options, file_schema_, partition_schema_, {}};
    for (const std::size_t field : request.fields) scan.columns.push_back(sources_[field]);
    ScanPlan plan{serial::function_id<&open_file_scan>(), serial::to_bytes(scan)};

    const std::vector<std::uint32_t> kept = prune(request);
    std::uint64_t total = 0;
    for (const std::uint32_t file : kept) {
      plan.files.push_back(files_[file]);
      total += files_[file].size + kOpeningCost;
    }
    plan.note = fmt::format("{} of {} files", kept.size(), files_.size());

    // Buckets are worth their fixed number of tasks only to a query that reads their columns.
    const auto is_read = [&request](std::size_t field) { return std::ranges::count(request.fields, field) > 0; };
    const bool by_bucket = !bucket_fields_.empty() && std::ranges::all_of(bucket_fields_, is_read);
    const std::uint64_t share = total / io::choose_split_count(total, {.usual = request.usual_splits}) + 1;
    std::vector<std::vector<ScanPart>> splits(by_bucket ? bucket_count_ : 1);
    const std::scoped_lock lock(mutex_);
    for (const std::uint32_t file : kept) {
      std::vector<Value> partition;
      partition.reserve(partitions_.size());
      for (const VectorPtr& column : partitions_) partition.push_back(value_at(*column, file));
      for (const FilePart& part : format_->cut(files_[file], by_bucket ? files_[file].size + 1 : share))
        splits[by_bucket ? buckets_[file] : 0].push_back({files_[file], part, partition});
    }
    if (by_bucket) {
      plan.bucket_fields = bucket_fields_;
      plan.note += fmt::format(", {} buckets", bucket_count_);
    } else {
      splits = pack(std::move(splits.front()), share);
    }
    for (const std::vector<ScanPart>& split : splits) plan.splits.push_back(serial::to_bytes(split));
    return plan;
  }

 private:
  /// Returns the partition names of each file.
  std::vector<std::vector<PartitionName>> list() {
    const std::optional<std::string> base = spec_.options.find("basePath");
    const std::optional<std::string> filter = spec_.options.find("pathGlobFilter");
    const bool flat = spec_.options.flag("recursiveFileLookup");
    std::vector<std::vector<PartitionName>> names;
    for (const std::string& given : spec_.paths) {
      const std::string path = local_path(given);
      if (spec_.may_be_missing && spec_.schema && !fs::exists(path) && path.find_first_of("*?[{") == std::string::npos)
        continue;
      for (io::InputFile& file : spec_.files ? std::move(*spec_.files) : list_table_files(path)) {
        fs::path full = file.path;
        if (filter && ::fnmatch(filter->c_str(), full.filename().c_str(), 0) != 0) continue;
        fs::path root = path;
        if (base) {
          full = full.lexically_normal();
          root = fs::absolute(local_path(*base)).lexically_normal();
          if (*full.lexically_relative(root).begin() == "..") fail_option("basePath", *base, "a folder above " + path);
        }
        names.push_back(flat ? std::vector<PartitionName>() : partition_names(full, depth_of(root)));
        files_.push_back(std::move(file));
      }
    }
    return names;
  }

  void type_partitions(const std::vector<std::vector<PartitionName>>& names) {
    std::vector<std::string> columns = spec_.partition_columns;
    if (columns.empty() && !names.empty())
      for (const PartitionName& name : names.front()) columns.push_back(name.column);
    for (std::size_t file = 0; file < names.size(); ++file) {
      if (std::ranges::equal(names[file], columns, same_name, &PartitionName::column)) continue;
      fail("CONFLICTING_PARTITION_COLUMN_NAMES",
           fmt::format("The table's partition columns are ({}), but the folders of '{}' give others. Read them apart, "
                       "or set `recursiveFileLookup` to ignore the folders' names.",
                       fmt::join(columns, ", "), files_[file].path));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      VectorBuilder builder(TypeId::string, names.size());
      for (const std::vector<PartitionName>& file : names) builder.add_value(file[i].text);
      const VectorPtr texts = builder.finish();
      const std::optional<std::size_t> given = spec_.schema ? find_field(*spec_.schema, columns[i]) : std::nullopt;
      const Field field = given ? Field{(*spec_.schema)[*given].name, (*spec_.schema)[*given].type}
                                : Field{columns[i], infer_partition_type(texts, environment_)};
      partitions_.push_back(names.empty() ? texts : cast_vector(texts, field.type, environment_, true));
      partition_schema_.push_back(field);
      for (std::size_t file = 0; file < names.size(); ++file) {
        if (texts->is_null(file) || !partitions_.back()->is_null(file)) continue;
        fail("INVALID_PARTITION_VALUE",
             fmt::format("The value '{}' of `{}` in '{}' is no {}.", names[file][i].text.text(), field.name,
                         files_[file].path, field.type.sql()));
      }
    }
  }

  void make_schema() {
    if (spec_.schema) {
      for (const Field& field : *spec_.schema)
        if (!find_field(partition_schema_, field.name)) file_schema_.push_back(field);
    } else if (files_.empty()) {
      fail("UNABLE_TO_INFER_SCHEMA", fmt::format("There are no files to find the schema of {} from.", name()));
    } else {
      file_schema_ = format_->infer_schema(files_);
    }
    for (Field& field : file_schema_) field = {field.name, nullable_throughout(field.type)};
    format_->check_schema(file_schema_, false);

    // A column that is both in the files and in the folders has the files' place and the folders' values.
    for (std::size_t i = 0; i < file_schema_.size(); ++i) {
      const std::optional<std::size_t> partition = find_field(partition_schema_, file_schema_[i].name);
      sources_.push_back({partition.has_value(), partition.value_or(i)});
    }
    for (std::size_t i = 0; i < partition_schema_.size(); ++i)
      if (!find_field(file_schema_, partition_schema_[i].name)) sources_.push_back({true, i});
    for (const auto& [is_partition, index] : sources_)
      schema_.push_back((is_partition ? partition_schema_ : file_schema_)[index]);
    check_distinct_names(schema_);
  }

  void find_buckets() {
    // In other formats a value may come back changed, as "" does from CSV, and so lie in the wrong bucket.
    if (files_.empty() || (spec_.format != "parquet" && spec_.format != "orc" && spec_.format != "arrow")) return;
    const Bucketing bucketing = spec_.bucketing.buckets > 0 ? spec_.bucketing : read_buckets(spec_.paths.front());
    if (bucketing.buckets == 0 || bucketing.buckets > kMostBuckets) return;
    std::vector<std::size_t> fields;
    Schema keys;
    for (const std::string& column : bucketing.columns) {
      const std::optional<std::size_t> field = find_field(schema_, column);
      if (!field) return;
      fields.push_back(*field);
      keys.push_back(schema_[*field]);
    }
    const std::string tag = bucket_tag(bucketing.buckets, keys);
    for (const io::InputFile& file : files_) {
      const std::optional<std::uint32_t> bucket = bucket_of_file(file.path, tag);
      if (!bucket || *bucket >= bucketing.buckets) return;
      buckets_.push_back(*bucket);
    }
    bucket_fields_ = std::move(fields);
    bucket_count_ = bucketing.buckets;
  }

  [[nodiscard]] ColumnStatistics partition_statistics(std::size_t column) const {
    std::vector<Value> values;
    for (std::size_t file = 0; file < files_.size(); ++file)
      if (!partitions_[column]->is_null(file)) values.push_back(value_at(*partitions_[column], file));
    if (values.empty()) return {};
    std::ranges::sort(values, [](const Value& a, const Value& b) { return compare(a, b) < 0; });
    values.erase(std::ranges::unique(values, identical).begin(), values.end());
    return {values.front(), values.back(), static_cast<double>(values.size())};
  }

  /// The files whose partition values and bucket may pass the filters.
  [[nodiscard]] std::vector<std::uint32_t> prune(const ScanRequest& request) const {
    std::vector<std::uint32_t> kept(files_.size());
    std::iota(kept.begin(), kept.end(), 0U);
    std::vector<Attribute> attributes;
    std::vector<ColumnId> layout;
    Batch batch{{}, files_.size()};
    for (std::size_t i = 0; i < request.fields.size(); ++i) {
      const auto [is_partition, index] = sources_[request.fields[i]];
      if (!is_partition) continue;
      attributes.push_back(request.attributes[i]);
      layout.push_back(request.attributes[i].id);
      batch.columns.push_back(partitions_[index]);
    }
    const Compiler compiler(layout, request.environment);
    for (const ExprPtr& filter : request.filters) {
      if (layout.empty() || kept.empty()) break;
      if (!reads_only(filter, attributes) || !is_deterministic(filter) || has_subquery(filter)) continue;
      try {
        std::vector<std::uint32_t> passed(kept.size() + 16);
        passed.resize(select_true(*compiler.compile(filter)(take(batch, kept)), passed.data()));
        for (std::uint32_t& row : passed) row = kept[row];
        kept = std::move(passed);
      } catch (const SqlError&) {
        continue;  // the scan raises it again, if a row with that value gets so far
      }
    }
    if (const std::optional<std::uint32_t> bucket = only_bucket(request))
      std::erase_if(kept, [&](std::uint32_t file) { return buckets_[file] != bucket; });
    return kept;
  }

  /// The bucket, if the filters give each of its columns a value.
  [[nodiscard]] std::optional<std::uint32_t> only_bucket(const ScanRequest& request) const {
    std::vector<VectorPtr> keys;
    for (const std::size_t field : bucket_fields_) {
      const auto position = std::ranges::find(request.fields, field) - request.fields.begin();
      if (std::cmp_equal(position, request.fields.size())) return std::nullopt;
      const auto fixes = [id = request.attributes[static_cast<std::size_t>(position)].id](const ExprPtr& filter) {
        return filter->is_call("=") && filter->args[0]->is_column() && filter->args[0]->id == id &&
               filter->args[1]->is_literal() && filter->args[1]->type == filter->args[0]->type;
      };
      const auto filter = std::ranges::find_if(request.filters, fixes);
      if (filter == request.filters.end()) return std::nullopt;
      keys.push_back(vector_of(schema_[field].type, {&(*filter)->args[1]->value, 1}));
    }
    if (keys.empty()) return std::nullopt;
    std::uint32_t bucket = 0;
    bucket_of_rows(keys, 1, bucket_count_, &bucket);
    return bucket;
  }

  TableSpec spec_;
  const Environment environment_;
  const std::unique_ptr<FileFormat> format_;
  std::vector<io::InputFile> files_;
  Schema file_schema_;
  Schema partition_schema_;
  Schema schema_;
  std::vector<ColumnSource> sources_;
  std::vector<VectorPtr> partitions_;  // a row for each file
  std::vector<std::size_t> bucket_fields_;
  std::vector<std::uint32_t> buckets_;  // of each file
  std::uint32_t bucket_count_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<TableStatistics> statistics_;
};

}  // namespace

TablePtr open_table(const TableSpec& spec, const Environment& environment) {
  return std::make_shared<FileTable>(spec, environment);
}

std::span<const io::InputFile> files_of(const Table& table) {
  const auto* const files = dynamic_cast<const FileTable*>(&table);
  return files == nullptr ? std::span<const io::InputFile>() : files->files();
}

}  // namespace sluice::sql
