// Starting and ending a Sluice program.
#pragma once
#include <type_traits>

#include "sluice/base/function_ref.hpp"

namespace sluice {

class Context;

namespace rdd {
[[nodiscard]] int run_program(int argc, char** argv, FunctionRef<int(Context&)> driver);
}

/// Every rank calls this. Rank 0 runs driver(Context&), and the others serve its tasks until it returns. All ranks
/// then return the same exit status: the driver's result if it has one, or 1 after printing an exception that it
/// let through. Code before this call runs on every rank, and is the place to set globals that tasks read.
template <class Driver>
[[nodiscard]] int run(int argc, char** argv, Driver&& driver) {
  return rdd::run_program(argc, argv, [&driver](Context& context) -> int {
    if constexpr (std::is_void_v<std::invoke_result_t<Driver&, Context&>>) {
      driver(context);
      return 0;
    } else {
      return driver(context);
    }
  });
}

}  // namespace sluice
