// `sluice sql`: starts sluice-sql, which is a program apart as it loads MPI and Arrow.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <thread>

#include "../sql/request.hpp"
#include "commands.hpp"
#include "launch.hpp"
#include "launch_flags.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/io/descriptor.hpp"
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

/// Returns errno if it could not copy everything.
int copy_to(int target, const io::Descriptor& source) {
  sigset_t all;  // signals are for the supervisor
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::array<char, 65536> buffer{};
  for (ssize_t size = 0; (size = ::read(source.number(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t done = 0, written = 0; done < size; done += written) {
      written = ::write(target, buffer.data() + done, static_cast<std::size_t>(size - done));
      if (written < 0) return errno;
    }
  }
  return 0;
}

/// mpirun drops what it cannot write, as on a full disk, and still succeeds. So the results pass through here.
int launch_checking_output(int ranks, std::vector<std::string> words) {
  if (ranks < 2 || tasks_of_srun() || ::isatty(STDOUT_FILENO) != 0) return launch(ranks, std::move(words));
  const io::Descriptor output(checked(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "fcntl"));
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  checked(::dup2(io::Descriptor(ends[1]).number(), STDOUT_FILENO), "dup2");
  int failure = 0;
  int status = 0;
  {
    const std::jthread copier([&] { failure = copy_to(output.number(), io::Descriptor(ends[0])); });
    const auto restore = [](const io::Descriptor* original) { ::dup2(original->number(), STDOUT_FILENO); };
    const std::unique_ptr<const io::Descriptor, decltype(restore)> close_pipe(&output);
    status = launch(ranks, std::move(words));
  }
  if (failure != 0) io::throw_file_error("write", "standard output", failure);
  return status;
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
      status = launch_checking_output(*ranks, std::move(words));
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
