// One partition of a graph, with its values.
#pragma once
#include "sluice/graph/adjacency.hpp"

namespace sluice::graph {

/// The columns are in the order of the adjacency's vertices and edges.
template <class VD, class ED>
struct Block {
  Adjacency adjacency;
  Column<VD> vertex_values;
  Column<ED> edge_values;

  [[nodiscard]] TripletView<VD, ED> triplet(Index edge, Index source, Index target, const VD& source_value,
                                            const VD& target_value) const {
    return {adjacency.mirror_ids[source], adjacency.ids[target], edge_values[edge], source_value, target_value};
  }
};

/// A block that also has the values of its mirrors, and so needs no other to make its triplets.
template <class VD, class ED>
struct MirroredBlock {
  Block<VD, ED> block;
  Column<VD> mirror_values;

  /// Calls visit(triplet), in the order of the edges.
  template <class Visit>
  void for_each_triplet(Visit visit) const {
    block.adjacency.for_each_edge([&](Index edge, Index source, Index target) {
      visit(block.triplet(edge, source, target, mirror_values[source], block.vertex_values[target]));
    });
  }
};

}  // namespace sluice::graph
