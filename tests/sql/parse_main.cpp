// Parses the statements on standard input, between null bytes. Anything but a SqlError ends it.
#include <iostream>
#include <sluice/sql/functions/function.hpp>
#include <sluice/sql/parser/statement.hpp>
#include <sluice/sql/types/error.hpp>

/// The program is linked without the functions. The parser asks only whether a name is an aggregate's.
const sluice::sql::Function* sluice::sql::find_function(std::string_view name) {
  static const Function sum{.name = "sum", .kind = Function::Kind::aggregate};
  return name == sum.name ? &sum : nullptr;
}

int main() {
  std::size_t parsed = 0;
  for (std::string text; std::getline(std::cin, text, '\0');) {
    try {
      // Without a terminator or spare room, a read past the end is seen.
      const std::vector<char> exact(text.begin(), text.end());
      (void)sluice::sql::parse_statement({exact.data(), exact.size()}, {});
      ++parsed;
    } catch (const sluice::sql::SqlError&) {
      // Most of the statements are damaged.
    }
  }
  return parsed > 0 ? 0 : 1;
}
