// One partition of a graph's structure.
#pragma once
#include <boost/unordered/unordered_flat_map.hpp>

#include "sluice/base/ids.hpp"
#include "sluice/graph/column.hpp"
#include "sluice/graph/types.hpp"

namespace sluice::graph {

/// The position of a vertex, an edge or a mirror in its partition.
using Index = std::uint32_t;

/// A partition owns the vertices whose ids hash to it, and the edges that end at them, as compressed sparse rows.
/// Each distinct source of those edges has a *mirror*, which says where that vertex is owned:
///
///   vertex v ── first_edge ──▶ edge e ── sources ──▶ mirror m ── first_mirror, mirror_indexes ──▶ {partition, vertex}
///
/// So an algorithm fetches a source's value once a partition, and an edge costs 4 bytes however large the graph is.
///
/// Vertices are ordered by falling in-degree. Loops over neighbouring rows then run equally long, which the branch
/// predictor learns, and the hubs of a skewed graph share cache lines. A row's edges are in the order of the input.
struct Adjacency {
  PartitionId partition = 0;

  Column<VertexId> ids;
  Column<std::int64_t> out_degrees;
  Column<Index> first_edge;  ///< of each vertex, and then the number of edges

  Column<Index> sources;  ///< of each edge, as a mirror

  Column<Index> first_mirror;    ///< that each partition owns, and then the number of mirrors
  Column<Index> mirror_indexes;  ///< in the owner; they ascend for each owner
  Column<VertexId> mirror_ids;

  [[nodiscard]] Index vertices() const { return static_cast<Index>(ids.size()); }
  [[nodiscard]] Index edges() const { return static_cast<Index>(sources.size()); }
  [[nodiscard]] Index mirrors() const { return static_cast<Index>(mirror_ids.size()); }

  [[nodiscard]] Index in_degree(Index vertex) const { return first_edge[vertex + 1] - first_edge[vertex]; }
  [[nodiscard]] std::span<const Index> sources_of(Index vertex) const {
    return sources.span().subspan(first_edge[vertex], in_degree(vertex));
  }

  /// Calls visit(edge, source's mirror, target vertex), in the order of the edges.
  template <class Visit>
  void for_each_edge(Visit visit) const {
    for (Index vertex = 0, edge = 0; edge < edges(); ++vertex)
      for (const Index end = first_edge[vertex + 1]; edge < end; ++edge) visit(edge, sources[edge], vertex);
  }
};

using IndexById = boost::unordered_flat_map<VertexId, Index>;

/// The position of each of some distinct ids.
[[nodiscard]] inline IndexById index_by_id(std::span<const VertexId> ids) {
  IndexById indexes;
  indexes.reserve(ids.size());
  for (Index i = 0; i < ids.size(); ++i) indexes.emplace(ids[i], i);
  return indexes;
}

/// Finds where a partition's edges lie in its Adjacency, when it is given them in the order of the input.
class EdgePlacer {
 public:
  explicit EdgePlacer(const Adjacency& adjacency) {
    next_.reserve(adjacency.vertices());
    for (Index v = 0; v < adjacency.vertices() && adjacency.in_degree(v) > 0; ++v)
      next_.emplace(adjacency.ids[v], adjacency.first_edge[v]);
  }

  [[nodiscard]] Index place(VertexId target) { return next_.at(target)++; }

 private:
  IndexById next_;
};

}  // namespace sluice::graph
