// The command line of an application, and of the `sluice` command.
#pragma once
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <optional>
#include <sluice/base/settings.hpp>
#include <sluice/base/spelling.hpp>

/// Gives every command --version, and the examples of the one above it if it has none of its own.
inline void complete_help(CLI::App& app, const std::string& version) {
  app.set_version_flag("--version", version);
  for (CLI::App* command : app.get_subcommands([](CLI::App* each) { return !each->get_name().empty(); })) {
    if (command->get_footer().empty()) command->footer(app.get_footer());
    complete_help(*command, version);
  }
}

/// The long flags and the subcommands of `app`, and of the subcommands that were chosen.
inline void list_names(const CLI::App& app, std::vector<std::string>& names) {
  for (const CLI::Option* option : app.get_options())
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  for (const CLI::App* command : app.get_subcommands([](const CLI::App*) { return true; })) {
    if (command->get_name().empty() || command->parsed())
      list_names(*command, names);
    else
      names.push_back(command->get_name());
  }
}

/// What the user probably meant by a `word` that `app` did not understand.
inline std::optional<std::string> advice_on(const CLI::App& app, const std::string& word) {
  const std::string given = word.substr(0, word.find('='));
  std::vector<std::string> names;
  list_names(app, names);
  if (std::ranges::contains(names, given)) return std::nullopt;
  std::erase_if(names, [&](const std::string& name) { return name.starts_with('-') != given.starts_with('-'); });
  for (const sluice::SettingInfo& setting : sluice::all_settings()) {
    if (given != "--" + std::string(setting.name)) continue;
    return given + " is one of Sluice's settings: give it to `sluice run`, before the program, or set " +
           setting.variable();
  }
  const auto nearest = sluice::nearest_name(given, names);
  return nearest ? std::optional("there is no " + given + "; did you mean " + *nearest + '?') : std::nullopt;
}

/// The status to exit with if the arguments are wrong or only ask for help. Call it on the driver, so that one rank
/// does the printing.
inline std::optional<int> parse_arguments(CLI::App& app, int argc, char** argv) {
  constexpr int kUsageStatus = 2;
  complete_help(app, app.get_name() + " " SLUICE_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::vector<std::string> unknown = app.remaining(true);
    if (const auto advice = unknown.empty() ? std::nullopt : advice_on(app, unknown.front()))
      std::cerr << app.get_name() << ": " << *advice << '\n';
    else
      app.exit(error);
    return kUsageStatus;
  }
  return std::nullopt;
}
