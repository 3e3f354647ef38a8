// The flags that `sluice sql` and sluice-sql share.
#pragma once
#include <CLI/CLI.hpp>
#include <string>
#include <utility>
#include <vector>

namespace sluice::sql::command {

/// As sluice-sql's only argument, it says that the real ones are on standard input, each ended by a zero byte.
inline constexpr std::string_view kArgumentsOnInput = "--arguments-on-input";

struct Request {
  /// The flags that have a value, in the order in which they were given, each under its long name.
  std::vector<std::pair<std::string, std::string>> steps;
  std::string format = "table";
  bool keep_going = false;
  bool escape_formulas = false;

  [[nodiscard]] bool has_statements() const {
    for (const auto& [flag, value] : steps)
      if (flag == "--execute" || flag == "--file") return true;
    return false;
  }

  /// Arguments that make the same request.
  [[nodiscard]] std::vector<std::string> words() const {
    std::vector<std::string> all{"--format", format};
    if (escape_formulas) all.emplace_back("--escape-formulas");
    if (keep_going) all.emplace_back("--keep-going");
    for (const auto& [flag, value] : steps) all.insert(all.end(), {flag, value});
    return all;
  }
};

inline void add_flags(CLI::App& app, Request& request) {
  const auto add_step = [&](const std::string& names, const std::string& value_name, const std::string& help) {
    const auto note = [&request, flag = names.substr(names.find("--"))](const std::string& value) {
      request.steps.emplace_back(flag, value);
    };
    return app.add_option_function<std::string>(names, note, help)->type_name(value_name)->trigger_on_parse();
  };
  const auto is_pair = [](const std::string& value) {
    const std::size_t equals = value.find('=');
    return equals == 0 || equals == std::string::npos ? "expected a name, '=' and a value, not " + value : "";
  };
  add_step("-e,--execute", "STATEMENT", "Run a statement, or several with semicolons between them");
  add_step("-f,--file", "FILE", "Run the statements in a file");
  add_step("--table", "NAME=PATH", "Make a view of a file or folder, whose extension gives its format")->check(is_pair);
  add_step("--conf", "KEY=VALUE", "Change a setting, as SET does")->check(is_pair);
  app.add_option("--format", request.format, "How results are printed (default: table)")
      ->check(CLI::IsMember({"table", "csv", "json"}));
  app.add_flag("--escape-formulas", request.escape_formulas,
               "In CSV, put ' before text that a spreadsheet would run as a formula");
  app.add_flag("--keep-going", request.keep_going, "Carry on after a statement fails");
  app.footer(
      "With no -e or -f it reads standard input, and on a terminal it is a shell.\n"
      "The exit status is 1 if a statement failed.\n\n"
      "Examples:\n"
      "  sluice sql --table trips=trips.csv -e 'SELECT count(*) FROM trips'\n"
      "  sluice sql -n 4 --format csv -f report.sql > report.csv\n"
      "  sluice submit -N 4 -c 32 --time 30 sluice-sql -f report.sql");
}

}  // namespace sluice::sql::command
