// Brings a stage's shuffled and cached inputs to the ranks that will read them.
#pragma once
#include <span>

#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"
#include "sluice/executor/stage.hpp"

namespace sluice::executor {

/// Collective. Frames that are already on the right rank are not copied, and the senders keep theirs. What arrives
/// belongs to `stage`, and is freed with it.
[[nodiscard]] report::Exchanged exchange_inputs(comm::World& world, Site& site, Stage& stage,
                                                std::span<const Transfer> transfers);

}  // namespace sluice::executor
