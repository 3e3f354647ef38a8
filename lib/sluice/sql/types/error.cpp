#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

SqlError::SqlError(std::string_view error_class, const std::string& message, std::optional<std::size_t> offset)
    : UsageError("[" + std::string(error_class) + "] " + message),
      error_class_(error_class),
      message_(message),
      offset_(offset) {}

std::optional<SqlError> SqlError::parse(std::string_view text) {
  if (!text.starts_with('[')) return std::nullopt;
  const std::size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.", 1);
  if (end == 1 || end == std::string_view::npos || !text.substr(end).starts_with("] ")) return std::nullopt;
  return SqlError(text.substr(1, end - 1), std::string(text.substr(end + 2)));
}

void fail(std::string_view error_class, const std::string& message) { throw SqlError(error_class, message); }

void refuse(const std::string& feature) { fail("UNSUPPORTED_FEATURE", "Sluice does not support " + feature); }

}  // namespace sluice::sql
