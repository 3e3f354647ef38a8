// spark.conf, and the builder's config().
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>

#include "sluice/connect/commands/commands.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::connect {
namespace {

/// Keys outside spark.sql are for the JVM and the cluster, and are tolerated. But these would change what code sees.
void refuse_if_visible(const std::string& key) {
  using Advice = std::pair<std::string_view, std::string_view>;
  constexpr auto kVisible = std::to_array<Advice>({
      {"spark.archives", "use the shared file system"},
      {"spark.files", "use the shared file system"},
      {"spark.hadoop.fs.defaultFS", "use the shared file system"},
      {"spark.submit.pyFiles", "use --py-files"},
      {"spark.executorEnv.", "set the variable where the server starts"},
  });
  for (const auto& [name, advice] : kVisible)
    if (name.ends_with('.') ? key.starts_with(name) : key == name)
      sql::refuse(fmt::format("the setting {}; {}", key, advice));
}

/// The one option of the JVM's that results depend on. As in Spark, the session's own setting comes before it.
void take_java_time_zone(sql::Config& config, const std::string& options) {
  constexpr std::string_view kOption = "-Duser.timezone=";
  const std::string key = "spark.sql.session.timeZone";
  const std::size_t found = options.rfind(kOption);
  if (found == std::string::npos || config.is_set(key)) return;
  const std::size_t start = options.find_first_not_of("\"'", found + kOption.size());
  config.set(key,
             start == std::string::npos ? "" : options.substr(start, options.find_first_of(" \t\n\"'", start) - start));
}

/// The builder asks for errors to be `silent`, which would leave a script with other semantics than it has set. So the
/// first is raised all the same, once the other settings are made.
void set_all(sql::Config& config, const std::vector<Message>& pairs) {
  std::exception_ptr first_error;
  for (const Message pair : pairs) {
    const std::string& key = pair.text("key");
    try {
      if (!pair.has("value")) sql::fail("INVALID_CONF_VALUE.TYPE_MISMATCH", fmt::format("{} cannot be None", key));
      refuse_if_visible(key);
      if (key == "spark.driver.extraJavaOptions") take_java_time_zone(config, pair.text("value"));
      config.set(key, pair.text("value"));
    } catch (const sql::SqlError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace

void configure(ClientSession& session, Message request, Draft response) {
  sql::Config& config = session.sql->config;
  const std::string_view kind = request["operation"].which("op_type");
  if (kind.empty()) sql::refuse("this use of settings, which is of a later version of the protocol");
  const Message asked = request["operation"][kind];
  const auto answer = [response](const std::string& key, const std::optional<std::string>& value) {
    const Draft pair = response["pairs"].set("key", key);
    if (value) pair.set("value", *value);
  };

  if (kind == "set") {
    set_all(config, asked.list("pairs"));
  } else if (kind == "get_with_default") {
    // As in Spark, the caller's default comes before the setting's own.
    for (const Message pair : asked.list("pairs")) {
      const std::string& key = pair.text("key");
      const auto given = pair.has("value") ? std::optional(pair.text("value")) : std::nullopt;
      answer(key, config.is_set(key) ? config.find(key) : given);
    }
  } else if (kind == "get_all") {
    const std::string& prefix = asked.text("prefix");
    for (const auto& [key, value] : config.all())
      if (key.starts_with(prefix)) answer(key.substr(prefix.size()), value);
  } else {
    for (const std::string& key : asked.texts("keys")) {
      if (kind == "unset") {
        if (!key.empty()) config.reset(key);
      } else if (kind == "is_modifiable") {
        answer(key, sql::Config::is_modifiable(key) ? "true" : "false");
      } else {
        const std::optional<std::string> value = config.find(key);
        if (!value && kind == "get")
          sql::fail("SQL_CONF_NOT_FOUND", fmt::format("The SQL config \"{}\" cannot be found.", key));
        answer(key, value);
      }
    }
  }
}

}  // namespace sluice::connect
