// Questions about an analyzed plan that need no job.
#pragma once
#include <set>

#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

/// The paths of the files that it reads, those behind caches and in subqueries too.
[[nodiscard]] std::set<std::string> input_files(const Plan& plan);

/// Whether it is just rows that the driver has.
[[nodiscard]] bool is_local(const Plan& plan);

/// Equal for plans that differ at most in the names and ids of their columns.
[[nodiscard]] std::string fingerprint(const Plan& plan);

}  // namespace sluice::sql
