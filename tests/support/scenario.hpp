// Whole programs, for the test scripts that watch a job from outside: sluice-scenarios NAME ARGS...
#pragma once
#include <functional>
#include <sluice/sluice.hpp>
#include <string>
#include <vector>

namespace sluice::test {

using Arguments = std::vector<std::string>;

/// Define one at namespace scope. Its function is the driver's.
struct Scenario {
  Scenario(const char* name, void (*driver)(Context&, const Arguments&)) noexcept;
};

}  // namespace sluice::test
