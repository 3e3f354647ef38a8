// What the ranks settle among themselves before any work begins.
#pragma once
#include <vector>

#include "sluice/base/settings.hpp"
#include "sluice/comm/world.hpp"
#include "sluice/executor/site.hpp"

namespace sluice::rdd {

struct Setup {
  Settings settings;  ///< the driver's, since launchers do not all pass variables on
  executor::SiteOptions site;
  std::vector<unsigned> slots;  ///< of each rank; on the driver's only
};

/// Collective. If the settings are wrong, or the ranks run different programs, every rank throws the same UsageError.
[[nodiscard]] Setup agree_on_setup(comm::World& world);

}  // namespace sluice::rdd
