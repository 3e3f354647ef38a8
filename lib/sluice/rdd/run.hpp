// Starting and ending a Sluice program.
#pragma once
#include <type_traits>

#include "sluice/base/function_ref.hpp"
#include "sluice/comm/handle.hpp"

namespace sluice {

class Context;

namespace rdd {

[[nodiscard]] int run_program(int argc, char** argv, FunctionRef<int(Context&)> driver);
[[nodiscard]] int run_embedded(comm::Handle communicator, FunctionRef<int(Context&)> driver);

template <class Driver>
int status_of(Driver& driver, Context& context) {
  if constexpr (std::is_void_v<std::invoke_result_t<Driver&, Context&>>) {
    driver(context);
    return 0;
  } else {
    return driver(context);
  }
}

}  // namespace rdd

/// Every rank calls this. Rank 0 runs driver(Context&), and the others serve its tasks until it returns. All ranks
/// then return the same exit status: the driver's result if it has one, or 1 after printing an exception that it
/// let through. Code before this call runs on every rank, and is the place to set globals that tasks read.
template <class Driver>
[[nodiscard]] int run(int argc, char** argv, Driver&& driver) {
  return rdd::run_program(argc, argv, [&driver](Context& context) { return rdd::status_of(driver, context); });
}

/// The same, for an MPI application that is already running: every rank of its `communicator`, an MPI_Comm, calls this,
/// any number of times. No other thread may call MPI meanwhile. Signals are left to the application.
template <class Driver>
[[nodiscard]] int run(comm::Handle communicator, Driver&& driver) {
  return rdd::run_embedded(communicator, [&driver](Context& context) { return rdd::status_of(driver, context); });
}

}  // namespace sluice
