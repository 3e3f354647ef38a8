// `sluice submit`: runs a program as a Slurm batch job.
#include <filesystem>
#include <iostream>
#include <memory>

#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"
#include "python.hpp"
#include "sbatch_flags.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/settings.hpp"
#include "sluice/base/spelling.hpp"
#include "submission.hpp"

namespace sluice::command {
namespace {

struct Request {
  Submission submission;
  int ranks = kUsualRanks;
  bool dry_run = false;
  std::vector<std::string> py_files;
};

/// A flag that we do not know may be a site's own, or a newer Slurm's.
SbatchOption as_sbatch_option(const std::string& flag) {
  if (!flag.starts_with("--") || flag.starts_with("--wrap")) throw UsageError("`sluice submit` does not take " + flag);
  const std::size_t equals = flag.find('=');
  if (equals == std::string::npos) return {flag.substr(2), std::nullopt};
  return {flag.substr(2, equals - 2), flag.substr(equals + 1)};
}

}  // namespace

void add_submit(CLI::App& app, int& status) {
  const auto request = std::make_shared<Request>();
  Submission& submission = request->submission;
  CLI::App& command = *app.add_subcommand(
      "submit", "Run a program or a PySpark script as a Slurm job that requeues and resumes itself");
  command.add_flag("--dry-run", request->dry_run, "Print a batch script, and submit nothing");
  command.add_flag("-W,--wait", submission.wait, "Follow the job's output, and exit with its status");
  add_requeue_flags(command, submission.requeueing);
  add_sbatch_flags(command, submission.options);
  add_launch_flags(command, request->ranks, "Ranks in all, in place of --ranks-per-node");
  add_py_files_flag(command, request->py_files);
  expect_program(app, command);
  command.footer(
      "After the options come PROGRAM and its ARGS, which arrive unchanged.\n"
      "Any other flag of sbatch is passed on.\n"
      "Unless they are set, checkpoints and the event log go to the job's folder.\n\n"
      "Examples:\n"
      "  sluice submit -N 4 -c 32 --time 2:00:00 ./my-job input/ output/\n"
      "  sluice submit -N 2 --exclusive --wait sluice-wordcount 'logs/*.gz'\n"
      "  sluice submit -N 4 -c 32 --py-files helpers.zip etl.py input/\n"
      "  sluice submit --dry-run -N 8 --ranks-per-node 2 -c 64 --qos long ./my-job");
  command.callback([&app, &status, &submission, request] {
    submission.words =
        program_words(app, [&](const std::string& flag) { submission.options.push_back(as_sbatch_option(flag)); });
    submission.name = std::filesystem::path(submission.words.front()).filename();
    submission.words = with_server_if_needed(std::move(submission.words), request->py_files);
    if (request->ranks != kUsualRanks) submission.options.push_back({"ntasks", std::to_string(request->ranks)});
    mention_misspelt_variables();
    (void)Settings::from_environment();  // a wrong value should not wait in the queue to be found
    if (request->dry_run)
      std::cout << draft_script(submission);
    else
      status = submit(submission);
  });
}

}  // namespace sluice::command
