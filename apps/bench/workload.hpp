// What sluice-bench can time.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <sluice/sluice.hpp>
#include <string>
#include <variant>

using Result = std::variant<std::int64_t, double>;
using Timed = std::function<Result()>;

struct Bench {
  /// Runs it once, and prints its line.
  Result time(const std::string& name, const Timed& timed) const;  // NOLINT(*-nodiscard)

  sluice::Context& context;
  std::string folder = {};
  double scale = 1;
};

/// Define one at namespace scope. `prepare` loads whatever is not to be timed, and returns what is.
struct Workload {
  using Prepare = std::function<Timed(const Bench&)>;
  Workload(const char* name, Prepare prepare) { all().emplace(name, std::move(prepare)); }

  static std::map<std::string, Prepare>& all() {
    static std::map<std::string, Prepare> workloads;
    return workloads;
  }
};
