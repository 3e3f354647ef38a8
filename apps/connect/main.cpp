// sluice-connect: the Spark Connect server. `sluice connect` launches it, and so does `sluice run` for a Python script.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "../arguments.hpp"
#include "script.hpp"
#include "signals.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/base/log.hpp"
#include "sluice/connect/server/server.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/rdd/run.hpp"
#include "url_file.hpp"

namespace sluice::connect::command {
namespace {

struct Request {
  std::uint16_t port = 0;
  bool prints_url = ::isatty(STDOUT_FILENO) != 0 && !started_by_launcher();
  std::vector<std::string> script;
};

/// Every rank reads them, as its Python workers need the variables.
std::optional<int> read_request(int argc, char** argv, Request& request) {
  CLI::App app("Serve Spark Connect. `sluice connect` and `sluice run SCRIPT.py` are the usual ways to start it.",
               "sluice-connect");
  const auto exported_as = [](const char* name) {
    return [name](const std::string& value) { ::setenv(name, value.c_str(), 1); };
  };
  app.add_option("--port", request.port, "Port on localhost (default: a free one)")->type_name("N");
  app.add_flag("--print-url", request.prints_url,
               "Print the URL, token and all, and not the path of a private file that holds it");
  app.add_option_function<std::string>("--python", exported_as("PYSPARK_PYTHON"), "Sets PYSPARK_PYTHON on every rank");
  app.add_option_function<std::string>("--python-path", exported_as("PYTHONPATH"), "Sets PYTHONPATH on every rank");
  app.footer(
      "After -- come a Python script and its arguments. The server then ends when the script does.\n\n"
      "Examples:\n"
      "  mpirun -n 4 sluice-connect --port 15002\n"
      "  srun sluice-connect --python \"$(which python3)\" -- etl.py input/");
  const std::span words(argv, static_cast<std::size_t>(argc));
  const auto separator = std::ranges::find(words, std::string_view("--"));
  if (separator != words.end()) request.script.assign(separator + 1, words.end());
  return parse_arguments(app, static_cast<int>(separator - words.begin()), argv);
}

int serve(Context& context, const Request& request) {
  const Server server(context, request.port, !request.script.empty());
  if (!request.script.empty()) {
    if (!context.settings().checkpoint_dir.empty())
      for (const std::string& file : sources_of(request.script.front())) context.depend_on(file);
    return run_script(request.script, server.url());
  }
  std::optional<UrlFile> file;
  if (!request.prints_url) file.emplace(server.url());
  if (!(std::cout << (file ? file->path() : server.url()) << '\n' << std::flush))
    throw FileError("cannot write to standard output");
  return next_signal().number == SIGINT ? kInterruptedStatus : 0;
}

int run_command(int argc, char** argv) {
  Request request;
  if (const auto status = read_request(argc, argv, request)) return *status;
  // The driver decides what they mean. The other ranks go on until it tells them to stop.
  if (request.script.empty())
    queue_signals({SIGINT, SIGTERM, SIGUSR1});
  else
    queue_signals_for_script();
  const int status = sluice::run(argc, argv, [&request](Context& context) { return serve(context, request); });
  // A shell breaks out of its loop only if the command died of the signal itself.
  if (status == kInterruptedStatus && was_interrupted() && !started_by_launcher() &&
      std::signal(SIGINT, SIG_DFL) != SIG_ERR)
    (void)std::raise(SIGINT);
  return status;
}

}  // namespace
}  // namespace sluice::connect::command

int main(int argc, char** argv) {
  try {
    return sluice::connect::command::run_command(argc, argv);
  } catch (const std::exception& error) {
    sluice::notify(error.what());
    return 1;
  }
}
