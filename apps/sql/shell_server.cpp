// The driver's half of the shell.
#include <chrono>
#include <future>
#include <iostream>

#include "runner.hpp"
#include "shell.hpp"

namespace sluice::sql::command {
namespace {

constexpr std::size_t kMostRows = 1000;
constexpr std::chrono::milliseconds kCancelAgain{50};

}  // namespace

void serve_shell(Runner& runner) {
  runner.limit_tables(kMostRows);
  std::cin.tie(nullptr);  // another thread prints while this one reads
  std::cout << kEndOfAnswer << std::flush;
  std::future<void> running;
  // A statement may run many jobs, or be about to start its first.
  const auto stop = [&] {
    while (running.valid() && running.wait_for(kCancelAgain) == std::future_status::timeout) runner.session().cancel();
  };
  for (std::string line; std::getline(std::cin, line);) {
    if (line == kCancel) {
      stop();
      continue;
    }
    std::string text(std::stoul(line), ' ');
    if (!std::cin.read(text.data(), std::ssize(text))) break;
    if (running.valid()) running.get();
    running = std::async(std::launch::async, [&runner, text = std::move(text)] {
      runner.run_statement(text);
      std::cout << kEndOfAnswer << std::flush;
    });
  }
  stop();
}

}  // namespace sluice::sql::command
