// `sluice report`: says what an event log tells of a run.
#include "sluice/monitor/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <system_error>

#include "commands.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/function_ref.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/settings.hpp"
#include "sluice/monitor/live_server.hpp"
#include "sluice/monitor/log_reader.hpp"
#include "sluice/monitor/wording.hpp"

namespace sluice::command {
namespace {

namespace fs = std::filesystem;

struct Request {
  std::string log, page, trace;
  std::size_t run = 0;  ///< from 1; 0 for the last
  Settings settings;    ///< for its `ui`
};

/// A file appears whole or not at all. A device or a pipe is written as it is.
void write_output(const std::string& path, const std::string& log, FunctionRef<void(std::ostream&)> write) {
  std::error_code error;
  if (fs::equivalent(path, log, error)) throw UsageError(fmt::format("{} is the event log itself", path));
  const bool direct = fs::exists(path, error) && !fs::is_regular_file(path, error);
  const fs::path target = direct ? fs::path(path) : fs::weakly_canonical(path);
  const fs::path draft = direct ? target : fs::path(fmt::format("{}.{}", target.string(), random_hex(4)));
  std::ofstream file(draft, std::ios::binary);
  if (file) {
    write(file);
    file.close();
  }
  error.assign(file ? 0 : errno, std::generic_category());
  if (file && !direct) fs::rename(draft, target, error);
  if (file && !error) return;
  if (!direct) ::unlink(draft.c_str());
  throw FileError(fmt::format("cannot write {}: {}", path, error.message()));
}

std::string list_of_runs(const std::deque<monitor::Run>& runs, const monitor::Run& shown) {
  std::string text = fmt::format("The log holds {} runs; --run N shows another.\n", runs.size());
  for (std::size_t number = 0; const monitor::Run& run : runs) {
    text += fmt::format("{} {}: {}, {}, {}\n", &run == &shown ? '>' : ' ', ++number, monitor::printable(run.about.date),
                        monitor::format_seconds(run.seconds), run.outcome());
  }
  return text + '\n';
}

void serve_until_interrupted(const Request& request, const monitor::Run& run) {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  monitor::LiveServer server(request.log, request.run == 0 ? "" : run.id, *request.settings.ui);
  server.announce();
  int signal = 0;
  ::sigwait(&signals, &signal);
}

void report(const Request& request) {
  const monitor::LogReader reader(request.log);
  if (const auto& damaged = reader.damaged(); !damaged.empty()) {
    notify(fmt::format("{}:{}: this line is damaged; {} left out in all", request.log, damaged.front(),
                       monitor::counted(damaged.size(), "line")));
  }
  const auto& runs = reader.runs();
  if (request.run > runs.size())
    throw UsageError(
        fmt::format("--run {}: {} holds {}", request.run, request.log, monitor::counted(runs.size(), "run")));
  const monitor::Run& run = request.run == 0 ? runs.back() : runs[request.run - 1];

  if (!request.page.empty()) write_output(request.page, request.log, [&](std::ostream& out) { out << page_of(run); });
  if (!request.trace.empty())
    write_output(request.trace, request.log, [&](std::ostream& out) { write_trace(run, out); });
  std::cout << (runs.size() > 1 ? list_of_runs(runs, run) : "") << summary_of(run) << std::flush;
  if (!std::cout) throw FileError("cannot write to standard output");
  if (request.settings.ui) serve_until_interrupted(request, run);
}

}  // namespace

void add_report(CLI::App& app) {
  const auto request = std::make_shared<Request>();
  CLI::App& command = *app.add_subcommand("report", "Say where a run's time went, from its event log");
  command.add_option("LOG", request->log, "What --event-log wrote; the run need not have ended")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", request->page, "Also write the report as one HTML page")->type_name("FILE");
  command.add_option("--trace", request->trace, "Also write the tasks in Chrome's trace format, for Perfetto")
      ->type_name("FILE");
  command.add_option("--run", request->run, "Which of the log's runs, from 1 (default: the last)")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""));
  command.add_flag("--ui")
      ->description("Serve the page on the loopback interface as the log grows; --ui=PORT names the port")
      ->each([request](const std::string& value) {
        std::ranges::find(all_settings(), "ui", &SettingInfo::name)->assign(request->settings, value);
      });
  command.footer(
      "Examples:\n"
      "  sluice run --event-log run.jsonl ./my-job\n"
      "  sluice report run.jsonl -o report.html");
  command.callback([request] { report(*request); });
}

}  // namespace sluice::command
