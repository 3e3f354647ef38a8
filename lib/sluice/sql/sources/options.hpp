// The options of a reader or a writer, under Spark's names.
#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::sql {

/// Names are matched without regard to case. A value of the wrong form throws SqlError, naming the option.
struct SourceOptions {
  /// By name in lower case, so add to them with set().
  std::map<std::string, std::string> entries = {};

  SourceOptions& set(std::string_view name, std::string value);
  [[nodiscard]] std::optional<std::string> find(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
};

/// `wanted` is as "true or false".
[[noreturn]] void fail_option(std::string_view name, std::string_view value, std::string_view wanted);

}  // namespace sluice::sql
