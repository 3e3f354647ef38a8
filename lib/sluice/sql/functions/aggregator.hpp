// The states of one aggregate function, for groups that are numbered from 0.
#pragma once
#include "sluice/sql/functions/evaluator.hpp"

namespace sluice::sql {

/// Vectors come in flat or constant. `groups` has a group for each of their rows, or is null if all are in group 0.
class Aggregator {
 public:
  virtual ~Aggregator() = default;

  /// The columns in which unfinished states travel.
  [[nodiscard]] virtual std::vector<Type> state_types() const = 0;

  /// Adds groups with no rows yet, up to `count` in all. With 0, it forgets them all but may keep the memory.
  virtual void resize(std::size_t count) = 0;
  virtual void add(const std::uint32_t* groups, Arguments args, std::size_t rows) = 0;
  /// The states come in the order of the rows that they were made from.
  virtual void merge(const std::uint32_t* groups, Arguments states, std::size_t rows) = 0;

  /// Appends a vector for each of state_types(), for a run of groups.
  virtual void states(std::size_t first, std::size_t count, std::vector<VectorPtr>& out) = 0;
  /// It leaves the states as they are, so more rows may be added afterwards.
  [[nodiscard]] virtual VectorPtr results(std::size_t first, std::size_t count) = 0;

  /// About the memory that it holds. It is asked after every batch.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
};

}  // namespace sluice::sql
