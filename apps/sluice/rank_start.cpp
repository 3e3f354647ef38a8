#include "rank_start.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <filesystem>
#include <string_view>
#include <utility>

#include "system.hpp"

namespace sluice::command {
namespace {

constexpr std::string_view kKeyword = "start-rank";
constexpr char kShield = '+';  // before each word, so that mpirun sees no option, separator or empty word

}  // namespace

std::vector<std::string> rank_command(const std::vector<std::string>& words) {
  std::vector<std::string> command{std::filesystem::read_symlink("/proc/self/exe"), std::string(kKeyword)};
  for (const std::string& word : words) command.push_back(kShield + word);
  return command;
}

void become_rank_if_asked(std::span<char* const> arguments) {
  if (arguments.size() < 3 || arguments[1] != kKeyword) return;
  std::vector<std::string> words;
  for (const std::string_view word : arguments.subspan(2)) {
    if (!word.starts_with(kShield)) return;
    words.emplace_back(word.substr(1));
  }
  checked(::prctl(PR_SET_PDEATHSIG, SIGTERM), "prctl");
  execute(std::move(words));
}

}  // namespace sluice::command
