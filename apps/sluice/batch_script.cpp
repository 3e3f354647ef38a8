#include "batch_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cctype>
#include <filesystem>

#include "sluice/base/error.hpp"

namespace sluice::command {
namespace {

bool is_plain(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").contains(static_cast<char>(c));
  });
}

bool is_control(unsigned char c) { return std::iscntrl(c) != 0; }

/// sbatch has quoting of its own, which cannot span lines.
std::string directive(const SbatchOption& option) {
  std::string words = "--" + option.name + (option.value ? "=" + *option.value : "");
  if (std::ranges::any_of(words, is_control))
    throw UsageError(
        fmt::format("Slurm cannot take a line break or another control character in {}", shell_word(words)));
  if (!is_plain(words))
    words = '"' + boost::replace_all_copy(boost::replace_all_copy(words, "\\", "\\\\"), "\"", "\\\"") + '"';
  return "#SBATCH " + words + '\n';
}

/// From any of Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. Zero is no limit.
std::uint64_t seconds_in(const std::string& time) {
  if (boost::iequals(time, "infinite") || boost::iequals(time, "unlimited") || time == "-1") return 0;
  const std::size_t dash = time.find('-');
  std::vector<std::string> fields;
  boost::split(fields, time.substr(dash + 1), boost::is_any_of(":"));
  if (dash == std::string::npos && fields.size() < 3) fields.insert(fields.begin(), "0");
  fields.insert(fields.begin(), dash == std::string::npos ? "0" : time.substr(0, dash));
  const auto is_number = [](const std::string& field) {
    return !field.empty() && field.size() < 10 && boost::all(field, boost::is_digit());
  };
  if (fields.size() > 4 || !std::ranges::all_of(fields, is_number))
    throw UsageError(fmt::format("--time: expected minutes, H:M:S or D-H, such as 90, 1:30:00 or 2-0, got '{}'", time));
  fields.resize(4, "0");
  return ((std::stoull(fields[0]) * 24 + std::stoull(fields[1])) * 60 + std::stoull(fields[2])) * 60 +
         std::stoull(fields[3]);
}

/// Stopping takes up to 25 s. Slurm may send the signal up to a minute early, so a short job gets less notice.
std::uint64_t seconds_of_notice(const std::optional<std::string>& time) {
  constexpr std::uint64_t kMost = 120;
  constexpr std::uint64_t kLeast = 15;
  const std::uint64_t limit = time ? seconds_in(*time) : 0;
  return limit == 0 ? kMost : std::clamp(limit / 4, kLeast, kMost);
}

/// Slurm expands the whole path, so a % in the folder must be doubled, and with a backslash nothing is expanded.
std::optional<std::string> usual_error_file(const std::vector<SbatchOption>& options) {
  const std::string folder = std::filesystem::absolute(find_option(options, "chdir").value_or("."));
  const std::string name = find_option(options, "array") ? "slurm-%A_%a.err" : "slurm-%j.err";
  if (folder.contains('\\')) return std::nullopt;
  return !folder.contains('%') ? name : boost::replace_all_copy(folder, "%", "%%") + '/' + name;
}

}  // namespace

std::optional<std::string> find_option(const std::vector<SbatchOption>& options, std::string_view name) {
  const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &SbatchOption::name);
  return found == options.rend() ? std::nullopt : std::optional(found->value.value_or(""));
}

std::string BatchScript::text() const {
  std::string script = "#!/bin/bash\n";
  for (const SbatchOption& option : options) script += directive(option);
  const auto by_default = [&](const SbatchOption& option, std::initializer_list<const char*> rivals = {}) {
    const auto given = [this](std::string_view flag) { return find_option(options, flag).has_value(); };
    if (!given(option.name) && std::ranges::none_of(rivals, given)) script += directive(option);
  };
  by_default({"ntasks-per-node", "1"}, {"ntasks", "ntasks-per-gpu"});
  by_default({"job-name", name});
  by_default({"chdir", std::filesystem::current_path()});
  if (const auto errors = usual_error_file(options)) by_default({"error", errors}, {"output"});
  by_default({"open-mode", "append"});
  by_default({"requeue", std::nullopt}, {"no-requeue"});
  by_default({"signal", fmt::format("B:USR1@{}", seconds_of_notice(find_option(options, "time")))});

  script += '\n';
  for (const auto& [variable, value] : variables) script += fmt::format("export {}={}\n", variable, shell_word(value));
  script += "exec";
  for (const std::string& word : command) script += ' ' + shell_word(word);
  return script + '\n';
}

std::string shell_word(std::string_view word) {
  if (is_plain(word)) return std::string(word);
  if (std::ranges::none_of(word, is_control))
    return '\'' + boost::replace_all_copy(std::string(word), "'", "'\\''") + '\'';
  std::string quoted = "$'";
  for (const char c : word) {
    const auto code = static_cast<unsigned char>(c);
    quoted += is_control(code) || c == '\'' || c == '\\' ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return quoted + '\'';
}

}  // namespace sluice::command
