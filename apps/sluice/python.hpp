// What sluice-connect is told, so that every rank has the submitter's Python and modules.
#pragma once
#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace sluice::command {

void add_py_files_flag(CLI::App& command, std::vector<std::string>& files);

/// The command that starts a server. Throws UsageError if that has not been built.
[[nodiscard]] std::vector<std::string> server_words(const std::vector<std::string>& py_files);

/// Whether a PROGRAM is for a server to run.
[[nodiscard]] bool is_pyspark_script(const std::string& program);

/// PROGRAM and its ARGS as they are, or for a PySpark script, the command that runs it against a server.
[[nodiscard]] std::vector<std::string> with_server_if_needed(std::vector<std::string> words,
                                                             const std::vector<std::string>& py_files);

}  // namespace sluice::command
