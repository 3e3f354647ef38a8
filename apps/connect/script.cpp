#include "script.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <sstream>

#include "signals.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/job_status.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/stop_signals.hpp"
#include "sluice/base/variables.hpp"
#include "sluice/connect/server/server.hpp"
#include "sluice/io/descriptor.hpp"

extern "C" const unsigned char sluice_connect_startup[];
extern "C" const std::size_t sluice_connect_startup_size;

namespace sluice::connect::command {
namespace {

/// A zip file of sitecustomize.py, in memory, so that nothing is left behind.
io::Descriptor startup_archive() {
  io::Descriptor file(::memfd_create("sluice-startup.zip", MFD_CLOEXEC));
  if (!file.is_open() || std::cmp_not_equal(::write(file.number(), sluice_connect_startup, sluice_connect_startup_size),
                                            sluice_connect_startup_size))
    io::throw_file_error("make", "sluice-startup.zip");
  return file;
}

/// The script is no rank, and neither is a program that it starts.
bool is_for_ranks(std::string_view name) {
  for (const char* prefix : {"PMIX_", "PMI_", "OMPI_COMM_WORLD_", "MPI_LOCALNRANKS", "SLURM_STEP_NUM_TASKS"})
    if (name.starts_with(prefix)) return !name.starts_with("PMIX_MCA_");
  return name == kStatusFileVariable || name == kStatusTargetVariable;
}

std::vector<std::string> script_environment(const std::string& url, const io::Descriptor& startup) {
  std::string path = fmt::format("/proc/{}/fd/{}", ::getpid(), startup.number());
  if (const auto others = variable("PYTHONPATH")) path += ':' + *others;
  const std::map<std::string_view, std::string> ours{
      {"SPARK_REMOTE", url}, {"SPARK_CONNECT_MODE_ENABLED", "1"}, {"PYTHONPATH", path}};
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (!ours.contains(name) && !is_for_ranks(name)) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : ours) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t start_script(std::vector<std::string> command, std::vector<std::string> environment) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  const std::string complaint = fmt::format("sluice: cannot run '{}'; set PYSPARK_PYTHON\n", command.front());
  const pid_t server = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) io::throw_file_error("start", command.front());
  if (child > 0) return child;
  // Without its server, the client would try again for ten minutes.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() == server) ::execvpe(arguments.front(), arguments.data(), variables.data());
  std::ignore = ::write(STDERR_FILENO, complaint.data(), complaint.size());
  constexpr int kNotFoundStatus = 127;
  ::_exit(kNotFoundStatus);
}

void add_modules(const std::filesystem::path& folder, std::vector<std::string>& files) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    if (entry.path().extension() == ".py" && entry.is_regular_file(unreadable))
      files.push_back(entry.path());
    else if (exists(entry.path() / "__init__.py", unreadable))
      add_modules(entry.path(), files);
  }
}

}  // namespace

std::vector<std::string> sources_of(const std::string& script) {
  std::vector<std::string> files{script};
  std::istringstream entries(variable("PYTHONPATH").value_or(""));
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (std::error_code absent; std::filesystem::is_regular_file(entry, absent))
      files.push_back(entry);
    else
      add_modules(entry, files);
  }
  return files;
}

void queue_signals_for_script() {
  queue_signals({SIGCHLD});
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction current{};
    if (::sigaction(signal, nullptr, &current) == 0 && current.sa_handler != SIG_IGN) queue_signals({signal});
  }
}

int run_script(const std::vector<std::string>& words, const std::string& url) {
  std::vector<std::string> command{variable("PYSPARK_PYTHON").value_or("python3"), "--"};
  command.append_range(words);
  const io::Descriptor startup = startup_archive();
  const pid_t script = start_script(std::move(command), script_environment(url, startup));
  Server::count_as_client(script);

  int ending = 0;
  for (pid_t ended = 0; ended == 0; ended = ::waitpid(script, &ending, WNOHANG))
    if (const Signal signal = next_signal(); signal.number != SIGCHLD && !signal.is_from_keyboard)
      ::kill(script, signal.number);
  if (WIFEXITED(ending)) return WEXITSTATUS(ending);
  const int signal = WTERMSIG(ending);
  if (signal == SIGTERM || signal == SIGUSR1) {
    notify("stopped early by a signal");
    return kResumeStatus;
  }
  if (signal != SIGINT) notify(fmt::format("the script died of signal {} ({})", signal, ::strsignal(signal)));
  return kSignalStatusBase + signal;
}

}  // namespace sluice::connect::command
