#include "sluice/sql/sources/options.hpp"

#include <fmt/format.h>

#include <charconv>

#include "sluice/sql/types/error.hpp"
#include "sluice/sql/types/type.hpp"

namespace sluice::sql {

SourceOptions& SourceOptions::set(std::string_view name, std::string value) {
  entries[lower_case(name)] = std::move(value);
  return *this;
}

std::optional<std::string> SourceOptions::find(std::string_view name) const {
  const auto entry = entries.find(lower_case(name));
  return entry == entries.end() ? std::nullopt : std::optional(entry->second);
}

std::string SourceOptions::text(std::string_view name, std::string_view otherwise) const {
  return find(name).value_or(std::string(otherwise));
}

bool SourceOptions::flag(std::string_view name, bool otherwise) const {
  const std::optional<std::string> value = find(name);
  if (!value) return otherwise;
  if (!same_name(*value, "true") && !same_name(*value, "false")) fail_option(name, *value, "true or false");
  return same_name(*value, "true");
}

std::int64_t SourceOptions::integer(std::string_view name, std::int64_t otherwise) const {
  const std::optional<std::string> value = find(name);
  if (!value) return otherwise;
  std::int64_t number = 0;
  const char* const end = value->data() + value->size();
  const auto [stop, error] = std::from_chars(value->data(), end, number);
  if (error != std::errc() || stop != end) fail_option(name, *value, "a whole number");
  return number;
}

void fail_option(std::string_view name, std::string_view value, std::string_view wanted) {
  fail("INVALID_OPTIONS.INVALID_VALUE", fmt::format("The option `{}` must be {}, and is '{}'.", name, wanted, value));
}

}  // namespace sluice::sql
