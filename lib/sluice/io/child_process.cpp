#include "sluice/io/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "sluice/base/error.hpp"

namespace sluice::io {
namespace {

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  for (const auto& [name, value] : command.environment) {
    if (name.empty() || name.contains('=')) {
      throw UsageError(fmt::format("'{}' is not a name for an environment variable", name));
    }
    const std::string prefix = name + '=';
    std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(prefix); });
    variables.push_back(prefix + value);
  }
  return variables;
}

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](const auto& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

/// MPI and HDF5 open descriptors that would survive an exec. Returns 0 or the error number.
int add_close_all_but_standard(posix_spawn_file_actions_t& actions) {
#if __GLIBC_PREREQ(2, 34)
  return ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#else
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int number = std::stoi(entry.path().filename());
    if (number <= STDERR_FILENO) continue;
    if (const int error = ::posix_spawn_file_actions_addclose(&actions, number)) return error;
  }
  return 0;
#endif
}

/// Returns 0 or the error number.
int spawn(pid_t& pid, const Command& command, int input, int output) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const std::shared_ptr<void> actions_owner(&actions, ::posix_spawn_file_actions_destroy);
  if (const int error = ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)) return error;
  if (const int error = ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)) return error;
  if (const int error = add_close_all_but_standard(actions)) return error;

  // Blocked and ignored signals are inherited, and the child should die of SIGINT, SIGTERM and SIGPIPE as usual.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  const std::shared_ptr<void> attributes_owner(&attributes, ::posix_spawnattr_destroy);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) sigaddset(&signals, signal);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::vector<std::string> environment = environment_for(command);
  return ::posix_spawnp(&pid, command.arguments.front().c_str(), &actions, &attributes,
                        null_terminated(command.arguments).data(), null_terminated(environment).data());
}

}  // namespace

ChildProcess::ChildProcess(const Command& command)
    : command_line_(fmt::format("{}", fmt::join(command.arguments, " "))) {
  if (command.arguments.empty()) throw UsageError("the command to run is empty");
  const auto open_pipe = [&](Descriptor& read_end, Descriptor& write_end) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("start", errno);
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
  };
  Descriptor child_input;
  Descriptor child_output;
  open_pipe(child_input, input_);
  open_pipe(output_, child_output);
  for (const int ours : {input_.number(), output_.number()}) {
    if (::fcntl(ours, F_SETFL, O_NONBLOCK) != 0) fail("start", errno);
  }
  if (const int error = spawn(pid_, command, child_input.number(), child_output.number())) fail("start", error);
}

ChildProcess::ChildProcess(const Command& command, const Descriptor& connection)
    : command_line_(command.arguments.at(0)) {
  if (const int error = spawn(pid_, command, connection.number(), STDERR_FILENO)) fail("start", error);
}

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

bool ChildProcess::has_exited() {
  if (pid_ == 0) return true;
  int status = 0;
  const pid_t reaped = ::waitpid(pid_, &status, WNOHANG);
  if (reaped == 0) return false;
  pid_ = 0;
  if (reaped < 0) fail("wait for", errno);
  if (WIFSIGNALED(status)) {
    throw Error(fmt::format("command `{}` was killed by signal {} ({})", command_line_, WTERMSIG(status),
                            ::strsignal(WTERMSIG(status))));
  }
  if (WEXITSTATUS(status) != 0) {
    throw Error(fmt::format("command `{}` exited with status {}", command_line_, WEXITSTATUS(status)));
  }
  return true;
}

void ChildProcess::fail(std::string_view action, int error_number) const {
  throw Error(
      fmt::format("cannot {} command `{}`: {}", action, command_line_, std::generic_category().message(error_number)));
}

}  // namespace sluice::io
