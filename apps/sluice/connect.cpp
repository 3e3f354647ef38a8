// `sluice connect`: starts sluice-connect, the Spark Connect server.
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"
#include "python.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/base/variables.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

struct ConnectRequest {
  int ranks = kUsualRanks;
  int port = 0;
  std::vector<std::string> py_files;
};

/// Only this process can tell, as a launcher gives its ranks pipes. If one has started this too, nobody can.
bool may_output_be_kept() {
  struct stat output{};
  if (::fstat(STDOUT_FILENO, &output) != 0 || S_ISREG(output.st_mode)) return true;
  if (variable("SLURM_PTY_PORT")) return tasks_of_srun().has_value();
  return started_by_launcher() || variable("SLURM_STEP_NUM_TASKS");
}

}  // namespace

void add_connect(CLI::App& app, int& status) {
  const auto request = std::make_shared<ConnectRequest>();
  CLI::App& command = *app.add_subcommand("connect", "Serve PySpark and other Spark Connect clients");
  command.add_option("--port", request->port, "Port on localhost (default: a free one)")
      ->type_name("N")
      ->check(CLI::Range(0, UINT16_MAX).description(""));
  add_py_files_flag(command, request->py_files);
  add_launch_flags(command, request->ranks, "Processes to start (default: the Slurm allocation's tasks, or 1)");
  command.footer(
      "It prints the URL for SparkSession.builder.remote(), and serves until it is stopped.\n"
      "The URL holds a secret token. If the output is a file, it prints the path of a private file with the URL.\n\n"
      "Examples:\n"
      "  sluice connect -n 4 --memory 8G\n"
      "  sluice connect --port 15002 > where &\n"
      "  SPARK_REMOTE=$(cat \"$(cat where)\") python3 analysis.py");
  command.callback([&status, request] {
    std::vector<std::string> words = server_words(request->py_files);
    append(words, {"--port", std::to_string(request->port)});
    words.emplace_back(may_output_be_kept() ? "--print-url=false" : "--print-url");
    status = launch(request->ranks, std::move(words));
  });
}

}  // namespace sluice::command
