#include "sluice/connect/server/errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/process.hpp"
#include "sluice/sql/functions/utf8.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

/// gRPC's clients drop a status of over 8 KiB, and it holds the message twice, once with up to three bytes for each.
constexpr std::size_t kMostStatusText = 1200;
constexpr std::size_t kMostKeptText = 1 << 20;
constexpr std::size_t kMostKeptErrors = 32;

constexpr std::string_view kAnalysisException = "org.apache.spark.sql.AnalysisException";
constexpr std::string_view kParseException = "org.apache.spark.sql.catalyst.parser.ParseException";
constexpr std::string_view kSparkException = "org.apache.spark.SparkException";

struct ExceptionKind {
  std::string_view name;
  /// Error classes, between spaces. One without a subclass stands for those that are not listed.
  std::string_view conditions;
};

/// Any other error class is an AnalysisException's.
constexpr ExceptionKind kExceptionKinds[]{
    {"org.apache.spark.api.python.PythonException", " PYTHON_EXCEPTION "},
    {"org.apache.spark.sql.streaming.StreamingQueryException", " STREAM_FAILED "},
    {kAnalysisException, " INVALID_PARAMETER_VALUE.LONG INVALID_PARAMETER_VALUE.ZERO_INDEX "},
    {kParseException,
     " DATATYPE_MISSING_SIZE DUPLICATED_CTE_NAMES DUPLICATE_KEY INVALID_ESC INVALID_IDENTIFIER "
     "INVALID_NUMERIC_LITERAL_RANGE INVALID_SET_SYNTAX INVALID_SQL_SYNTAX INVALID_TYPED_LITERAL NOT_ALLOWED_IN_FROM "
     "PARSE_EMPTY_STATEMENT PARSE_SYNTAX_ERROR FAILED_TO_PARSE_TOO_COMPLEX SYNTAX_DISCONTINUED "
     "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS TRAILING_COMMA_IN_SELECT UNCLOSED_BRACKETED_COMMENT UNSUPPORTED_DATATYPE "
     "UNSUPPORTED_TYPED_LITERAL INCOMPATIBLE_JOIN_TYPES INCOMPLETE_TYPE_DEFINITION INVALID_INLINE_TABLE "
     "INVALID_LATERAL_JOIN_TYPE INVALID_PARAMETER_VALUE.DATETIME_UNIT "},
    {"java.lang.ArithmeticException",
     " ARITHMETIC_EXCEPTION ARITHMETIC_OVERFLOW BINARY_ARITHMETIC_OVERFLOW CAST_OVERFLOW "
     "CAST_OVERFLOW_IN_TABLE_INSERT DATETIME_OVERFLOW DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION DIVIDE_BY_ZERO "
     "INTERVAL_ARITHMETIC_OVERFLOW INTERVAL_DIVIDED_BY_ZERO NUMERIC_OUT_OF_SUPPORTED_RANGE NUMERIC_VALUE_OUT_OF_RANGE "
     "REMAINDER_BY_ZERO "},
    {"java.time.DateTimeException",
     " CANNOT_PARSE_TIME CANNOT_PARSE_TIMESTAMP DATETIME_FIELD_OUT_OF_BOUNDS INVALID_FRACTION_OF_SECOND "
     "INVALID_TIMEZONE "},
    {"java.lang.ArrayIndexOutOfBoundsException",
     " INVALID_ARRAY_INDEX INVALID_ARRAY_INDEX_IN_ELEMENT_AT INVALID_BITMAP_POSITION "},
    {"java.lang.IllegalArgumentException",
     " CANNOT_DECODE_URL CODEC_NOT_AVAILABLE CONVERSION_INVALID_INPUT ILLEGAL_DAY_OF_WEEK ILLEGAL_SEQUENCE_BOUNDARIES "
     "INVALID_CONF_VALUE INVALID_FORMAT.MISMATCH_INPUT INVALID_INTERVAL_FORMAT "
     "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION INVALID_PARAMETER_VALUE.CHARSET INVALID_URL INVALID_UTF8_STRING "
     "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION "},
    {"java.lang.UnsupportedOperationException", " UNSUPPORTED_FEATURE UNSUPPORTED_OPERATION "},
    {"org.apache.spark.SparkNoSuchElementException", " SQL_CONF_NOT_FOUND "},
    {"org.apache.spark.SparkUpgradeException", " INCONSISTENT_BEHAVIOR_CROSS_VERSION "},
    {"org.apache.spark.sql.connect.common.InvalidPlanInput", " CONNECT_INVALID_PLAN "},
    {"org.apache.spark.SparkRuntimeException",
     " COLLECTION_SIZE_LIMIT_EXCEEDED CONFLICTING_PARTITION_COLUMN_NAMES DUPLICATED_MAP_KEY EXCEED_LIMIT_LENGTH "
     "INVALID_DATETIME_PATTERN INVALID_INDEX_OF_ZERO INVALID_PARAMETER_VALUE INVALID_REGEXP_REPLACE "
     "LOCATION_ALREADY_EXISTS MALFORMED_CHARACTER_CODING MAP_KEY_VALUE_DIFF_SIZES NOT_NULL_ASSERT_VIOLATION "
     "NULL_MAP_KEY SCALAR_SUBQUERY_TOO_MANY_ROWS USER_RAISED_EXCEPTION "},
    {kSparkException,
     " CANNOT_MERGE_SCHEMAS COMPARATOR_RETURNS_NULL DATA_SOURCE_NOT_FOUND FAILED_READ_FILE INVALID_CURSOR "
     "INVALID_HANDLE MALFORMED_RECORD_IN_PARSING OPERATION_CANCELED RECURSION_LEVEL_LIMIT_EXCEEDED "
     "RECURSION_ROW_LIMIT_EXCEEDED TASK_WRITE_FAILED "}};

