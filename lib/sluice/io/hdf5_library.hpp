// Safe use of the HDF5 C library: one thread at a time, no printed error stacks, no leaked identifiers.
#pragma once
#include <hdf5.h>

#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include "sluice/base/error.hpp"
#include "sluice/base/function_ref.hpp"

namespace sluice::io {

/// Hold one around every use of HDF5, which is often built without thread safety. May be nested.
/// While it is held, HDF5 prints no errors; the program's own setting comes back afterwards.
class Hdf5Lock {
 public:
  Hdf5Lock();
  Hdf5Lock(const Hdf5Lock&) = delete;
  Hdf5Lock& operator=(const Hdf5Lock&) = delete;
  ~Hdf5Lock();

 private:
  std::scoped_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// Owns an identifier of any kind, or the negative result of a failed call. The destructor takes the lock itself.
class Hdf5Handle {
 public:
  explicit Hdf5Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Hdf5Handle(Hdf5Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Hdf5Handle& operator=(Hdf5Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Handle();

  [[nodiscard]] hid_t id() const { return id_; }
  [[nodiscard]] hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }
  [[nodiscard]] bool is_valid() const { return id_ >= 0; }

 private:
  hid_t id_;
};

/// The root cause of the call that just failed, on one line. Call it before any other HDF5 function.
[[nodiscard]] std::string hdf5_failure();

/// A cause alone. naming_hdf5_errors() adds the file and what was being done.
class Hdf5Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class Result>
Result hdf5_checked(Result result) {
  if (result < 0) throw Hdf5Error(hdf5_failure());
  return result;
}

/// Turns an Hdf5Error from `body` into a FileError: "cannot ACTION 'PATH': CAUSE".
void naming_hdf5_errors(std::string_view action, std::string_view path, FunctionRef<void()> body);

/// For the calls that fill a buffer and return the text's length.
[[nodiscard]] std::string hdf5_text(FunctionRef<ssize_t(char*, std::size_t)> get);

}  // namespace sluice::io
