// What aggregate functions are built from.
#pragma once
#include <algorithm>

#include "sluice/sql/functions/aggregator.hpp"
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// Up to so many, neighbouring rows are often in the same group.
inline constexpr std::size_t kFewGroups = 64;

/// The groups from `begin` up to `end`. In a sequence of runs, neither ever decreases.
struct GroupRun {
  std::uint32_t begin;
  std::uint32_t end;
};

/// An aggregator that can serve a window's frames in linear time.
class SlidingAggregator : public Aggregator {
 public:
  [[nodiscard]] virtual bool can_slide() const { return true; }
  /// Replaces its groups by one for each run of them. They take no more rows until resize(0).
  virtual void slide(std::span<const GroupRun> runs) = 0;
};

/// As SlidingAggregator::slide(), for an associative `combine(earlier, later)`. A run is a suffix of the states before
/// some point, which are folded backwards once, and then those after it, which are folded as the runs reach them.
template <class State, class Combine>
void slide_states(std::vector<State>& states, std::span<const GroupRun> runs, const State& empty, Combine combine) {
  std::vector<State> slid(runs.size());
  std::size_t middle = 0;
  std::size_t reached = 0;
  State after = empty;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto [begin, end] = runs[i];
    if (begin > middle) {
      for (std::size_t at = end; at > begin + 1; --at) states[at - 2] = combine(states[at - 2], states[at - 1]);
      middle = reached = end;
      after = empty;
    }
    for (; reached < end; ++reached) after = combine(after, states[reached]);
    slid[i] = begin < middle ? combine(states[begin], after) : after;
  }
  states = std::move(slid);
}

/// The rows of an aggregator's input that count, as flat vectors.
class PresentRows {
 public:
  /// Leaves out those with a null in any vector from `first_checked` on.
  PresentRows(const std::uint32_t* all_groups, Arguments vectors, std::size_t rows, std::size_t first_checked = 0);

  [[nodiscard]] std::uint32_t group(std::size_t row) const { return groups == nullptr ? 0 : groups[row]; }
  template <class T>
  [[nodiscard]] const T* values(std::size_t column = 0) const {
    return columns[column]->values<T>();
  }

  const std::uint32_t* groups;
  std::vector<VectorPtr> columns;
  std::size_t size;

 private:
  std::vector<std::uint32_t> kept_;
};

/// Which groups have had no row. Groups are mostly met in the order of their numbers, so it touches only the newest.
class EmptyGroups {
 public:
  void resize(std::size_t count);
  void fill(const PresentRows& rows);
  void slide(std::span<const GroupRun> runs);
  /// Makes null the rows of `out` that stand for empty groups, counting from group `first`.
  void set_nulls(std::size_t first, Vector& out) const;

 private:
  void settle();

  std::vector<std::uint8_t> empty_;
  std::uint32_t settled_ = 0;  // no group before it is empty
};

template <class T>
[[nodiscard]] NewVector vector_from(const Type& type, const std::vector<T>& values, std::size_t first,
                                    std::size_t count) {
  NewVector out = make_vector(type, count);
  std::copy_n(values.data() + first, count, out->values<T>());
  return out;
}

using MakeAggregator = std::function<std::unique_ptr<Aggregator>(const Expr& call, const Environment&)>;

/// `usage` starts with its name.
Function& add_aggregate(Functions& functions, std::string_view usage, std::string_view summary, std::size_t least_args,
                        std::size_t most_args, decltype(Function::bind) bind, MakeAggregator aggregator);

}  // namespace sluice::sql
