#include "banner_filter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <string>
#include <string_view>

#include "sluice/base/units.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

constexpr std::string_view kRule = "--------------------------------------------------------------------------\n";

/// Other banners stay, as they explain why mpirun could not start.
constexpr std::array<std::string_view, 5> kPhrases{
    "Primary job  terminated normally", "detected that one or more processes exited with non-zero status",
    "noticed that process rank", "has exited due to process rank", "MPI_ABORT was invoked"};

// A banner arrives a line at a time, so text after an opening rule is held back, within these limits.
constexpr int kLongestPauseMilliseconds = 500;
constexpr std::size_t kLongestBanner = 4 * kKiB;

/// Returns the position of the last rule that may yet open a banner, or npos.
std::size_t erase_banners(std::string& text) {
  std::size_t top = text.find(kRule);
  while (top != std::string::npos) {
    const std::size_t bottom = text.find(kRule, top + kRule.size());
    if (bottom == std::string::npos) return text.size() - top < kLongestBanner ? top : std::string::npos;
    const std::string_view body = std::string_view(text).substr(top, bottom - top);
    if (std::ranges::any_of(kPhrases, [body](auto phrase) { return body.contains(phrase); })) {
      text.erase(top, bottom + kRule.size() - top);
      top = text.find(kRule, top);
    } else {
      top = bottom;
    }
  }
  return top;
}

/// Moves up to `most` bytes from the front of `text` to standard error.
void pass_on(std::string& text, std::size_t most = std::string::npos) {
  (void)std::fwrite(text.data(), 1, std::min(most, text.size()), stderr);
  text.erase(0, most);
}

void relay(int source) {
  // A closed standard error must fail the write, and not end the supervisor.
  sigset_t broken_pipe;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  std::array<char, 64 * kKiB> buffer{};
  std::string held;
  for (ssize_t size = 0; (size = ::read(source, buffer.data(), buffer.size())) > 0;) {
    held.append(buffer.data(), static_cast<std::size_t>(size));
    pass_on(held, erase_banners(held));
    pollfd more{.fd = source, .events = POLLIN, .revents = 0};
    if (!held.empty() && ::poll(&more, 1, kLongestPauseMilliseconds) == 0) pass_on(held);
  }
  pass_on(held);
  ::close(source);
}

}  // namespace

BannerFilter::BannerFilter() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  input_ = ends[1];
  relay_ = std::thread(relay, ends[0]);
}

BannerFilter::~BannerFilter() {
  ::close(input_);
  relay_.join();
}

}  // namespace sluice::command
