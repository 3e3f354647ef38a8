#include "diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sluice/base/units.hpp>
#include <sluice/base/variables.hpp>
#include <sluice/io/hdf5_library.hpp>

namespace {

using sluice::format_size;
using sluice::storage::Medium;

/// The ranks of one host, added up.
struct Node {
  const RankFacts* first = nullptr;
  std::set<unsigned> bound;
  unsigned slots = 0;
  std::uint64_t budget = 0;
};

using Check = std::optional<Finding> (*)(const Node&);

std::optional<Finding> check_cores(const Node& node) {
  const RankFacts& rank = *node.first;
  const unsigned usable = std::min(rank.node_cores, static_cast<unsigned>(node.bound.size()));
  if (node.slots > usable) {
    return Finding{false, fmt::format("{} has {} task slots on {} core(s)", rank.host, node.slots, usable),
                   "start fewer ranks, lower --slots, or ask Slurm for more with --cpus-per-task"};
  }
  if (node.slots == rank.node_cores) return std::nullopt;
  return Finding{false, fmt::format("{} uses {} of its {} cores", rank.host, node.slots, rank.node_cores),
                 node.slots < usable
                     ? "leave --slots unset"
                     : "start the program with `sluice run`, `mpirun --bind-to none` or `srun -c CORES`"};
}

std::optional<Finding> check_memory(const Node& node) {
  if (node.budget <= node.first->node_memory) return std::nullopt;
  return Finding{true,
                 fmt::format("the budgets on {} add up to {}, and the job may use {} there", node.first->host,
                             format_size(node.budget), format_size(node.first->node_memory)),
                 "lower --memory, which is for each rank, or ask Slurm for more with --mem"};
}

std::optional<Finding> check_scratch(const Node& node) {
  const RankFacts& rank = *node.first;
  const auto finding = [&](bool is_fatal, const std::string& fault) {
    return Finding{is_fatal, fmt::format("the scratch folder '{}' on {} {}", rank.scratch, rank.host, fault),
                   "point --scratch at a roomy folder on the node's own disk"};
  };
  if (rank.scratch_medium == Medium::unusable) return finding(true, "cannot be written to");
  if (rank.scratch_medium == Medium::memory) return finding(false, "is held in memory, so spilling frees none");
  if (rank.scratch_medium == Medium::shared) return finding(false, "is on shared storage, so spilling is slow");
  if (rank.scratch_free < node.budget) return finding(false, "has less room than the ranks have memory");
  return std::nullopt;
}

std::optional<Finding> check_sharing(const Node& node) {
  if (node.first->unshared.empty()) return std::nullopt;
  return Finding{
      true, fmt::format("{} does not see the driver's files in {}", node.first->host, node.first->unshared.front()),
      "keep inputs, outputs and checkpoints on a file system that all nodes share"};
}

/// For a job of several nodes.
std::optional<Finding> check_network(const Node& node) {
  const std::string transports = sluice::variable("OMPI_MCA_btl").value_or("^");
  const auto allows = [&](const char* name) { return (transports.contains(name)) != transports.starts_with('^'); };
  if (!node.first->has_fast_network || sluice::variable("OMPI_MCA_pml") != "ob1" || allows("uct") || allows("ofi") ||
      allows("openib"))
    return std::nullopt;
  return Finding{
      false, fmt::format("{} has a fast network, and OMPI_MCA_btl={} keeps MPI off it", node.first->host, transports),
      "unset OMPI_MCA_pml and OMPI_MCA_btl"};
}

}  // namespace

std::vector<Finding> diagnose(std::span<const RankFacts> ranks) {
  std::map<std::string, Node> nodes;
  for (const RankFacts& rank : ranks) {
    Node& node = nodes[rank.host];
    if (node.first == nullptr) node.first = &rank;
    node.bound.insert(rank.cores.begin(), rank.cores.end());
    node.slots += rank.slots;
    node.budget += rank.budget;
  }
  std::vector<Check> checks{check_cores, check_memory, check_scratch, check_sharing};
  if (nodes.size() > 1) checks.push_back(check_network);

  std::vector<Finding> findings;
  for (const Check check : checks) {
    std::vector<Finding> alike;
    for (const auto& [host, node] : nodes)
      if (const auto finding = check(node)) alike.push_back(*finding);
    if (alike.empty()) continue;
    findings.push_back(std::ranges::max(alike, {}, &Finding::is_fatal));
    if (alike.size() > 1) findings.back().fault += fmt::format(" ({} nodes have such a fault)", alike.size());
  }
  return findings;
}

Hdf5Facts examine_hdf5() {
  const sluice::io::Hdf5Lock lock;
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  hbool_t thread_safe = false;
  H5is_library_threadsafe(&thread_safe);
#if defined(H5_HAVE_PARALLEL)
  constexpr bool kParallel = true;
#else
  constexpr bool kParallel = false;
#endif
  Hdf5Facts facts{fmt::format("{}.{}.{}", major, minor, release), kParallel, thread_safe, {}};
  // The numbers are those that The HDF Group has registered for plugins.
  for (const auto& [filter, name] : {std::pair{H5Z_FILTER_DEFLATE, "gzip"},
                                     {H5Z_FILTER_SZIP, "szip"},
                                     {307, "bzip2"},
                                     {32000, "lzf"},
                                     {32001, "blosc"},
                                     {32004, "lz4"},
                                     {32015, "zstd"}})
    if (H5Zfilter_avail(filter) > 0) facts.filters.emplace_back(name);
  return facts;
}
