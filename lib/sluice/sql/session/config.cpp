#include "sluice/sql/session/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <ranges>

#include "sluice/base/ids.hpp"
#include "sluice/base/spelling.hpp"
#include "sluice/base/units.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/time_zone.hpp"

namespace sluice::sql {
namespace {

constexpr std::string_view kTimeZone = "spark.sql.session.timeZone";
constexpr std::string_view kAdaptive = "spark.sql.adaptive.enabled";
constexpr std::string_view kBroadcast = "spark.sql.autoBroadcastJoinThreshold";
constexpr std::string_view kPartitions = "spark.sql.shuffle.partitions";
constexpr std::string_view kWarehouse = "spark.sql.warehouse.dir";
constexpr std::string_view kOverwrite = "spark.sql.sources.partitionOverwriteMode";
constexpr std::string_view kFileRows = "spark.sql.files.maxRecordsPerFile";
constexpr std::string_view kRecursionRows = "spark.sql.cteRecursionRowLimit";
constexpr std::string_view kOptimizer = "spark.sluice.optimizer.enabled";
constexpr std::string_view kRuntimeFilters = "spark.sluice.runtimeFilters.enabled";

std::optional<std::int64_t> read_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> read_bytes(std::string_view text) {
  if (const auto size = parse_size(text)) return static_cast<std::int64_t>(*size);
  return read_integer(text.ends_with('b') ? text.substr(0, text.size() - 1) : text);
}

bool is_flag(std::string_view text) { return same_name(text, "true") || same_name(text, "false"); }
bool is_number(std::string_view text) { return read_integer(text).has_value(); }
bool is_count(std::string_view text) { return read_integer(text).value_or(0) > 0; }
bool is_word(std::string_view text) { return !text.empty(); }

struct Setting {
  std::string_view key;
  std::string_view usual;
  /// Without these, only the usual value is accepted.
  std::string_view wanted = {};
  bool (*accepts)(std::string_view) = nullptr;
};

constexpr auto kSettings = std::to_array<Setting>({
    {kTimeZone, "UTC", "a time zone, such as Europe/Paris or +01:00",
     [](std::string_view text) { return TimeZone::find(text).has_value(); }},
    {kAdaptive, "true", "true or false", is_flag},
    {kOptimizer, "true", "true or false", is_flag},
    {kRuntimeFilters, "true", "true or false", is_flag},
    {kBroadcast, "auto", "auto, -1, or a size such as 10MB",
     [](std::string_view text) { return text == "auto" || read_bytes(text).has_value(); }},
    {kPartitions, "auto", "auto, or a number of partitions",
     [](std::string_view text) {
       const std::int64_t count = read_integer(text).value_or(0);
       return text == "auto" || (count > 0 && count <= kMostPartitions);
     }},
    {kRecursionRows, "1000000", "a number of rows, or -1",
     [](std::string_view text) { return read_integer(text).value_or(-2) >= -1; }},
    {kWarehouse, "sluice-warehouse", "a folder", is_word},
    {kFileRows, "0", "a number of rows, or 0", is_number},
    {"spark.sql.parquet.compression.codec", "snappy", "the name of a codec", is_word},
    {"spark.sql.orc.compression.codec", "zstd", "the name of a codec", is_word},
    {kOverwrite, "static", "static or dynamic",
     [](std::string_view text) { return same_name(text, "static") || same_name(text, "dynamic"); }},
    {"spark.sql.streaming.checkpointLocation", "", "a folder", is_word},
    {"spark.sql.ansi.enabled", "true"},
    {"spark.sql.ansi.doubleQuotedIdentifiers", "false"},
    {"spark.sql.ansi.enforceReservedKeywords", "false"},
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.catalogImplementation", "in-memory"},
    {"spark.sql.crossJoin.enabled", "true"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true"},
    {"spark.sql.files.ignoreCorruptFiles", "false"},
    {"spark.sql.files.ignoreMissingFiles", "false"},
    {"spark.sql.groupByAliases", "true"},
    {"spark.sql.groupByOrdinal", "true"},
    {"spark.sql.legacy.timeParserPolicy", "CORRECTED"},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION"},
    {"spark.sql.orderByOrdinal", "true"},
    {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED"},
    {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED"},
    {"spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED"},
    {"spark.sql.parquet.mergeSchema", "false"},
    {"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"},
    {"spark.sql.pivotMaxValues", "10000"},
    {"spark.sql.sources.default", "parquet"},
    {"spark.sql.storeAssignmentPolicy", "ANSI"},
    {"spark.sql.timestampType", "TIMESTAMP_LTZ"},
});

constexpr Setting flag_setting(std::string_view key, std::string_view usual) {
  return {key, usual, "true or false", is_flag};
}

/// What Spark Connect's client asks the server for, and acts on by itself.
constexpr auto kClientSettings = std::to_array<Setting>({
    // Compressing costs more time than it saves on loopback.
    {"spark.connect.session.planCompression.defaultAlgorithm", "NONE"},
    {"spark.connect.session.planCompression.threshold", "-1", "a number of bytes", is_number},
    flag_setting("spark.sql.connect.serverStacktrace.enabled", "false"),
    {"spark.sql.execution.arrow.maxRecordsPerBatch", "10000", "a number of rows", is_number},
    flag_setting("spark.sql.execution.arrow.pyspark.enabled", "true"),
    flag_setting("spark.sql.execution.arrow.pyspark.selfDestruct.enabled", "false"),
    flag_setting("spark.sql.execution.arrow.useLargeVarTypes", "false"),
    flag_setting("spark.sql.execution.pandas.convertToArrowArraySafely", "true"),
    flag_setting("spark.sql.execution.pandas.inferPandasDictAsMap", "false"),
    {"spark.sql.execution.pandas.structHandlingMode", "legacy", "legacy, row or dict",
     [](std::string_view text) { return text == "legacy" || text == "row" || text == "dict"; }},
    flag_setting("spark.sql.execution.pyspark.binaryAsBytes", "true"),
    flag_setting("spark.sql.execution.pythonUDF.arrow.enabled", "false"),
    flag_setting("spark.sql.execution.pythonUDTF.arrow.enabled", "false"),
    flag_setting("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "false"),
    flag_setting("spark.sql.pyspark.jvmStacktrace.enabled", "false"),
    flag_setting("spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "false"),
    flag_setting("spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "false"),
    flag_setting("spark.sql.repl.eagerEval.enabled", "false"),
    {"spark.sql.repl.eagerEval.maxNumRows", "20", "a number of rows", is_number},
    {"spark.sql.repl.eagerEval.truncate", "20", "a number of characters", is_number},
    {"spark.sql.session.localRelationBatchOfChunksSizeBytes", "1073741824", "a number of bytes", is_count},
    {"spark.sql.session.localRelationCacheThreshold", "1048576", "a number of bytes", is_number},
    {"spark.sql.session.localRelationChunkSizeBytes", "16777216", "a number of bytes", is_count},
    {"spark.sql.session.localRelationChunkSizeRows", "1000000", "a number of rows", is_count},
    {"spark.sql.stackTracesInDataFrameContext", "1", "a number of frames", is_count},
});

/// Keys that go on like this after "spark.sql." only tune Spark's engine or its logs, so no answer depends on them.
constexpr std::string_view kTuningPrefixes =
    "adaptive. analyzer.maxIterations artifact. broadcast cache. cbo. codegen. constraintPropagation. debug. exchange. "
    "execution. files.max files.min files.openCostInBytes hive.filesourcePartitionFileCacheSize "
    "inMemoryColumnarStorage. join. leafNodeDefaultParallelism limit. maxMetadataStringLength maxPlanStringLength "
    "objectHashAggregate. optimizer. orc.columnarReaderBatchSize orc.enableVectorizedReader orc.filterPushdown "
    "parquet.aggregatePushdown parquet.columnarReaderBatchSize parquet.enableNestedColumnVectorizedReader "
    "parquet.enableVectorizedReader parquet.filterPushdown planChangeLog. shuffle. sort. sortMergeJoinExec. "
    "sources.bucketing. sources.parallelPartitionDiscovery. statistics. streaming.forceDeleteTempCheckpointLocation "
    "streaming.metricsEnabled streaming.pollingDelay streaming.stateStore. streaming.ui. subexpressionElimination. "
    "tungsten. ui. "
    "windowExec.";

bool only_tunes(std::string_view key) {
  constexpr std::string_view kFamily = "spark.sql.";
  if (!key.starts_with(kFamily)) return false;
  key.remove_prefix(kFamily.size());
  return std::ranges::any_of(std::views::split(kTuningPrefixes, ' '),
                             [key](auto prefix) { return key.starts_with(std::string_view(prefix)); });
}

const Setting* find_setting(std::string_view key) {
  for (const auto settings : {std::span<const Setting>(kSettings), std::span<const Setting>(kClientSettings)})
    if (const auto found = std::ranges::find(settings, key, &Setting::key); found != settings.end()) return &*found;
  return nullptr;
}

void check_unknown_key(const std::string& key) {
  const std::string lower = lower_case(key);
  if (!lower.starts_with("spark.sql.") && !lower.starts_with("spark.sluice.")) return;
  if (only_tunes(key)) return;
  std::vector<std::string> keys;
  keys.reserve(kSettings.size());
  for (const Setting& setting : kSettings) keys.emplace_back(setting.key);
  const auto nearest = nearest_name(key, keys);
  refuse("the setting " + key + (nearest ? "; did you mean " + *nearest + '?' : ""));
}

}  // namespace

void Config::set(const std::string& key, const std::string& value) {
  const Setting* const setting = find_setting(key);
  if (key == kTimeZone && value == "LOCAL") return set(key, local_time_zone());
  if (setting == nullptr) {
    check_unknown_key(key);
  } else if (setting->accepts == nullptr) {
    if (!same_name(value, setting->usual)) refuse(fmt::format("{}={}: it is always {}", key, value, setting->usual));
  } else if (!setting->accepts(value)) {
    fail(key == kTimeZone ? "INVALID_CONF_VALUE.TIME_ZONE" : "INVALID_CONF_VALUE.TYPE_MISMATCH",
         fmt::format("{} must be {}, not \"{}\"", key, setting->wanted, value));
  }
  values_[key] = value;
}

void Config::reset(const std::string& key) {
  // The tables would seem to be gone without their warehouse.
  std::erase_if(values_,
                [&key](const auto& entry) { return key.empty() ? entry.first != kWarehouse : entry.first == key; });
}

std::optional<std::string> Config::find(const std::string& key) const {
  if (const auto found = values_.find(key); found != values_.end()) return found->second;
  if (key == kTimeZone && usual_time_zone_) return usual_time_zone_;
  const Setting* const setting = find_setting(key);
  return setting == nullptr ? std::nullopt : std::optional<std::string>(setting->usual);
}

bool Config::is_modifiable(std::string_view key) {
  const Setting* const setting = find_setting(key);
  return setting != nullptr ? setting->accepts != nullptr : only_tunes(key);
}

std::string Config::local_time_zone() {
  // The standard library does not look at TZ.
  if (const char* const variable = std::getenv("TZ")) {
    const std::string name(variable + (*variable == ':' ? 1 : 0));
    // In POSIX's own notation, as "UTC+3", an offset has the other sign.
    if ((name == "UTC" || name.contains('/')) && TimeZone::find(name)) return name;
  }
  const std::string name(std::chrono::current_zone()->name());
  return name == "Etc/UTC" ? "UTC" : name;
}

std::map<std::string, std::string> Config::all() const {
  std::map<std::string, std::string> values = values_;
  for (const Setting& setting : kSettings)
    if (setting.accepts != nullptr) values.emplace(setting.key, value_of(setting.key));
  return values;
}

std::string Config::value_of(std::string_view key) const { return find(std::string(key)).value_or(""); }

Environment Config::environment() const {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {value_of(kTimeZone), std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

QueryOptions Config::query_options() const {
  QueryOptions options{.environment = environment(),
                       .optimize = same_name(value_of(kOptimizer), "true"),
                       .adaptive = same_name(value_of(kAdaptive), "true"),
                       .runtime_filters = same_name(value_of(kRuntimeFilters), "true"),
                       .broadcast_bytes = read_bytes(value_of(kBroadcast))};
  if (const auto count = read_integer(value_of(kPartitions)))
    options.shuffle_partitions = static_cast<std::uint32_t>(*count);
  options.most_recursion_rows = static_cast<std::uint64_t>(*read_integer(value_of(kRecursionRows)));
  return options;
}

std::string Config::warehouse() const { return value_of(kWarehouse); }

SourceOptions Config::write_options(std::string_view format) const {
  SourceOptions options;
  options.set("partitionOverwriteMode", value_of(kOverwrite)).set("maxRecordsPerFile", value_of(kFileRows));
  const std::string codec = fmt::format("spark.sql.{}.compression.codec", lower_case(format));
  if (is_set(codec)) options.set("compression", value_of(codec));
  return options;
}

}  // namespace sluice::sql
