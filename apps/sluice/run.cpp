// `sluice run`: starts a program on some ranks.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"
#include "python.hpp"

namespace sluice::command {
namespace {

struct Request {
  int ranks = kUsualRanks;
  bool requeue = false;
  Requeueing requeueing;
  std::vector<std::string> py_files;
};

}  // namespace

void add_run(CLI::App& app, int& status) {
  const auto request = std::make_shared<Request>();
  CLI::App& run = *app.add_subcommand("run", "Run a Sluice program or a PySpark script on one or more ranks");
  add_launch_flags(run, request->ranks,
                   "Processes to start; may exceed the cores (default: the Slurm allocation's tasks, or 1)");
  CLI::Option* const requeue = run.add_flag("--requeue", request->requeue,
                                            "In a batch script: requeue the job if it is stopped or loses a rank");
  for (CLI::Option* option : add_requeue_flags(run, request->requeueing)) option->needs(requeue);
  add_py_files_flag(run, request->py_files);
  expect_program(app, run);
  run.footer(
      "After the options come PROGRAM and its ARGS, which arrive unchanged.\n"
      "A PySpark script runs once, against a Spark Connect server on the ranks.\n"
      "Each setting is also a variable: --slots is SLUICE_SLOTS.\n\n"
      "Examples:\n"
      "  sluice run sluice-wordcount book.txt --top 5\n"
      "  sluice run -n 4 --slots 2 --memory 4G ./my-job input/ output/\n"
      "  sluice run -n 4 --py-files helpers.zip etl.py input/\n"
      "  salloc -N 4 -c 32 sluice run ./my-job input/ output/");
  run.callback([&app, &status, request] {
    std::vector<std::string> words = with_server_if_needed(program_words(app), request->py_files);
    status = request->requeue ? launch_and_requeue(request->requeueing, request->ranks, std::move(words))
                              : launch(request->ranks, std::move(words));
  });
}

}  // namespace sluice::command
