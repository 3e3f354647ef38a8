// Owned file descriptors, and the errors of system calls.
#pragma once
#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace sluice::io {

/// Throws FileError: "cannot ACTION 'PATH': CAUSE".
[[noreturn]] void throw_file_error(std::string_view action, std::string_view path, std::string_view cause);
[[noreturn]] void throw_file_error(std::string_view action, std::string_view path, int error_number = errno);

/// Repeats a system call for as long as signals interrupt it.
template <class Call>
auto retry_interrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  /// Opens with open(2)'s `flags`. A new file gets the permissions that the umask allows.
  [[nodiscard]] static Descriptor open(const std::string& path, int flags);

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

}  // namespace sluice::io
