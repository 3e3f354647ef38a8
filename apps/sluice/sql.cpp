// `sluice sql`: starts sluice-sql, which is a program apart as it loads MPI and Arrow.
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "../sql/request.hpp"
#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

/// mpirun copies a program's arguments into one variable, which Linux limits to 128 KiB.
void move_long_arguments_to_input(std::vector<std::string>& words) {
  constexpr std::size_t kMostBytes = 100'000;
  std::string text;
  for (std::size_t i = 1; i < words.size(); ++i) text += words[i] + '\0';
  if (text.size() + words.size() <= kMostBytes) return;
  const int file = checked(::memfd_create("statements", MFD_CLOEXEC), "memfd_create");
  for (std::size_t done = 0; done < text.size();)
    done +=
        checked(static_cast<int>(::pwrite(file, &text[done], text.size() - done, static_cast<off_t>(done))), "pwrite");
  checked(::dup2(file, STDIN_FILENO), "dup2");
  words = {words.front(), std::string(sql::command::kArgumentsOnInput)};
}

}  // namespace

void add_sql(CLI::App& app, int& status) {
  const auto ranks = std::make_shared<int>(kUsualRanks);
  const auto request = std::make_shared<sql::command::Request>();
  CLI::App& command = *app.add_subcommand("sql", "Run Spark SQL, from arguments, a file or a shell");
  sql::command::add_flags(command, *request);
  add_launch_flags(command, *ranks, "Processes to start (default: the Slurm allocation's tasks, or 1)");
  command.callback([&status, ranks, request] {
    const std::filesystem::path beside = own_path().replace_filename("sluice-sql");
    std::vector<std::string> words{find_program(exists(beside) ? beside : beside.filename())};
    append(words, request->words());
    if (request->has_statements()) move_long_arguments_to_input(words);
    if (request->has_statements() || ::isatty(STDIN_FILENO) == 0) {
      status = launch(*ranks, std::move(words));
      return;
    }
    // The shell starts the job itself. The settings reach it as variables.
    std::vector<std::string> shell{words.front(), "--shell-for", own_path(), "run"};
    if (*ranks != kUsualRanks) append(shell, {"-n", std::to_string(*ranks)});
    append(shell, words);
    shell.emplace_back("--serve-shell");
    execute(std::move(shell));
  });
}

}  // namespace sluice::command
