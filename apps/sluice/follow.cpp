#include "follow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>
#include <utility>

#include "sluice/base/clock.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/units.hpp"
#include "slurm_record.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

using namespace std::chrono_literals;

constexpr auto kFilePoll = 250ms;
/// The controller serves everyone, so it is asked ever less often, down to this.
constexpr auto kSlowestQuery = 15s;
constexpr auto kControllerPatience = 15min;

class Follower {
 public:
  Follower(const Submitted& job, std::map<std::string, std::uint64_t> earlier)
      : job_(job), copied_(std::move(earlier)) {}

  int run() {
    for (const auto start = Clock::now();;) {
      const bool ended = update();
      copy_news();
      if (ended) return verdict();
      const auto next = Clock::now() + std::min<Clock::duration>((Clock::now() - start) / 8, kSlowestQuery);
      do {
        std::this_thread::sleep_for(kFilePoll);
        copy_news();
      } while (Clock::now() < next);
    }
  }

 private:
  /// Returns whether all of the job has ended.
  bool update() {
    std::vector<std::string> query{"scontrol", "show", "job", job_.id};
    if (!job_.cluster.empty()) query.insert(query.begin() + 1, "--clusters=" + job_.cluster);
    const Answer answer = ask(query);
    const std::vector<JobRecord> records = parse_jobs(answer.output);
    if (records.empty()) {
      if (!answer.errors.contains("Invalid job id") && Clock::now() - heard_ < kControllerPatience) return false;
      copy_news();
      throw Error(fmt::format("lost track of job {0}: {1}; `sacct -j {0}` shows how it ended", job_.id, answer.errors));
    }
    heard_ = Clock::now();
    for (const JobRecord& record : records) {
      const JobRecord before = std::exchange(members_[record.id], record);
      if (record.state == "PENDING" && record.reason != "None" && record.reason != before.reason)
        notify(fmt::format("job {} is waiting: {}", record.id, record.reason));
    }
    return std::ranges::all_of(records, &JobRecord::has_ended);
  }

  void copy_news() {
    for (const auto& [id, member] : members_) {
      copy(member.output, std::cout);
      if (member.errors != member.output) copy(member.errors, std::cerr);
    }
  }

  /// The file is opened anew each time, which makes NFS show what other nodes have written.
  void copy(const std::string& path, std::ostream& to) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(path, absent)) return;
    std::uint64_t& copied = copied_[std::filesystem::canonical(path, absent)];
    std::ifstream file(path, std::ios::ate);
    if (std::cmp_less(std::streamoff(file.tellg()), copied)) copied = 0;  // it was truncated
    file.seekg(static_cast<std::streamoff>(copied));
    for (std::array<char, 64 * kKiB> buffer{}; file.read(buffer.data(), buffer.size()).gcount() > 0;) {
      to.write(buffer.data(), file.gcount());
      copied += static_cast<std::uint64_t>(file.gcount());
    }
    if (!to.flush()) throw FileError(fmt::format("cannot pass on the job's output, which is in {}", path));
  }

  [[nodiscard]] int verdict() const {
    int status = 0;
    for (const auto& [id, member] : members_) {
      std::error_code ignored;
      const bool unseen = !std::filesystem::exists(member.output, ignored);
      const bool unexpanded = member.output.contains('%');
      if (unseen && unexpanded)
        notify(fmt::format("--wait cannot follow this pattern; the output of job {} is in {}", id, member.output));
      if (member.state == "COMPLETED") continue;
      if (status == 0) status = member.state == "FAILED" && member.status != 0 ? member.status : EXIT_FAILURE;
      notify(fmt::format("job {} ended as {}", id, member.state));
      if (member.state == "FAILED" && unseen && !unexpanded)
        notify(fmt::format("it left no {}; submit from a folder that the nodes share", member.output));
    }
    return status;
  }

  const Submitted& job_;
  std::map<std::string, std::uint64_t> copied_;
  std::map<std::string, JobRecord> members_;
  Clock::time_point heard_ = Clock::now();
};

}  // namespace

int follow(const Submitted& job, std::map<std::string, std::uint64_t> earlier) {
  return Follower(job, std::move(earlier)).run();
}

}  // namespace sluice::command
