#include "sluice/io/hdf5_library.hpp"

#include <algorithm>

#include "sluice/io/descriptor.hpp"

namespace sluice::io {
namespace {
std::recursive_mutex library_mutex;

// A parallel HDF5 that starts while MPI is running makes MPI calls of its own, on whichever task thread first uses it.
// Starting it before main() avoids that, and costs nothing to programs that do not link this file.
// Its clean-up at exit is left out: HDF5 1.10 crashes there on a file that it failed to close, as on a full disk.
[[maybe_unused]] const herr_t started_before_mpi = (H5dont_atexit(), H5open());
}  // namespace

Hdf5Lock::Hdf5Lock() : lock_(library_mutex) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Lock::~Hdf5Lock() {
  // A thread-safe HDF5 keeps errors for each thread, and cannot shut down cleanly while any are left.
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
}

Hdf5Handle::~Hdf5Handle() {
  if (!is_valid()) return;
  const Hdf5Lock lock;
  H5Idec_ref(id_);
}

void naming_hdf5_errors(std::string_view action, std::string_view path, FunctionRef<void()> body) {
  try {
    body();
  } catch (const Hdf5Error& error) {
    throw_file_error(action, path, error.what());
  }
}

std::string hdf5_text(FunctionRef<ssize_t(char*, std::size_t)> get) {
  std::string text(static_cast<std::size_t>(hdf5_checked(get(nullptr, 0))), '\0');
  hdf5_checked(get(text.data(), text.size() + 1));
  return text;
}

std::string hdf5_failure() {
  std::string cause = "HDF5 gives no reason";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  std::ranges::replace(cause, '\n', ' ');
  return cause;
}

}  // namespace sluice::io
