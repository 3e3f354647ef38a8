// Vertices, edges and triplets, as rows.
#pragma once
#include <cstdint>
#include <utility>

namespace sluice {
template <class T>
class Rdd;
}

namespace sluice::graph {

/// Any value will do: ids need not be dense, nor positive.
using VertexId = std::int64_t;

/// The value of a vertex or an edge that has none.
struct Nothing {
  friend bool operator==(Nothing, Nothing) = default;
};

template <class VD>
using Vertices = Rdd<std::pair<VertexId, VD>>;

template <class ED = Nothing>
struct Edge {
  VertexId source = 0;
  VertexId target = 0;
  ED value = {};
};

/// An edge with the values of its ends.
template <class VD, class ED>
struct Triplet {
  VertexId source = 0;
  VertexId target = 0;
  ED value = {};
  VD source_value = {};
  VD target_value = {};
};

/// A triplet that copies no value. It lasts for the call that it is passed to.
template <class VD, class ED>
struct TripletView {
  VertexId source;
  VertexId target;
  const ED& value;
  const VD& source_value;
  const VD& target_value;
};

}  // namespace sluice::graph
