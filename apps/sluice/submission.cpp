#include "submission.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>

#include "follow.hpp"
#include "mpi_settings.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/settings.hpp"
#include "sluice/base/variables.hpp"
#include "snapshot.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {
namespace fs = std::filesystem;

BatchScript script_for(const Submission& submission, const fs::path& sluice, const fs::path& program,
                       const fs::path& folder) {
  BatchScript script{submission.name, submission.options, {}, {sluice, "run", "--requeue"}};
  // A site may have sbatch export nothing.
  for (const SettingInfo& setting : all_settings())
    if (const char* value = std::getenv(setting.variable().c_str()))
      script.variables.emplace_back(setting.variable(), value);
  append(script.command, {"--retries", std::to_string(submission.requeueing.retries)});
  if (!folder.empty()) append(script.command, {"--job-dir", fs::absolute(folder)});
  append(script.command, {"--", program});
  script.command.insert(script.command.end(), submission.words.begin() + 1, submission.words.end());
  return script;
}

fs::path choose_folder(const Submission& submission) {
  if (!submission.requeueing.folder.empty()) return fs::absolute(submission.requeueing.folder);
  const std::time_t now = std::time(nullptr);
  return fs::absolute(kJobsFolder) /
         fmt::format("{}-{:%Y%m%d-%H%M%S}-{}", submission.name, *std::localtime(&now), random_hex(3));
}

/// A job that is submitted from another must not take that one's shape, or its step, for its own.
void leave_own_job() {
  forget_launcher();
  withdraw_mpi_settings();
  if (!variable("SLURM_JOB_ID")) return;
  std::vector<std::string> names;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    for (const char* prefix : {"SLURM_STEP", "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_CPU", "SLURM_MEM_", "SLURM_TRES_",
                               "SLURM_ARRAY_", "SLURM_PTY_", "SLURM_RESTART_", "SLURM_DISTRIBUTION", "PMIX_SERVER_"})
      if (text.starts_with(prefix)) names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names) ::unsetenv(name.c_str());
}

/// Nothing if sbatch was only to test it.
std::optional<Submitted> call_sbatch(const std::vector<SbatchOption>& options, const fs::path& script) {
  // SBATCH_ variables outrank the script's lines, and must not outrank the user's flags.
  std::vector<std::string> command{"sbatch", "--parsable"};
  for (const auto& [name, value] : options) command.push_back("--" + name + (value ? "=" + *value : ""));
  command.push_back(script);
  leave_own_job();
  const Answer answer = ask(command);
  if (!answer.errors.empty()) std::cerr << answer.errors << '\n';
  if (answer.status != 0) throw Error("error: Slurm did not accept the job");
  if (find_option(options, "test-only")) return std::nullopt;
  // "ID[;CLUSTER]", after whatever a site's wrapper has to say.
  std::istringstream fields(answer.output.substr(answer.output.rfind('\n') + 1));
  Submitted job;
  std::getline(fields, job.id, ';') >> job.cluster;
  return job;
}

fs::path log_file(const std::vector<SbatchOption>& options, const char* name) {
  return fs::path(find_option(options, "chdir").value_or(".")) / find_option(options, name).value_or("");
}

/// Slurm would accept the job, and fail it without a word.
void require_log_folders(const std::vector<SbatchOption>& options) {
  for (const char* name : {"output", "error"}) {
    const fs::path folder = log_file(options, name).parent_path();
    if (find_option(options, name) && folder.native().find_first_of("%\\") == std::string::npos &&
        !is_directory(folder))
      throw UsageError(
          fmt::format("--{}: there is no folder {}, and Slurm would not create it", name, folder.native()));
  }
}

std::map<std::string, std::uint64_t> sizes_of_logs(const std::vector<SbatchOption>& options) {
  std::map<std::string, std::uint64_t> sizes;
  if (find_option(options, "open-mode") == "truncate") return sizes;
  for (const char* name : {"output", "error"}) {
    const fs::path file = log_file(options, name);
    if (std::error_code absent; is_regular_file(file, absent)) sizes[canonical(file)] = file_size(file);
  }
  return sizes;
}

/// Writes the snapshot and the script into `folder`, and returns the script's path.
fs::path write_job(const Submission& submission, const fs::path& program, const fs::path& job_folder,
                   const fs::path& folder) {
  Snapshot snapshot(folder / "bin");
  const fs::path sluice = snapshot.add(own_path());
  BatchScript script = script_for(submission, sluice, snapshot.add(program), job_folder);
  if (std::vector<std::string> path(snapshot.library_folders().begin(), snapshot.library_folders().end());
      !path.empty()) {
    if (const auto others = variable("LD_LIBRARY_PATH")) path.push_back(*others);
    script.variables.emplace_back("LD_LIBRARY_PATH", fmt::to_string(fmt::join(path, ":")));
  }
  fs::path file = folder / "job.sh";
  if (!(std::ofstream(file) << script.text() << std::flush)) throw FileError("cannot write " + file.native());
  return file;
}

}  // namespace

std::string draft_script(const Submission& submission) {
  fs::path program = submission.words.front();
  try {
    program = fs::absolute(find_program(program)).lexically_normal();
  } catch (const CannotRun& error) {
    notify(error.what());  // the script may be meant for another machine
  }
  return script_for(submission, own_path(), program, submission.requeueing.folder).text();
}

int submit(const Submission& submission) {
  const fs::path program = fs::absolute(find_program(submission.words.front()));
  if (!is_on_path("sbatch")) throw UsageError("sbatch is not on PATH. Without Slurm, `sluice run` starts a program");
  require_log_folders(submission.options);
  const fs::path job_folder = choose_folder(submission);
  // One that is used again keeps its checkpoints, and the files that an earlier job may yet need.
  const fs::path folder = exists(job_folder / "job.sh") || exists(job_folder / "bin")
                              ? job_folder / ("submitted-" + random_hex())
                              : job_folder;
  std::vector<fs::path> made;
  for (fs::path each = folder; !exists(each); each = each.parent_path()) made.push_back(each);
  const auto undo = [&] {
    std::error_code ignored;
    for (const char* part : {"bin", "job.sh"}) remove_all(folder / part, ignored);
    for (const fs::path& each : made) remove(each, ignored);
  };

  const auto earlier = sizes_of_logs(submission.options);
  std::optional<Submitted> job;
  try {
    create_job_folder(folder);
    job = call_sbatch(submission.options, write_job(submission, program, job_folder, folder));
  } catch (...) {
    undo();
    throw;
  }
  if (!job) {
    undo();
    return 0;
  }
  notify(fmt::format("submitted job {}; its files are in {}", job->id, proximate(job_folder).native()));
  if (!submission.wait) {
    std::cout << job->id << '\n';
    return 0;
  }
  notify(fmt::format("Ctrl-C stops waiting, and `scancel {}` stops the job", job->id));
  return follow(*job, earlier);
}

}  // namespace sluice::command
