// The report for a terminal.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "sluice/base/units.hpp"
#include "sluice/monitor/diagnosis.hpp"
#include "sluice/monitor/report.hpp"
#include "sluice/monitor/wording.hpp"

namespace sluice::monitor {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kMostGroups = 15;

std::string paragraph(const std::string& text, std::size_t indent) {
  std::string lines;
  std::string line;
  std::istringstream words(printable(text));
  const auto end_line = [&] { lines += std::string(indent, ' ') + std::exchange(line, {}) + '\n'; };
  for (std::string word; words >> word;) {
    if (!line.empty() && indent + line.size() + word.size() >= kWidth) end_line();
    line += (line.empty() ? "" : " ") + word;
  }
  end_line();
  return lines;
}

std::string table_of(const Run& run, const std::vector<StageGroup>& groups) {
  const auto row = [](const auto&... cells) {
    return fmt::format("{:>11} {:>5} {:>6} {:>7} {:>11} {:>11} {:>10} {:>10}  {}\n", cells...);
  };
  const auto size = [](std::uint64_t bytes) { return bytes == 0 ? "-" : format_size(bytes); };
  std::string text = row("Time", "Share", "Stages", "Tasks", "Median task", "Slowest", "Shuffled", "Spilled", "Name");
  for (std::size_t i = 0; i < std::min(groups.size(), kMostGroups); ++i) {
    const StageGroup& group = groups[i];
    std::vector<double> seconds;
    for (const Stage* stage : group.stages)
      for (const Task& task : stage->tasks)
        if (task.succeeded()) seconds.push_back(task.seconds());
    const bool none = seconds.empty();
    const Spread tasks = spread_of(std::move(seconds));
    text += row(format_seconds(group.seconds), format_share(group.seconds, run.seconds), group.stages.size(),
                group.tasks, none ? "-" : format_seconds(tasks.median), none ? "-" : format_seconds(tasks.max),
                size(group.total.shuffle_write_bytes), size(group.total.spill_bytes), printable(group.name));
  }
  if (groups.size() > kMostGroups) text += fmt::format("and {} more\n", groups.size() - kMostGroups);
  return text;
}

std::string describe_stream(const std::string& name, const std::vector<event::BatchEnded>& batches) {
  std::vector<double> seconds;
  std::uint64_t rows = 0;
  std::uint64_t late = 0;
  for (const event::BatchEnded& batch : batches) {
    seconds.push_back(batch.seconds);
    rows += batch.input_rows;
    late += batch.late_rows;
  }
  const Spread times = spread_of(std::move(seconds));
  const event::BatchEnded& last = batches.back();
  return fmt::format(
      "The stream {} read {}, {} of them late, in batches {} to {}. The median batch took {}, and the "
      "slowest {}. Its state ended at {} in {}{}.",
      name, counted(rows, "row"), late, batches.front().batch, last.batch, format_seconds(times.median),
      format_seconds(times.max), counted(last.state_rows, "row"), format_size(last.state_bytes),
      last.watermark.empty() ? "" : ", and its watermark at " + last.watermark);
}

}  // namespace

std::string summary_of(const Run& run) {
  const std::vector<StageGroup> groups = group_stages(run);
  const Diagnosis diagnosis = diagnose(run, groups);
  std::string text = printable(fmt::format("{}", fmt::join(run.about.command, " "))) + '\n';
  text +=
      paragraph(fmt::format("{} on {} with {}: {}. {}, {} and {}; the slots were {} busy.", format_seconds(run.seconds),
                            counted(run.about.slots.size(), "rank"), counted(run.slots_at(-1), "slot"), run.outcome(),
                            counted(run.jobs.size(), "job"), counted(run.stages.size(), "stage"),
                            counted(run.attempts(), "task"), format_share(utilisation(run), 1)),
                0);
  for (const auto& [id, stage] : run.stages) {
    if (stage.state != State::unfinished) continue;
    text += paragraph(fmt::format("At the log's end, stage {} ({}) had done {} of {} in {}.", id, stage.about.name,
                                  stage.done, counted(stage.about.tasks, "task"), format_seconds(stage.seconds())),
                      0);
  }
  for (const auto& [name, batches] : run.streams) text += paragraph(describe_stream(name, batches), 0);

  text += '\n' + paragraph(diagnosis.headline, 0);
  if (diagnosis.findings.empty()) text += "No problem was found.\n";
  for (const Finding& finding : diagnosis.findings)
    text += fmt::format("\n* {}\n{}{}", finding.kind, paragraph(finding.evidence, 2),
                        paragraph("Remedy: " + finding.remedy, 2));
  return groups.empty() ? text : text + '\n' + table_of(run, groups);
}

}  // namespace sluice::monitor
