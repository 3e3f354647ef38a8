// Errors in a query or its data, under Spark's error classes.
#pragma once
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/base/error.hpp"

namespace sluice::sql {

/// what() is "[CLASS] message". One that a task throws is not retried, and reaches the driver as a SqlError again.
class SqlError : public UsageError {
 public:
  SqlError(std::string_view error_class, const std::string& message, std::optional<std::size_t> offset = {});

  /// As "DATATYPE_MISMATCH.BINARY_OP_DIFF_TYPES".
  [[nodiscard]] const std::string& error_class() const { return error_class_; }
  [[nodiscard]] const std::string& message() const { return message_; }
  /// The byte of the statement's text that is at fault, if it is known.
  [[nodiscard]] std::optional<std::size_t> offset() const { return offset_; }

  /// The error whose what() was `text`, if it has that form.
  [[nodiscard]] static std::optional<SqlError> parse(std::string_view text);

 private:
  std::string error_class_;
  std::string message_;
  std::optional<std::size_t> offset_;
};

[[noreturn]] void fail(std::string_view error_class, const std::string& message);
/// For what Spark can do and Sluice cannot. `feature` is a noun phrase.
[[noreturn]] void refuse(const std::string& feature);

}  // namespace sluice::sql
