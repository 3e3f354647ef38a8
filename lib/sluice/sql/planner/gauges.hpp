// Adds up, on the driver, the rows and time that tasks measure for each operator of one run of a query.
#pragma once
#include <cstdint>

namespace sluice {
class Context;
}

namespace sluice::sql {

/// All queries share one accumulator, since an accumulator lives as long as its context.
class Gauges {
 public:
  struct Reading {
    std::uint64_t rows = 0;
    double seconds = 0;
  };

  explicit Gauges(const Context& context);
  Gauges(const Gauges&) = delete;
  Gauges& operator=(const Gauges&) = delete;
  ~Gauges();

  [[nodiscard]] std::uint64_t accumulator() const { return accumulator_; }
  [[nodiscard]] std::uint64_t query() const { return query_; }
  [[nodiscard]] Reading read(std::uint32_t gauge) const;

 private:
  std::uint64_t accumulator_;
  std::uint64_t query_;
};

}  // namespace sluice::sql
