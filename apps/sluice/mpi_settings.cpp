#include "mpi_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <fstream>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "sluice/base/error.hpp"
#include "sluice/base/variables.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

struct Variable {
  const char* name;
  const char* value;
};

std::vector<std::string> items_of(const char* name) {
  std::vector<std::string> items;
  if (const auto list = variable(name)) boost::split(items, *list, boost::is_any_of(",:"));
  return items;
}

constexpr Variable kMapping{"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"};

// Open MPI 4's mpirun reads OMPI_MCA_ variables, and Open MPI 5's reads PRTE_MCA_ ones.
constexpr std::array kEverywhere{
    Variable{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    Variable{"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    Variable{"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    kMapping,
    // The default binds a rank to one core, which leaves its other slots none.
    Variable{"OMPI_MCA_hwloc_base_binding_policy", "none"},
    Variable{"PRTE_MCA_hwloc_default_binding_policy", "none"},
};

// Probing for networks takes over a second, and one machine needs none. These would cripple a cluster.
constexpr std::array kOnOneMachine{
    Variable{"OMPI_MCA_pml", "ob1"},
    Variable{"OMPI_MCA_btl", "self,vader"},
    Variable{"UCX_MEM_EVENTS", "no"},
    Variable{"HWLOC_COMPONENTS", "-linuxio,-pci,-opencl,-cuda,-nvml,-rsmi,-levelzero,-gl"},
    Variable{"PMIX_MCA_gds", "hash"},
};

/// Lists those of them that we have set.
constexpr const char* kExportedVariable = "SLUICE_ONE_MACHINE_DEFAULTS";

/// The variables that the user's parameter files stand for. We must not set them: a variable outranks a file.
std::set<std::string> read_parameter_files() {
  std::set<std::string> names;
  for (const auto& [folder, prefix] : {std::pair{"openmpi", "OMPI"}, {"prte", "PRTE"}, {"pmix", "PMIX"}}) {
    std::vector<std::string> paths{fmt::format("{}/.{}/mca-params.conf", variable("HOME").value_or(""), folder)};
    for (const char* list : {"mca_base_param_files", "mca_param_files"})
      append(paths, items_of(fmt::format("{}_MCA_{}", prefix, list).c_str()));
    for (const std::string& path : paths) {
      std::ifstream file(path);
      for (std::string line; std::getline(file, line);)
        names.insert(fmt::format("{}_MCA_{}", prefix, boost::trim_copy(line.substr(0, line.find('=')))));
    }
  }
  return names;
}

/// The variables by which a batch system or the user hands mpirun other machines.
constexpr std::array kSignsOfCluster{"SLURM_JOB_ID",
                                     "PBS_JOBID",
                                     "LSB_JOBID",
                                     "PE_HOSTFILE",
                                     "COBALT_JOBID",
                                     "FLUX_URI",
                                     "OAR_JOB_ID",
                                     "PJM_JOBID",
                                     "OMPI_MCA_orte_default_dash_host",
                                     "PRTE_MCA_prte_default_dash_host",
                                     "OMPI_MCA_orte_default_hostfile",
                                     "PRTE_MCA_prte_default_hostfile"};

// Only ob1 survives a failure, and MPI_Finalize would otherwise often wait for the dead.
constexpr std::array kForRecovery{Variable{"OMPI_MCA_pml", "ob1"}, Variable{"OMPI_MCA_async_mpi_finalize", "1"}};

bool is_chosen(const char* name) {
  static const std::set<std::string> in_files = read_parameter_files();
  return std::getenv(name) != nullptr || in_files.contains(name);
}

void export_defaults(std::span<const Variable> variables) {
  for (const auto& [name, value] : variables)
    if (!is_chosen(name)) set_variable(name, value);
}

bool on_one_machine() { return std::ranges::none_of(kSignsOfCluster, is_chosen); }

}  // namespace

void export_mpi_settings() {
  withdraw_mpi_settings();
  export_defaults(kEverywhere);
  if (!on_one_machine()) return;
  std::vector<std::string> exported;
  for (const Variable& each : kOnOneMachine)
    if (!is_chosen(each.name)) exported.emplace_back(each.name);
  export_defaults(kOnOneMachine);
  set_variable(kExportedVariable, boost::join(exported, ","));
}

void withdraw_mpi_settings() {
  const std::vector<std::string> exported = items_of(kExportedVariable);
  for (const auto& [name, value] : kOnOneMachine)
    if (variable(name) == value && std::ranges::contains(exported, name)) ::unsetenv(name);
  ::unsetenv(kExportedVariable);
}

std::vector<std::string> map_ranks_by(const std::string& unit) {
  constexpr bool kIsOpenMpi = SLUICE_MPI_IS_OPEN_MPI != 0;
  if (!kIsOpenMpi || is_chosen("OMPI_MCA_rmaps_base_mapping_policy") || variable(kMapping.name) != kMapping.value)
    return {};
  return {"--map-by", unit + ":OVERSUBSCRIBE"};
}

std::vector<std::string> prepare_recovery(std::optional<bool> wanted) {
  constexpr bool kPossible = SLUICE_MPI_HAS_ULFM != 0;
  if (!wanted.value_or(kPossible && on_one_machine())) return {};
  if (!kPossible)
    throw UsageError("--recovery needs Open MPI 5 or later with ULFM, and Sluice was built with an MPI that lacks it");
  export_defaults(kForRecovery);
  return {"--with-ft", "ulfm"};
}

}  // namespace sluice::command
