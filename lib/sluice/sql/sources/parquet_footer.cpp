#include "sluice/sql/sources/parquet_footer.hpp"

#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <deque>
#include <mutex>
#include <unordered_map>

#include "sluice/sql/columns/arrow.hpp"
#include "sluice/sql/sources/arrow_io.hpp"
#include "sluice/sql/sources/spark_types.hpp"
#include "sluice/sql/sources/stored_schema.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {

using FooterPtr = std::shared_ptr<const ParquetFooter>;
using parquet::arrow::SchemaField;

/// Forgets the oldest first, but always keeps the newest.
class FooterCache {
 public:
  explicit FooterCache(std::size_t most_files) : most_files_(most_files) {}

  [[nodiscard]] FooterPtr find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = footers_.find(key);
    return found == footers_.end() ? nullptr : found->second;
  }

  void add(const std::string& key, const FooterPtr& footer) {
    const std::scoped_lock lock(mutex_);
    if (!footers_.emplace(key, footer).second) return;
    keys_.push_back(key);
    bytes_ += footer->metadata->size();
    for (; (bytes_ > kMostBytes || keys_.size() > most_files_) && keys_.size() > 1; keys_.pop_front())
      bytes_ -= footers_.extract(keys_.front()).mapped()->metadata->size();
  }

 private:
  static constexpr std::size_t kMostBytes = 4 * kMiB;  // as stored; parsed, they are about eight times larger

  std::size_t most_files_;
  std::mutex mutex_;
  std::unordered_map<std::string, FooterPtr> footers_;
  std::deque<std::string> keys_;
  std::size_t bytes_ = 0;
};

/// Where Spark reads a leaf otherwise than Arrow does, it is as Spark has it.
Type leaf_type(const parquet::ColumnDescriptor& leaf, const Type& arrows) {
  const parquet::LogicalType& logical = *leaf.logical_type();
  if (leaf.physical_type() == parquet::Type::INT96) return TypeId::timestamp;
  if (logical.is_enum() && arrows.is(TypeId::binary)) return TypeId::string;
  if (const auto* timestamp = dynamic_cast<const parquet::TimestampLogicalType*>(&logical))
    return timestamp->is_adjusted_to_utc() ? TypeId::timestamp : TypeId::timestamp_ntz;
  return arrows;
}

/// Adds the field's leaves, which are in the order of those of its type.
void find_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) find_leaves(child, leaves);
}

Type with_leaf_types(const Type& type, const parquet::SchemaDescriptor& schema, std::span<const int>& leaves) {
  if (type.is_nested())
    return with_children(type, [&](std::size_t i) { return with_leaf_types(type.child(i), schema, leaves); });
  if (leaves.empty()) throw std::runtime_error("its Arrow schema does not fit its columns");
  return leaf_type(*schema.Column(std::exchange(leaves, leaves.subspan(1)).front()), type);
}

bool has_julian_dates(const parquet::FileMetaData& metadata) {
  const auto& pairs = metadata.key_value_metadata();
  return recorded_value(pairs, "org.apache.spark.version").starts_with("2.") ||
         (pairs &&
          (pairs->Contains("org.apache.spark.legacyDateTime") || pairs->Contains("org.apache.spark.legacyINT96")));
}

/// The schema that Arrow's writer records tells us only which integers are durations. Otherwise it just asks the
/// library's reader for layouts that are of no use here, and that fail on a null list of fixed size.
void drop_needless_arrow_schema(const parquet::FileMetaData& metadata, const Schema& schema) {
  const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(metadata.key_value_metadata());
  const int index = pairs ? pairs->FindKey("ARROW:schema") : -1;
  if (index >= 0 && !contains_type(Type::structure(schema), [](const Type& type) { return type.is(TypeId::day_time); }))
    checked(pairs->Delete(index));
}

FooterPtr parse_footer(const io::InputFile& file) {
  const auto footer = std::make_shared<ParquetFooter>();
  footer->metadata = parquet::ReadMetaData(open_for_arrow(file));
  const parquet::FileMetaData& metadata = *footer->metadata;
  const parquet::SchemaDescriptor& stored = *metadata.schema();
  if (metadata.is_encryption_algorithm_set()) refuse(fmt::format("encrypted Parquet files, as '{}'", file.path));

  parquet::arrow::SchemaManifest manifest;
  checked(parquet::arrow::SchemaManifest::Make(&stored, metadata.key_value_metadata(), arrow_reader_properties(),
                                               &manifest));
  for (const SchemaField& field : manifest.schema_fields) {
    find_leaves(field, footer->columns.emplace_back().leaves);
    std::span<const int> leaves = footer->columns.back().leaves;
    footer->schema.push_back({field.field->name(), with_leaf_types(from_arrow(*field.field->type()), stored, leaves)});
  }
  const Schema unlabelled =
      std::exchange(footer->schema,
                    with_recorded_json(footer->schema, recorded_value(metadata.key_value_metadata(), kSparkSchemaKey)));
  for (std::size_t i = 0; i < unlabelled.size(); ++i) {
    ParquetColumn& column = footer->columns[i];
    if (!unlabelled[i].type.is_nested())
      column.plain = PlainDecoder::of(*stored.Column(column.leaves.front()), unlabelled[i].type);
  }
  drop_needless_arrow_schema(metadata, unlabelled);
  footer->has_julian_dates = has_julian_dates(metadata);
  return footer;
}

}  // namespace

std::shared_ptr<const ParquetFooter> read_footer(const io::InputFile& file, bool read_once) {
  constexpr std::size_t kMostReadOnce = 64;
  static FooterCache lasting(SIZE_MAX);
  static FooterCache passing(kMostReadOnce);
  FooterCache& cache = read_once ? passing : lasting;
  const std::string key = fmt::format("{} {} {}", file.size, file.modified_ns, file.path);
  if (FooterPtr known = cache.find(key)) return known;
  try {
    FooterPtr footer = parse_footer(file);
    cache.add(key, footer);
    return footer;
  } catch (const std::exception&) {
    fail_reading(file, kParquet, "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER");
  }
}

parquet::ArrowReaderProperties arrow_reader_properties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  properties.set_arrow_extensions_enabled(false);
  properties.set_pre_buffer(false);
  return properties;
}

}  // namespace sluice::sql
