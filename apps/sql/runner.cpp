#include "runner.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "request.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/sql/parser/lexer.hpp"
#include "sluice/sql/session/commands.hpp"
#include "sluice/sql/session/display.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::command {
namespace {

using Json = nlohmann::json;
using TextValues = std::span<const std::optional<std::string_view>>;

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

void print_json(std::ostream& out, const Schema& schema, std::span<const Batch> batches,
                const Environment& environment) {
  Json columns = Json::array();
  for (const Field& field : schema) columns.push_back({{"name", field.name}, {"type", field.type.name()}});
  out << R"({"columns":)" << text_of(columns) << R"(,"rows":[)";
  const char* separator = "";
  for_each_text_row(batches, environment, [&](TextValues values) {
    Json row = Json::array();
    for (const auto& value : values) row.push_back(value ? Json(*value) : Json());
    out << std::exchange(separator, ",") << text_of(row);
  });
  out << "]}\n";
}

/// By RFC 4180. A null is nothing, and an empty string is a pair of quotes.
void print_csv_row(std::ostream& out, TextValues values, const std::vector<bool>& escaped) {
  std::string line;
  for (const auto& value : values) {
    if (&value != values.data()) line += ',';
    if (!value) continue;
    const bool quoted = value->empty() || value->find_first_of(",\"\r\n") != std::string_view::npos;
    line.append(quoted ? 1 : 0, '"');
    if (escaped[static_cast<std::size_t>(&value - values.data())] && value->find_first_of("=+-@\t\r") == 0)
      line += '\'';
    for (const char c : *value) line.append(c == '"' ? 2 : 1, c);
    line.append(quoted ? 1 : 0, '"');
  }
  out << line << '\n';
}

void print_csv(std::ostream& out, const Schema& schema, std::span<const Batch> batches, const Environment& environment,
               bool escapes_formulas) {
  std::vector<std::optional<std::string_view>> names;
  std::vector<bool> escaped;
  for (const Field& field : schema) {
    names.emplace_back(field.name);
    escaped.push_back(escapes_formulas && field.type.physical() == Physical::text);
  }
  print_csv_row(out, names, std::vector<bool>(names.size(), escapes_formulas));
  for_each_text_row(batches, environment, [&](TextValues values) { print_csv_row(out, values, escaped); });
}

/// The text of a plan or a definition, which has several lines and is best shown as it is. Null for other results.
const std::string* listing_of(const Plan& plan) {
  const auto* const values = plan.as<node::Values>();
  if (values == nullptr || plan.output.size() != 1 || values->rows.size() != 1) return nullptr;
  const bool is_listing = plan.output[0].name == "plan" || plan.output[0].name == "createtab_stmt";
  return is_listing ? std::get_if<std::string>(&values->rows[0][0]->value.held()) : nullptr;
}

std::size_t lines_in(std::string_view text) { return static_cast<std::size_t>(std::ranges::count(text, '\n')); }

}  // namespace

Runner::Runner(Context& context, const Request& request, std::ostream& out, std::ostream& errors)
    : session_(context),
      format_(request.format),
      keep_going_(request.keep_going),
      escapes_formulas_(request.escape_formulas),
      out_(out),
      errors_(errors) {}

void Runner::add_table(const std::string& binding) {
  const std::size_t equals = binding.find('=');
  const TableSpec spec = spec_for_path(binding.substr(equals + 1));
  try {
    run(session_, statement::CreateTable{
                      .name = {binding.substr(0, equals)},
                      .temporary = true,
                      .definition = {.format = spec.format, .options = spec.options, .location = spec.paths.front()}});
  } catch (const SqlError& error) {
    if (!error.message().contains("the option")) throw;
    fail(error.error_class(), error.message() + " For options, replace --table with CREATE TEMPORARY VIEW name USING " +
                                  spec.format + " OPTIONS (path '...', ...).");
  }
}

void Runner::set(const std::string& binding) {
  const std::size_t equals = binding.find('=');
  session_.config.set(binding.substr(0, equals), binding.substr(equals + 1));
}

