#include "sluice/sql/session/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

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

struct Setting {
  std::string_view key;
  std::string_view usual;
  /// Without these, only the usual value is accepted.
  std::string_view wanted = {};
  bool (*accepts)(std::string_view) = nullptr;
};

constexpr std::array<Setting, 23> kSettings{{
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
    {kWarehouse, "sluice-warehouse", "a folder", [](std::string_view text) { return !text.empty(); }},
    {kOverwrite, "static", "static or dynamic",
     [](std::string_view text) { return same_name(text, "static") || same_name(text, "dynamic"); }},
    {"spark.sql.ansi.enabled", "true"},
    {"spark.sql.ansi.doubleQuotedIdentifiers", "false"},
    {"spark.sql.ansi.enforceReservedKeywords", "false"},
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.crossJoin.enabled", "true"},
    {"spark.sql.decimalOperations.allowPrecisionLoss", "true"},
    {"spark.sql.groupByAliases", "true"},
    {"spark.sql.groupByOrdinal", "true"},
    {"spark.sql.legacy.timeParserPolicy", "CORRECTED"},
    {"spark.sql.mapKeyDedupPolicy", "EXCEPTION"},
    {"spark.sql.orderByOrdinal", "true"},
    {"spark.sql.sources.default", "parquet"},
    {"spark.sql.storeAssignmentPolicy", "ANSI"},
    {"spark.sql.timestampType", "TIMESTAMP_LTZ"},
}};

/// These only tune Spark's engine, so no answer depends on them.
constexpr std::array<std::string_view, 12> kTuningPrefixes{
    "spark.sql.adaptive.", "spark.sql.broadcast",   "spark.sql.cbo.",      "spark.sql.codegen.",
    "spark.sql.exchange.", "spark.sql.execution.",  "spark.sql.files.max", "spark.sql.inMemoryColumnarStorage.",
    "spark.sql.join.",     "spark.sql.statistics.", "spark.sql.ui.",       "spark.sql.optimizer."};

const Setting* find_setting(std::string_view key) {
  const auto* const found = std::ranges::find(kSettings, key, &Setting::key);
  return found == kSettings.end() ? nullptr : found;
}

void check_unknown_key(const std::string& key) {
  const std::string lower = lower_case(key);
  if (!lower.starts_with("spark.sql.") && !lower.starts_with("spark.sluice.")) return;
  if (std::ranges::any_of(kTuningPrefixes, [&key](auto prefix) { return key.starts_with(prefix); })) return;
  std::vector<std::string> keys;
  keys.reserve(kSettings.size());
  for (const Setting& setting : kSettings) keys.emplace_back(setting.key);
  const auto nearest = nearest_name(key, keys);
  refuse("the setting " + key + (nearest ? "; did you mean " + *nearest + '?' : ""));
}

}  // namespace

void Config::set(const std::string& key, const std::string& value) {
  const Setting* const setting = find_setting(key);
  if (key == kTimeZone && value == "LOCAL") return set(key, std::string(std::chrono::current_zone()->name()));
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
  const Setting* const setting = find_setting(key);
  return setting == nullptr ? std::nullopt : std::optional<std::string>(setting->usual);
}

std::map<std::string, std::string> Config::all() const {
  std::map<std::string, std::string> values = values_;
  for (const Setting& setting : kSettings)
    if (setting.accepts != nullptr) values.emplace(setting.key, setting.usual);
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
std::string Config::partition_overwrite_mode() const { return lower_case(value_of(kOverwrite)); }

}  // namespace sluice::sql
