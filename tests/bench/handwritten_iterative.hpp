// The hand-written workloads that run on loaded data.
#pragma once
#include <functional>
#include <string>

/// Loads the input of pagerank, kmeans or logreg, and returns the work that is to be timed.
std::function<double()> prepare_iterative(const std::string& workload, const std::string& folder);