bool Runner::run_argument(const std::string& text) {
  const Script script = split_script(text);
  if (script.statements.empty()) return run_statement(text);
  std::string rest = text;
  std::size_t line = 1;
  return run_script(rest, line, true);
}

bool Runner::run_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) io::throw_file_error("read", path);
  if (std::filesystem::is_directory(path)) io::throw_file_error("read", path, EISDIR);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    io::throw_file_error("read", path, "it is in UTF-16; save it as UTF-8");
  std::size_t line = 1;
  return run_script(text, line, true);
}

bool Runner::run_stream(std::istream& in) {
  std::string pending;
  std::size_t first_line = 1;
  for (std::string line; std::getline(in, line);) {
    pending += line + '\n';
    // Looking only at such lines keeps a long statement with semicolons in its strings from being lexed again and
    // again.
    const std::size_t last = line.find_last_not_of(" \t\r");
    if (last != std::string::npos && line[last] == ';' && !run_script(pending, first_line, false)) return false;
  }
  return run_script(pending, first_line, true);
}

bool Runner::run_script(std::string& text, std::size_t& line, bool is_all) {
  Script script = split_script(text);
  if (is_all && !script.rest.empty()) script.statements.push_back(script.rest);
  const char* counted = text.data();
  const auto advance = [&](const char* to) { return line += lines_in({std::exchange(counted, to), to}); };
  for (const std::string_view statement : script.statements)
    if (!run_statement(statement, advance(statement.data()))) return false;
  advance(text.data() + text.size() - script.rest.size());
  text.erase(0, text.size() - script.rest.size());
  return true;
}

bool Runner::run_statement(std::string_view text, std::size_t first_line) {
  bool succeeded = false;
  try {
    print(execute(session_, text, {}, first_line)->plan, text);
    succeeded = true;
  } catch (const SqlError& error) {
    report(error.error_class(), error.message());
  } catch (const JobCancelled&) {
    report("OPERATION_CANCELED", "the query was cancelled");
  } catch (const FileError& error) {
    report("FAILED_READ_FILE", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    report("FAILED_READ_FILE", error.what());
  } catch (const MemoryError& error) {
    report("UNABLE_TO_ACQUIRE_MEMORY", error.what());
  } catch (const JobError& error) {
    const bool is_about_file = error.message().starts_with("cannot read ");
    report(is_about_file ? "FAILED_READ_FILE" : "TASK_FAILED", is_about_file ? error.message() : error.what());
  } catch (const UsageError& error) {
    report("UNSUPPORTED_CALL", error.what());
  } catch (const std::exception& error) {
    report("INTERNAL_ERROR", error.what());
  }
  if (!out_.flush()) io::throw_file_error("write", "standard output");
  return succeeded || keep_going_;
}

void Runner::print(PlanPtr plan, std::string_view text) {
  const Schema schema = schema_of(*plan);
  const bool as_table = format_ == "table";
  if (const std::string* const listing = as_table ? listing_of(*plan) : nullptr) {
    out_ << printable(*listing, true) << '\n';
    return;
  }
  if (as_table && most_rows_) plan = make_plan(node::Limit{*most_rows_ + 1}, {plan});
  const auto batches = schema.empty() ? std::vector<Batch>() : session_.query(plan, std::string(text))->collect();
  const Environment environment = session_.config.environment();
  if (format_ == "json") return print_json(out_, schema, batches, environment);
  if (schema.empty()) return;
  if (!as_table) return print_csv(out_, schema, batches, environment, escapes_formulas_);
  out_ << draw_table(schema, batches, environment, {.most_rows = most_rows_.value_or(TableStyle().most_rows)});
}

void Runner::report(const std::string& error_class, const std::string& message) {
  failed_ = true;
  if (format_ == "json")
    out_ << text_of({{"error", error_class}, {"message", message}}) << '\n';
  else
    errors_ << "error: [" + error_class + "] " + printable(message, true) + '\n';
}

}  // namespace sluice::sql::command