/// Spark has this one error class for three exceptions, by the type that is cast to.
std::string_view exception_of_cast(std::string_view message) {
  const std::string_view target = message.substr(std::min(message.rfind("cannot be cast to"), message.size()));
  if (target.contains("DATE") || target.contains("TIME")) return "java.time.DateTimeException";
  return target.contains("BOOLEAN") ? "org.apache.spark.SparkRuntimeException" : "java.lang.NumberFormatException";
}

std::string_view exception_of(const sql::SqlError& error) {
  const std::string& condition = error.error_class();
  if (condition == "CAST_INVALID_INPUT") return exception_of_cast(error.message());
  if (condition.starts_with("INVALID_INTERVAL_FORMAT") && error.offset()) return kParseException;  // of a literal
  for (const std::string& name : {condition, condition.substr(0, condition.find('.'))})
    for (const ExceptionKind& kind : kExceptionKinds)
      if (kind.conditions.contains(fmt::format(" {} ", name))) return kind.name;
  return kAnalysisException;
}

ClientError client_error(const sql::SqlError& error) {
  const bool is_traceback = error.error_class() == "PYTHON_EXCEPTION";
  return {exception_of(error), error.error_class(), is_traceback ? error.message() : error.what()};
}

/// Protobuf's strings must be UTF-8, and a message may quote any bytes, or be cut within a character.
std::string presentable(std::string_view text, std::size_t most) {
  const bool is_cut = text.size() > most;
  text = text.substr(0, most);
  std::string result;
  while (!text.empty()) {
    std::size_t size = 1;
    while (size <= 4 && !sql::is_valid_utf8(text.substr(0, size))) ++size;
    result += size <= 4 ? text.substr(0, size) : "\uFFFD";
    text.remove_prefix(size <= 4 ? size : 1);
  }
  return is_cut ? result + "..." : result;
}

}  // namespace

ClientError ClientError::from(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const sql::SqlError& cause) {
    return client_error(cause);
  } catch (const JobError& failure) {
    if (const auto cause = sql::SqlError::parse(failure.message())) return client_error(*cause);
    return {kSparkException, "", failure.what()};
  } catch (const JobCancelled&) {
    return client_error({"OPERATION_CANCELED", "the operation was interrupted"});
  } catch (const UsageError& mistake) {
    return {"java.lang.IllegalArgumentException", "", mistake.what()};
  } catch (...) {
    return {kSparkException, "", current_error_message()};
  }
}

CallStatus ErrorLog::status_for(const std::exception_ptr& error) {
  ClientError known = ClientError::from(error);
  CallStatus result{CallStatus::Code::internal, presentable(known.message, kMostStatusText)};

  const OwnedMessage info("google.rpc.ErrorInfo");
  info.draft().set("reason", std::string(known.exception)).set("domain", "org.apache.spark");
  const auto add = [&info](const char* key, std::string value) {
    info.draft()["metadata"].set("key", key).set("value", std::move(value));
  };
  add("classes", fmt::format("[\"{}\"]", known.exception));
  if (!known.condition.empty()) add("errorClass", known.condition);
  if (known.message.size() > kMostStatusText) {
    const std::string id = random_hex();
    add("errorId", id);
    known.message = presentable(known.message, kMostKeptText);
    const std::scoped_lock lock(mutex_);
    if (errors_.size() == kMostKeptErrors) errors_.pop_front();
    errors_.emplace_back(id, std::move(known));
  }

  const OwnedMessage status("google.rpc.Status");
  status.draft().set("code", static_cast<int>(result.code)).set("message", result.message);
  status.draft()["details"]
      .set("type_url", "type.googleapis.com/google.rpc.ErrorInfo")
      .set("value", info.view().serialized());
  result.details = status.view().serialized();
  return result;
}

void ErrorLog::describe(const std::string& id, Draft response) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [known_id, error] : errors_) {
    if (known_id != id) continue;
    const Draft root = response.set("root_error_idx", 0)["errors"].set("message", error.message);
    root.set("error_type_hierarchy", std::string(error.exception));
    if (!error.condition.empty()) root["spark_throwable"].set("error_class", error.condition);
  }
}

}  // namespace sluice::connect
