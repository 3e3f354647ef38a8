// Runs a PySpark script against the server. It is the driver's child, as only that node can reach the port.
#pragma once
#include <string>
#include <vector>

namespace sluice::connect::command {

/// Call it on every rank, before sluice::run.
void queue_signals_for_script();

/// The script, and the modules, packages and archives on $PYTHONPATH. A function travels by name, so saved work would
/// not otherwise show that its code has changed.
[[nodiscard]] std::vector<std::string> sources_of(const std::string& script);

/// Runs $PYSPARK_PYTHON with these words, passes signals on to it, and returns the status to exit with. The URL goes in
/// its environment, which other users cannot read.
[[nodiscard]] int run_script(const std::vector<std::string>& words, const std::string& url);

}  // namespace sluice::connect::command
