#include "sluice/rdd/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include "sluice/base/job_status.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/process.hpp"
#include "sluice/base/resources.hpp"
#include "sluice/base/spelling.hpp"
#include "sluice/comm/collectives.hpp"
#include "sluice/serial/codec.hpp"
#include "sluice/serial/registry.hpp"

namespace sluice::rdd {
namespace {

constexpr std::size_t kLargestTable = 32 * kMiB;

struct RankInfo {
  std::string host;
  std::uint64_t program = 0;
  unsigned slots = 0;
  std::uint64_t memory = 0;
  unsigned node_cores_bound = 0;
  unsigned node_cores_allocated = 0;
};

struct Limits {
  std::size_t table_limit;
  std::uint64_t max_result_size;
};

/// Runs `decide` on the driver's rank, and gives every rank its result, or its error as a UsageError.
template <class Decision>
Decision decide_on_driver(comm::World& world, FunctionRef<Decision()> decide) {
  using Outcome = std::variant<std::string, Decision>;
  Outcome outcome;
  try {
    if (world.rank() == kDriverRank) outcome = decide();
  } catch (const std::runtime_error& error) {
    outcome = error.what();
  }
  outcome = serial::from_bytes<Outcome>(comm::broadcast(world, kDriverRank, serial::to_bytes(outcome)));
  if (const auto* error = std::get_if<std::string>(&outcome)) throw UsageError(*error);
  return std::get<Decision>(outcome);
}

RankInfo describe_rank(comm::World& world, const Settings& settings) {
  const comm::NodeValues node = comm::gather_on_node(world, serial::to_bytes(bound_cores()));
  std::vector<CoreSet> masks;
  std::set<unsigned> bound;
  for (const SharedBytes& mask : node.values) {
    const CoreSet& cores = masks.emplace_back(serial::from_bytes<CoreSet>(mask));
    bound.insert(cores.begin(), cores.end());
  }
  const auto neighbours = static_cast<unsigned>(masks.size());
  const auto quota = static_cast<unsigned>(std::ceil(cgroup_limits().cores.value_or(double{kMostSlots} * neighbours)));

  RankInfo info;
  info.host = host_name();
  info.program = world.size() > 1 ? serial::program_fingerprint() : 0;
  unsigned cores = std::min(share_of_cores(node.own, masks), quota / neighbours);
  if (const auto given = slurm_cores(); given && *given < bound.size())
    cores = std::min(cores, static_cast<unsigned>((*given + neighbours - 1 - node.own) / neighbours));
  info.slots = settings.slots.value_or(std::max(1U, cores));
  if (world.rank() == kDriverRank) info.slots = settings.driver_slots.value_or(info.slots);
  // The rest is for what the budget does not see: the program, MPI, and the user's own variables.
  info.memory = settings.memory.value_or(share_of_memory(neighbours) / 4 * 3);
  info.node_cores_bound = static_cast<unsigned>(bound.size());
  info.node_cores_allocated = world.launched() ? std::min(allocated_cores(), quota) : 0;
  return info;
}

void mention_idle_cores(std::span<const RankInfo> ranks) {
  const auto idle =
      std::ranges::find_if(ranks, [](const RankInfo& r) { return r.node_cores_bound < r.node_cores_allocated; });
  if (idle == ranks.end()) return;
  notify(
      fmt::format("the ranks on {} are bound to {} of its {} cores, so the others stay idle; start the program with "
                  "`sluice run`, `mpirun --bind-to none` or `srun -c CORES`",
                  idle->host, idle->node_cores_bound, idle->node_cores_allocated));
}

Limits check_ranks(std::span<const RankInfo> ranks, const Settings& settings) {
  for (const RankInfo& rank : ranks) {
    if (rank.program == ranks.front().program) continue;
    throw UsageError(
        fmt::format("rank {} on {} runs a different build of the program than rank 0 on {}; every rank "
                    "must run the same binary",
                    &rank - ranks.data(), rank.host, ranks.front().host));
  }
  if (std::ranges::max(ranks, {}, &RankInfo::slots).slots == 0)
    throw UsageError("no rank has a task slot: --driver-slots 0 needs two ranks or more");
  if (!settings.slots) mention_idle_cores(ranks);
  const std::uint64_t least = std::ranges::min(ranks, {}, &RankInfo::memory).memory;
  return {std::min(kLargestTable, least / 8), std::min(settings.max_result_size, least / 2)};
}

void open_checkpoint_folder(Setup& setup) {
  scheduler::Identity own;
  own.program = std::filesystem::read_symlink("/proc/self/exe").filename();
  own.arguments = command_line();
  if (!own.arguments.empty()) own.arguments.erase(own.arguments.begin());
  if (static unsigned earlier_runs = 0; earlier_runs++ > 0)
    own.arguments.push_back(fmt::format("call {} of sluice::run", earlier_runs));
  // The members of a job array run one command line, each for work of its own.
  if (const char* member = std::getenv("SLURM_ARRAY_TASK_ID"))
    own.arguments.push_back(fmt::format("SLURM_ARRAY_TASK_ID={}", member));
  own.build = serial::program_fingerprint();
  setup.run_folder = std::make_unique<scheduler::RunFolder>(setup.settings.checkpoint_dir, std::move(own));
  JobStatus::tell_run_folder(setup.run_folder->path());
  setup.journal = std::make_unique<scheduler::Journal>(*setup.run_folder, setup.settings.long_stage);
}

}  // namespace

Setup agree_on_setup(comm::World& world) {
  Setup setup;
  if (world.rank() == kDriverRank) mention_misspelt_variables();
  setup.settings = decide_on_driver<Settings>(world, [] { return Settings::from_environment(); });
  const RankInfo own = describe_rank(world, setup.settings);
  const std::vector<SharedBytes> gathered = comm::gather(world, serial::to_bytes(own));
  const auto limits = decide_on_driver<Limits>(world, [&] {
    std::vector<RankInfo> ranks;
    for (const SharedBytes& each : gathered)
      setup.slots.push_back(ranks.emplace_back(serial::from_bytes<RankInfo>(each)).slots);
    std::ranges::transform(ranks, std::back_inserter(setup.hosts), &RankInfo::host);
    std::ranges::transform(ranks, std::back_inserter(setup.budgets), &RankInfo::memory);
    const Limits agreed = check_ranks(ranks, setup.settings);
    if (!setup.settings.checkpoint_dir.empty()) open_checkpoint_folder(setup);
    return agreed;
  });
  setup.site = {.rank = world.rank(),
                .slots = own.slots,
                .memory = own.memory,
                .scratch = setup.settings.scratch,
                .table_limit = limits.table_limit,
                .max_result_size = limits.max_result_size,
                .fingerprints = world.recoverable() || !setup.settings.checkpoint_dir.empty()};
  return setup;
}

}  // namespace sluice::rdd
