// The vertices' values while a gang works on them.
#pragma once
#include "sluice/graph/block.hpp"
#include "sluice/graph/shard.hpp"

namespace sluice::graph {

/// The value in each of a shard's slots, and whether it is *active*: new since messages were last sent.
template <class VD>
class VertexStates {
 public:
  /// Every vertex is active. The ghosts have no values until share_active() is called.
  template <class ED>
  VertexStates(Shard& shard, const GangRows<Block<VD, ED>>& blocks)
      : shard_(shard), values_(shard.gang(), shard.slots(), VD()), active_(shard.gang(), shard.slots(), true) {
    VD* next = values_.span().data();
    for (const auto& block : blocks) next = std::ranges::copy(block.vertex_values.span(), next).out;
  }

  [[nodiscard]] std::span<VD> values() const { return values_.span(); }
  [[nodiscard]] std::span<bool> active() const { return active_.span(); }

  /// Collective. Brings the ghosts up to date, by sending only the values of the active vertices.
  void share_active() {
    std::ranges::fill(active().subspan(shard_.owned()), false);
    shard_.send_to_ghosts(
        values(), [this](Slot slot) { return active_[slot]; },
        [this](Slot ghost, VD value) {
          values_[ghost] = std::move(value);
          active_[ghost] = true;
        });
    if constexpr (!serial::Flat<VD>) {
      heap_ = {};
      heap_ = reserve(shard_.gang(), serial::heap_bytes_of_rows<VD>(values()));
    }
  }

 private:
  Shard& shard_;
  MemberArray<VD> values_;
  MemberArray<bool> active_;
  storage::Charge heap_;
};

}  // namespace sluice::graph
