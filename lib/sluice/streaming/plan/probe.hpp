// Learns about rows while they pass through a plan that is run anyway, so that it takes no job of its own.
#pragma once
#include <limits>

#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice {
class Context;
}

namespace sluice::streaming {

inline constexpr std::int64_t kDawn = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

/// Of the values that are not null.
struct Extent {
  std::uint64_t count = 0;
  std::int64_t least = kNever;
  std::int64_t greatest = kDawn;

  void add(const Extent& other);
};

/// It serves one place in a plan. A partition counts once, however often it is computed.
class Probe {
 public:
  explicit Probe(const Context& context);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  /// The same rows and columns. `values` are BIGINTs or timestamps.
  [[nodiscard]] sql::PlanPtr watch(const sql::PlanPtr& plan, const sql::Exprs& values) const;
  /// The same table. Its rows are counted before a scan filters them, and nothing is decoded for that.
  [[nodiscard]] sql::TablePtr watch(sql::TablePtr table) const;

  [[nodiscard]] std::uint64_t rows() const;
  /// Of one of the `values`.
  [[nodiscard]] Extent extent(std::size_t index) const;

 private:
  std::uint64_t accumulator_;
  std::uint64_t id_;
};

}  // namespace sluice::streaming
