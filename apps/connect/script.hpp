// Runs a PySpark script against the server. It is the driver's child, as only that node can reach the port.
#pragma once
#include <string>
#include <vector>

namespace sluice::connect::command {

/// Call it on every rank, before sluice::run.
void queue_signals_for_script();

/// Runs $PYSPARK_PYTHON with these words, passes signals on to it, and returns the status to exit with. The URL goes in
/// its environment, which other users cannot read.
[[nodiscard]] int run_script(const std::vector<std::string>& words, const std::string& url);

}  // namespace sluice::connect::command
