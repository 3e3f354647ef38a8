// `sluice run`: starts a program on some ranks.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"

namespace sluice::command {

void add_run(CLI::App& app, int& status) {
  const auto ranks = std::make_shared<int>(1);
  CLI::App& run = *app.add_subcommand("run", "Run a Sluice program on one or more ranks");
  run.set_version_flag("--version", "sluice " SLUICE_VERSION);
  add_launch_flags(run, *ranks);
  run.prefix_command();  // parsing stops at the program, as the words after it are the program's
  // Some versions of CLI11 hand what follows "--" back to the parent.
  run.preparse_callback([&app](std::size_t) { app.prefix_command(); });
  run.footer(
      "After the options come PROGRAM and its ARGS, which arrive unchanged.\n"
      "Each setting is also a variable: --slots is SLUICE_SLOTS.\n\n"
      "Examples:\n"
      "  sluice run sluice-wordcount book.txt --top 5\n"
      "  sluice run -n 4 --slots 2 --memory 4G ./my-job input/ output/");
  run.callback([&app, &status, ranks] {
    std::vector<std::string> words = app.remaining(true);
    if (!words.empty() && words.front() == "--") words.erase(words.begin());
    if (words.empty()) throw CLI::RequiredError("PROGRAM");
    if (words.front().starts_with('-')) throw CLI::ExtrasError({words.front()});
    status = launch(*ranks, std::move(words));
  });
}

}  // namespace sluice::command
