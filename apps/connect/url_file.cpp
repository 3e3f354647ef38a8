#include "url_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "sluice/base/process.hpp"
#include "sluice/base/variables.hpp"
#include "sluice/io/descriptor.hpp"

namespace sluice::connect::command {

UrlFile::UrlFile(const std::string& url) {
  const std::string line = url + '\n';
  int failure = 0;
  for (const std::string& folder : {std::string("."), variable("HOME").value_or("."), std::string("/tmp")}) {
    path_ = (std::filesystem::absolute(folder) / ("sluice-connect-" + random_hex(4) + ".url")).lexically_normal();
    const io::Descriptor file(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    struct stat made{};
    errno = EPERM;  // for a file system that ignores the mode
    if (file.is_open() && ::fstat(file.number(), &made) == 0 && (made.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
        ::write(file.number(), line.data(), line.size()) == std::ssize(line))
      return;
    failure = errno;
    if (file.is_open()) ::unlink(path_.c_str());
  }
  io::throw_file_error("write a private file, such as", path_, failure);
}

UrlFile::~UrlFile() { ::unlink(path_.c_str()); }

}  // namespace sluice::connect::command
