// The reference page of functions is what the registry says.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <sluice/base/variables.hpp>
#include <sluice/sql/functions/function.hpp>
#include <sstream>

#include "support/catch.hpp"

namespace sluice::sql {
namespace {

std::string cell(std::string_view text) { return boost::replace_all_copy(std::string(text), "|", "\\|"); }

std::string reference_page() {
  std::map<std::string_view, std::map<std::string_view, const Function*>> groups;
  for (const Function& function : all_functions())
    if (!function.usage.empty()) groups[function.group][function.name] = &function;
  std::string page =
      "# SQL functions\n\n"
      "They follow Spark 4.1 with ANSI mode on. [Text and time](sql-text-and-time.md) and\n"
      "[groups and nesting](sql-groups-and-nesting.md) have the details. This page is generated from the registry.\n";
  for (const auto& [group, functions] : groups) {
    page += fmt::format("\n## {}\n\n| Function | Result |\n|---|---|\n", group);
    for (const auto& [name, function] : functions) {
      const std::string also =
          function->aliases.empty() ? "" : fmt::format(" Also `{}`.", fmt::join(function->aliases, "`, `"));
      page += fmt::format("| `{}` | {} |\n", cell(function->usage), cell(std::string(function->summary) + also));
    }
  }
  return page;
}

TEST_CASE("the reference page lists every function") {
  const std::filesystem::path path = SLUICE_DOCS "/sql-functions.md";
  if (variable("WRITE_REFERENCE")) std::ofstream(path) << reference_page();
  const bool is_current = (std::ostringstream() << std::ifstream(path).rdbuf()).str() == reference_page();
  INFO("run this test with WRITE_REFERENCE=1 to write " << path);
  CHECK(is_current);
}

}  // namespace
}  // namespace sluice::sql
