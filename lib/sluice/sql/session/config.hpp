// A session's settings, under Spark's keys.
#pragma once
#include <map>
#include <string>

#include "sluice/sql/planner/query.hpp"

namespace sluice::sql {

class Config {
 public:
  /// Throws SqlError for a value of the wrong form, and for one that asks for semantics that Sluice lacks.
  void set(const std::string& key, const std::string& value);
  /// With no key it resets them all.
  void reset(const std::string& key = {});
  /// What was set, or else the default.
  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  /// Sluice's own settings, and any other that was set.
  [[nodiscard]] std::map<std::string, std::string> all() const;

  /// For a query that starts now.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] QueryOptions query_options() const;
  [[nodiscard]] std::string warehouse() const;
  /// "static" or "dynamic".
  [[nodiscard]] std::string partition_overwrite_mode() const;

 private:
  [[nodiscard]] std::string value_of(std::string_view key) const;

  std::map<std::string, std::string> values_;
};

}  // namespace sluice::sql
