// Brings shuffled and cached partitions to other ranks. Both calls are collective. Frames that are already on the
// right rank are not copied, and the senders keep theirs.
#pragma once
#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"
#include "sluice/executor/stage.hpp"

namespace sluice::executor {

/// What arrives belongs to `stage`, and is freed with it.
[[nodiscard]] report::Exchanged exchange_inputs(comm::World& world, Site& site, Stage& stage,
                                                const command::Exchange& exchange);

/// What arrives enters the cache.
[[nodiscard]] report::Exchanged exchange_replicas(comm::World& world, Site& site, const command::Exchange& exchange);

}  // namespace sluice::executor
