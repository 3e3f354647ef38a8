#include "sluice/io/subprocess.hpp"

#include <fcntl.h>

#include <future>

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"
#include "sluice/io/descriptor.hpp"

namespace sluice::test {
namespace {

io::Command shell(const std::string& script) { return {{"sh", "-c", script}}; }

Strings run(const io::Command& command, std::string_view input = "") {
  Strings lines;
  io::Subprocess child(command, [&](auto batch) { lines.insert(lines.end(), batch.begin(), batch.end()); }, [] {});
  for (std::size_t done = 0; done < input.size(); done += 1000) child.write(input.substr(done, 1000));
  child.finish();
  return lines;
}

TEST_CASE("more than the pipes hold passes through children on several threads") {
  std::mt19937 random(6);
  const std::string text = random_text(random, 1'000'000, "abcdefghijklmnopqrstuvwxyz\r\n");
  std::vector<std::future<Strings>> results(3);
  for (auto& result : results) result = std::async(std::launch::async, [&] { return run({{"cat"}}, text); });
  const Strings expected = model_lines(text);
  for (auto& result : results) CHECK((result.get() == expected));
}

TEST_CASE("a child may close either pipe early") {
  const std::string input = "first\n" + std::string(2'000'000, 'x');
  CHECK(run({{"head", "-n", "1"}}, input) == Strings{"first"});
  CHECK(run(shell("exec <&-; sleep 0.05; printf late"), input) == Strings{"late"});
  CHECK(run(shell("exec cat >/dev/null"), input).empty());
}

TEST_CASE("a child gets its arguments as they are, and the added variables") {
  CHECK(run({{"printf", "%s\n", "two words", "$HOME", ""}}) == Strings{"two words", "$HOME", ""});
  CHECK(run({{"printenv", "HOME", "ADDED", "PATH"}, {{"HOME", "/elsewhere"}, {"ADDED", "a=b"}}}) ==
        Strings{"/elsewhere", "a=b", std::getenv("PATH")});
}

TEST_CASE("a child inherits no stray descriptor") {
  const io::Descriptor file = io::Descriptor::open("/dev/null", O_RDONLY);
  const io::Descriptor stray(::fcntl(file.number(), F_DUPFD, 100));
  CHECK(run(shell("test -e /proc/self/fd/" + std::to_string(stray.number()) + " || echo closed")) == Strings{"closed"});
}

TEST_CASE("a command that fails is named, with how it ended") {
  CHECK(error_of([] { return run(shell("exit 3")); }) == "command `sh -c exit 3` exited with status 3");
  CHECK(mentions(error_of([] { return run(shell("kill -TERM $$")); }), "killed by signal 15"));
  CHECK(mentions(error_of([] { return run({{"sluice-no-such-program"}}); }), "`sluice-no-such-program`: No such file"));
  CHECK_THROWS_AS(run({}), UsageError);
}

TEST_CASE("cancelling ends the wait and the child") {
  struct Cancelled {};
  const std::size_t input_size = GENERATE(0, 1'000'000);
  for (const char* script : {"echo $$; exec sleep 60", "echo $$; exec sleep 60 >&-"}) {
    pid_t pid = 0;
    const auto note_pid = [&](auto lines) { pid = std::stoi(std::string(lines.front())); };
    const auto cancel_once_started = [&] {
      if (pid != 0) throw Cancelled{};
    };
    const auto feed = [&] {
      io::Subprocess child(shell(script), note_pid, cancel_once_started);
      child.write(std::string(input_size, 'x'));
      child.finish();
    };
    CHECK_THROWS_AS(feed(), Cancelled);
    CHECK(!std::filesystem::exists("/proc/" + std::to_string(pid)));
  }
}

}  // namespace
}  // namespace sluice::test
