#include "sluice/io/rename.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "sluice/io/descriptor.hpp"
#include "sluice/io/output_names.hpp"

namespace sluice::io {
namespace {

/// Returns 0 or the error number.
int rename_with(unsigned flags, const std::string& from, const std::string& to) {
  return ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0 ? 0 : errno;
}

bool lacks_flags(int error) { return error == EINVAL || error == ENOSYS || error == EOPNOTSUPP; }

[[noreturn]] void throw_rename_error(const std::string& from, const std::string& to, int error) {
  throw_file_error("rename '" + from + "' to", to, error);
}

/// Makes an empty file or folder, unless the name is taken.
bool claim_name(const std::string& path, bool as_folder) {
  const int result =
      as_folder ? ::mkdir(path.c_str(), 0700) : ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (result < 0 && errno != EEXIST) throw_file_error("create", path);
  if (result >= 0 && !as_folder) ::close(result);
  return result >= 0;
}

}  // namespace

void rename_over(const std::string& from, const std::string& to) {
  if (const int error = rename_with(0, from, to)) throw_rename_error(from, to, error);
}

bool rename_if_absent(const std::string& from, const std::string& to) {
  const int error = rename_with(RENAME_NOREPLACE, from, to);
  if (lacks_flags(error)) return rename_if_absent_in_steps(from, to);
  if (error != 0 && error != EEXIST) throw_rename_error(from, to, error);
  return error == 0;
}

void exchange_paths(const std::string& from, const std::string& to) {
  const int error = rename_with(RENAME_EXCHANGE, from, to);
  if (lacks_flags(error)) return exchange_paths_in_steps(from, to);
  if (error != 0) throw_rename_error(from, to, error);
}

bool rename_if_absent_in_steps(const std::string& from, const std::string& to) {
  struct stat status = {};
  if (::lstat(from.c_str(), &status) != 0) throw_rename_error(from, to, errno);
  const bool is_folder = S_ISDIR(status.st_mode);
  if (!is_folder && ::link(from.c_str(), to.c_str()) == 0) {
    ::unlink(from.c_str());
    return true;
  }
  if (!claim_name(to, is_folder)) return false;
  // This replaces a folder only while it is empty, so whatever someone else has put there is safe.
  const int error = rename_with(0, from, to);
  if (error == 0) return true;
  if (error == ENOTEMPTY || error == EEXIST) return false;
  std::remove(to.c_str());
  throw_rename_error(from, to, error);
}

void exchange_paths_in_steps(const std::string& from, const std::string& to) {
  // In plain sight and outside any staging folder, so that after a crash it is found and nothing cleans it away.
  const std::string aside = to + ".replaced-" + unique_suffix();
  rename_over(to, aside);
  if (const int error = rename_with(0, from, to)) {
    rename_over(aside, to);
    throw_rename_error(from, to, error);
  }
  rename_over(aside, from);
}

}  // namespace sluice::io
