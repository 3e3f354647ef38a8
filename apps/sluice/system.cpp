#include "system.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

namespace sluice::command {
namespace {

/// Why the file cannot be executed, as an errno value, or 0 if it can.
int obstacle_to_executing(const std::string& path) {
  if (::access(path.c_str(), X_OK) != 0) return errno;
  return std::filesystem::is_directory(path) ? EISDIR : 0;
}

std::string explain(const std::string& program, int error_number) {
  if (error_number != ENOENT || program.find('/') != std::string::npos)
    return std::generic_category().message(error_number);
  if (obstacle_to_executing(program) == 0) return fmt::format("not found on PATH; did you mean ./{}?", program);
  return "not found on PATH";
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
  if (name.find('/') != std::string::npos) {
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

void execute(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  ::execvp(arguments.front(), arguments.data());
  throw CannotRun(words.front(), errno);
}

}  // namespace sluice::command
