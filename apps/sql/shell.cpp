// The terminal's half of the shell.
#include "shell.hpp"

#include <editline/readline.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <clocale>
#include <csignal>
#include <iostream>
#include <memory>

#include "sluice/base/variables.hpp"
#include "sluice/io/descriptor.hpp"
#include "sluice/sql/parser/lexer.hpp"

namespace sluice::sql::command {
namespace {

constexpr int kMostHistory = 1000;
constexpr int kPollMilliseconds = 100;

volatile std::sig_atomic_t interrupted = 0;

bool take_interruption() {
  const bool was = interrupted != 0;
  if (was) interrupted = 0;
  return was;
}

/// The ranks, behind their launcher. They end when their input does, so they never outlive the shell.
class Job {
 public:
  explicit Job(std::span<char* const> command) {
    std::array<int, 2> in{};
    std::array<int, 2> out{};
    if (::pipe2(in.data(), O_CLOEXEC) != 0 || ::pipe2(out.data(), O_CLOEXEC) != 0)
      io::throw_file_error("make", "a pipe");
    const io::Descriptor its_input(in[0]);
    const io::Descriptor its_output(out[1]);
    requests_ = io::Descriptor(in[1]);
    answers_ = io::Descriptor(out[0]);
    process_ = ::fork();
    if (process_ < 0) io::throw_file_error("start", command[0]);
    if (process_ != 0) return;
    ::setpgid(0, 0);
    ::dup2(its_input.number(), STDIN_FILENO);
    ::dup2(its_output.number(), STDOUT_FILENO);
    ::execv(command[0], command.data());
    std::perror(command[0]);
    std::_Exit(EXIT_FAILURE);
  }

  /// If the job has ended, the next answer says so.
  void send(std::string_view text) const {
    for (ssize_t sent = 0; !text.empty() && sent >= 0;
         text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0))))
      sent = io::retry_interrupted([&] { return ::write(requests_.number(), text.data(), text.size()); });
  }

  enum class Outcome : std::uint8_t { answered, cancelled, ended };

  /// Prints what the driver does, up to the end of its answer.
  [[nodiscard]] Outcome relay_answer() const {
    bool cancelled = false;
    for (std::string text; !text.ends_with(kEndOfAnswer);) {
      if (const std::size_t lines = text.rfind('\n') + 1; lines > 0) {
        std::cout << std::string_view(text).substr(0, lines) << std::flush;
        text.erase(0, lines);
      }
      if (take_interruption()) {
        if (std::exchange(cancelled, true)) std::cerr << "\nstill cancelling; Ctrl-\\ leaves the shell";
        std::cerr << '\n';
        send(fmt::format("{}\n", kCancel));
      }
      pollfd ready{answers_.number(), POLLIN, 0};
      if (::poll(&ready, 1, kPollMilliseconds) <= 0) continue;
      std::array<char, 65536> block{};
      const ssize_t size = io::retry_interrupted([&] { return ::read(answers_.number(), block.data(), block.size()); });
      if (size <= 0) return Outcome::ended;
      text.append(block.data(), static_cast<std::size_t>(size));
      if (text.ends_with(kEndOfAnswer))
        std::cout << std::string_view(text).substr(0, text.size() - kEndOfAnswer.size()) << std::flush;
    }
    return cancelled ? Outcome::cancelled : Outcome::answered;
  }

  int finish() {
    requests_ = io::Descriptor();
    while (relay_answer() != Outcome::ended) {
    }
    int ending = 0;
    io::retry_interrupted([&] { return ::waitpid(process_, &ending, 0); });
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : EXIT_FAILURE;
  }

 private:
  io::Descriptor requests_;
  io::Descriptor answers_;
  pid_t process_ = 0;
};

/// Only its owner can read the file, as statements may hold secrets.
class History {
 public:
  History() {
    ::using_history();
    ::stifle_history(kMostHistory);
    if (path_.empty()) return;
    const io::Descriptor made(::open(path_.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
    ::read_history(path_.c_str());
  }

  void add(std::string entry) const {
    entry.erase(entry.find_last_not_of(" \n") + 1);
    ::add_history(entry.c_str());
    if (!path_.empty()) ::write_history(path_.c_str());
  }

 private:
  std::string path_ = variable("HOME") ? variable("HOME").value_or("") + "/.sluice_sql_history" : "";
};

bool is_farewell(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  return (tokens[0].is("QUIT") || tokens[0].is("EXIT")) && (tokens.size() == 2 || tokens[1].is(";"));
}

/// Lines, up to one that ends a statement. Nothing at the end of the input.
std::optional<std::string> read_entry() {
  std::string entry;
  for (;;) {
    const std::unique_ptr<char, void (*)(void*)> line(::readline(entry.empty() ? "sluice> " : "     -> "), std::free);
    if (take_interruption() && !line) {
      std::cout << '\n';
      entry.clear();
      continue;
    }
    if (!line) std::cout << '\n';
    if (!line || (entry.empty() && is_farewell(line.get()))) return std::nullopt;
    entry.append(line.get()) += '\n';
    const Script script = split_script(entry);
    if (!script.rest.empty()) continue;
    if (!script.statements.empty()) return entry;
    entry.clear();
  }
}

/// False if the job has ended.
bool run_entry(const Job& job, const std::string& entry) {
  for (const std::string_view statement : split_script(entry).statements) {
    const auto start = std::chrono::steady_clock::now();
    job.send(fmt::format("{}\n{}", statement.size(), statement));
    const Job::Outcome outcome = job.relay_answer();
    if (outcome != Job::Outcome::answered) return outcome == Job::Outcome::cancelled;
    std::cerr << fmt::format("{:.3f} s\n",
                             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return true;
}

}  // namespace

int run_shell(std::span<char* const> command) {
  Job job(command);
  (void)std::setlocale(LC_CTYPE, "");
  (void)std::signal(SIGPIPE, SIG_IGN);
  // Without SA_RESTART, so that Ctrl-C ends the wait for a key.
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = 1; };
  ::sigaction(SIGINT, &action, nullptr);

  if (job.relay_answer() == Job::Outcome::answered) {
    std::cerr << "End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D leaves.\n";
    const History history;
    while (const auto entry = read_entry()) {
      history.add(*entry);
      if (!run_entry(job, *entry)) break;
    }
  }
  return job.finish();
}

}  // namespace sluice::sql::command
