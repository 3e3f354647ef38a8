#include "python.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>
#include <fstream>
#include <optional>
#include <sstream>

#include "sluice/base/variables.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {
namespace fs = std::filesystem;

/// The entries of a variable such as PATH, made absolute.
std::vector<std::string> folders_in(const char* name) {
  std::vector<std::string> folders;
  std::istringstream list(variable(name).value_or(""));
  for (std::string folder; std::getline(list, folder, ':');)
    folders.push_back(folder.empty() ? fs::current_path() : fs::absolute(folder));
  return folders;
}

/// Links are not followed, as a virtual environment is known by the path of its interpreter.
std::optional<std::string> find_python() {
  if (const auto chosen = variable("PYSPARK_PYTHON")) return fs::absolute(find_program(*chosen));
  constexpr const char* kProbe = "import importlib.util as u; raise SystemExit(u.find_spec('pyspark') is None)";
  for (const std::string& folder : folders_in("PATH")) {
    std::string python = fs::path(folder) / "python3";
    if (::access(python.c_str(), X_OK) == 0 && ask({python, "-c", kProbe}).status == 0) return python;
  }
  return std::nullopt;
}

/// A module is found through its folder, and an archive or a folder is searched itself.
std::string search_entry_for(const std::string& file) {
  if (::access(file.c_str(), R_OK) != 0)
    throw UsageError(fmt::format("--py-files: cannot read '{}': {}", file, std::generic_category().message(errno)));
  const fs::path path = fs::absolute(file).lexically_normal();
  return path.extension() == ".py" ? path.parent_path() : path;
}

std::string find_server() {
  const fs::path beside = own_path().replace_filename("sluice-connect");
  if (exists(beside)) return beside;
  if (is_on_path(beside.filename())) return find_program(beside.filename());
  throw UsageError("PySpark needs sluice-connect, which has not been built; run launch/build");
}

std::vector<std::string> server_words(const std::optional<std::string>& python, std::vector<std::string> module_path,
                                      const std::vector<std::string>& py_files) {
  std::vector<std::string> words{find_server()};
  if (python) append(words, {"--python", *python});
  for (const std::string& file : py_files) module_path.push_back(search_entry_for(file));
  for (const std::string& entry : module_path)
    if (entry.contains(':')) throw UsageError(fmt::format("PYTHONPATH cannot hold '{}', as it has a colon", entry));
  append(module_path, folders_in("PYTHONPATH"));
  if (!module_path.empty()) append(words, {"--python-path", fmt::to_string(fmt::join(module_path, ":"))});
  return words;
}

}  // namespace

void add_py_files_flag(CLI::App& command, std::vector<std::string>& files) {
  command.add_option("--py-files", files, "Modules, folders and zip files that Python may import, on every rank")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
}

std::vector<std::string> server_words(const std::vector<std::string>& py_files) {
  return server_words(find_python(), {}, py_files);
}

bool is_pyspark_script(const std::string& program) {
  if (!program.ends_with(".py")) return false;
  if (!is_on_path(program)) return true;
  // An executable one may be a wrapper, which every rank is to run.
  std::string text;
  std::getline(std::ifstream(find_program(program)), text, '\0');
  return !text.starts_with("#!") || boost::icontains(text, "spark");
}

std::vector<std::string> with_server_if_needed(std::vector<std::string> words,
                                               const std::vector<std::string>& py_files) {
  std::string& script = words.front();
  if (!is_pyspark_script(script)) {
    if (!py_files.empty()) throw UsageError(fmt::format("--py-files is for a PySpark script, and not '{}'", script));
    return words;
  }
  if (!fs::exists(script) && is_on_path(script)) script = find_program(script);
  if (::access(script.c_str(), R_OK) != 0) throw CannotRun(script.contains('/') ? script : "./" + script, errno);
  const std::optional<std::string> python = find_python();
  if (!python)
    throw UsageError("no python3 on PATH has pyspark; install it, set PYSPARK_PYTHON, or run this under launch/env");
  std::vector<std::string> command = server_words(python, {fs::canonical(script).parent_path()}, py_files);
  command.emplace_back("--");
  append(command, words);
  return command;
}

}  // namespace sluice::command
