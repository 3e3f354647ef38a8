#include "system.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "sluice/base/log.hpp"

namespace sluice::command {
namespace {

/// Why the file cannot be executed, as an errno value, or 0 if it can.
int obstacle_to_executing(const std::string& path) {
  if (::access(path.c_str(), X_OK) != 0) return errno;
  return std::filesystem::is_directory(path) ? EISDIR : 0;
}

std::string explain(const std::string& program, int error_number) {
  if (error_number != ENOENT || program.contains('/')) return std::generic_category().message(error_number);
  if (obstacle_to_executing(program) == 0) return fmt::format("not found on PATH; did you mean ./{}?", program);
  return "not found on PATH";
}

/// Closes the file.
std::string text_of(int file) {
  std::string text;
  std::array<char, 4096> buffer{};
  ::lseek(file, 0, SEEK_SET);
  for (ssize_t size = 0; (size = ::read(file, buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), static_cast<std::size_t>(size));
  ::close(file);
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

}  // namespace

CannotRun::CannotRun(const std::string& program, int error_number)
    : Error(fmt::format("cannot run '{}': {}", program, explain(program, error_number))),
      status_(error_number == ENOENT ? 127 : 126) {}

int shell_status(int ending) { return WIFEXITED(ending) ? WEXITSTATUS(ending) : kSignalStatusBase + WTERMSIG(ending); }

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

void set_variable(const std::string& name, const std::string& value) {
  checked(::setenv(name.c_str(), value.c_str(), 1), "setenv");
}

std::string find_program(const std::string& name) {
  if (name.contains('/')) {
    if (const int obstacle = obstacle_to_executing(name); obstacle != 0) throw CannotRun(name, obstacle);
    return name;
  }
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (obstacle_to_executing(candidate) == 0) return candidate;
  }
  throw CannotRun(name, ENOENT);
}

bool is_on_path(const std::string& name) {
  try {
    return !find_program(name).empty();
  } catch (const CannotRun&) {
    return false;
  }
}

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

Answer ask(const std::vector<std::string>& words) {
  const int output = checked(::memfd_create("output", MFD_CLOEXEC), "memfd_create");
  const int errors = checked(::memfd_create("errors", MFD_CLOEXEC), "memfd_create");
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) {
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(errors, STDERR_FILENO);
    execute_in_child(words);
  }
  int ending = 0;
  checked(::waitpid(child, &ending, 0), "waitpid");
  return {shell_status(ending), text_of(output), text_of(errors)};
}

void execute_in_child(const std::vector<std::string>& words) {
  try {
    execute(words);
  } catch (const CannotRun& error) {
    notify(error.what());
    ::_exit(error.status());
  }
}

void execute(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());
  throw CannotRun(words.front(), errno);
}

}  // namespace sluice::command
