#include "slurm_record.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "system.hpp"

namespace sluice::command {
namespace {

std::string first_word(const std::string& text) { return text.substr(0, text.find(' ')); }

/// For a field that is not the first of its `line`. Only lines with no text of the user's are safe to search.
std::string later_field(const std::string& line, const std::string& name) {
  const std::size_t at = line.find(' ' + name + '=');
  return at == std::string::npos ? "" : first_word(line.substr(at + name.size() + 2));
}

JobRecord parse_job(std::string_view record) {
  const std::string state = slurm_field(record, "JobState");
  int code = 0;
  int signal = 0;
  std::istringstream ending(later_field(slurm_field(record, "Requeue"), "ExitCode"));
  (ending >> code).ignore() >> signal;
  return {.id = first_word(slurm_field(record, "JobId")),
          .state = first_word(state),
          .reason = later_field(state, "Reason"),
          .status = code == 0 && signal != 0 ? kSignalStatusBase + signal : code,
          .output = slurm_field(record, "StdOut"),
          .errors = slurm_field(record, "StdErr")};
}

}  // namespace

std::string slurm_field(std::string_view record, std::string_view name) {
  std::istringstream lines{std::string(record)};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos && boost::trim_copy(line.substr(0, equals)) == name)
      return boost::trim_left_copy(line.substr(equals + 1));
  }
  return "";
}

bool JobRecord::has_ended() const {
  constexpr std::array kFinal{"COMPLETED", "FAILED",    "CANCELLED", "TIMEOUT",      "NODE_FAIL",
                              "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return std::ranges::contains(kFinal, state);
}

std::vector<JobRecord> parse_jobs(std::string_view text) {
  std::vector<JobRecord> jobs;
  while (text.starts_with("JobId=")) {
    const std::size_t end = std::min(text.find("\nJobId="), text.size() - 1) + 1;
    jobs.push_back(parse_job(text.substr(0, end)));
    text.remove_prefix(end);
  }
  return jobs;
}

}  // namespace sluice::command
