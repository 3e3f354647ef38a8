// sluice-sql: runs Spark SQL from arguments, files or standard input. `sluice sql` launches it.
#include <algorithm>
#include <iostream>

#include "../arguments.hpp"
#include "request.hpp"
#include "runner.hpp"
#include "shell.hpp"
#include "sluice/base/log.hpp"
#include "sluice/rdd/run.hpp"

namespace sluice::sql::command {
namespace {

int drive(Context& context, int argc, char** argv) {
  if (argc == 2 && argv[1] == kArgumentsOnInput) {
    std::vector<std::string> words{argv[0]};
    for (std::string word; std::getline(std::cin, word, '\0');) words.push_back(word);
    std::vector<char*> pointers(words.size());
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return drive(context, static_cast<int>(pointers.size()), pointers.data());
  }
  CLI::App app("Run Spark SQL.", "sluice-sql");
  Request request;
  add_flags(app, request);
  bool serves_shell = false;
  app.add_flag("--serve-shell", serves_shell)->group("");
  if (const auto status = parse_arguments(app, argc, argv)) return *status;

  Runner runner(context, request, std::cout, serves_shell ? std::cout : std::cerr);
  for (const auto& [flag, value] : request.steps)
    if (flag == "--conf") runner.set(value);
  for (const auto& [flag, value] : request.steps)
    if (flag == "--table") runner.add_table(value);
  if (serves_shell) {
    serve_shell(runner);
    return 0;
  }
  for (const auto& [flag, value] : request.steps)
    if ((flag == "--execute" && !runner.run_argument(value)) || (flag == "--file" && !runner.run_file(value))) break;
  if (!request.has_statements()) runner.run_stream(std::cin);
  return runner.has_failed() ? 1 : 0;
}

}  // namespace
}  // namespace sluice::sql::command

int main(int argc, char** argv) {
  namespace command = sluice::sql::command;
  try {
    if (argc > 2 && std::string_view(argv[1]) == "--shell-for") return command::run_shell({argv + 2, argv + argc});
    return sluice::run(argc, argv, [&](sluice::Context& context) { return command::drive(context, argc, argv); });
  } catch (const std::exception& error) {
    sluice::notify(error.what());
    return 1;
  }
}
