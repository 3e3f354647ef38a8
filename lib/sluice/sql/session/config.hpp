// A session's settings, under Spark's keys.
#pragma once
#include <map>
#include <string>

#include "sluice/sql/planner/query.hpp"
#include "sluice/sql/sources/options.hpp"

namespace sluice::sql {

class Config {
 public:
  /// Throws SqlError for a value of the wrong form, and for one that asks for semantics that Sluice lacks.
  void set(const std::string& key, const std::string& value);
  /// With no key it resets them all.
  void reset(const std::string& key = {});
  /// What was set, or else the default.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  [[nodiscard]] bool is_set(const std::string& key) const { return values_.contains(key); }
  /// Whether it is a known key that takes more values than one.
  [[nodiscard]] static bool is_modifiable(std::string_view key);
  /// Makes the driver's time zone the default, as it is in Spark.
  void default_to_local_time() { usual_time_zone_ = local_time_zone(); }
  /// Sluice's own settings, and any other that was set.
  [[nodiscard]] std::map<std::string, std::string> all() const;

  /// For a query that starts now.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] QueryOptions query_options() const;
  [[nodiscard]] std::string warehouse() const;
  /// The options of a writer of that format, where it has none of its own.
  [[nodiscard]] SourceOptions write_options(std::string_view format) const;

 private:
  [[nodiscard]] static std::string local_time_zone();
  [[nodiscard]] std::string value_of(std::string_view key) const;

  std::map<std::string, std::string> values_;
  std::optional<std::string> usual_time_zone_;
};

}  // namespace sluice::sql
