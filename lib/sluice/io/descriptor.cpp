#include "sluice/io/descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "sluice/base/error.hpp"

namespace sluice::io {

void throw_file_error(std::string_view action, std::string_view path, std::string_view cause) {
  throw FileError(fmt::format("cannot {} '{}': {}", action, path, cause));
}

void throw_file_error(std::string_view action, std::string_view path, int error_number) {
  throw_file_error(action, path, std::generic_category().message(error_number));
}

Descriptor::~Descriptor() {
  if (is_open()) ::close(number_);
}

Descriptor Descriptor::open(const std::string& path, int flags) {
  const int number = retry_interrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); });
  if (number < 0) throw_file_error((flags & O_CREAT) != 0 ? "create" : "open", path);
  return Descriptor(number);
}

}  // namespace sluice::io
