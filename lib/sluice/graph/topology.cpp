#include "sluice/graph/topology.hpp"

namespace sluice::graph {

Topology::Topology(const Rdd<Link>& links, const std::optional<Rdd<VertexId>>& ids, Partitions partitions)
    : adjacency_(index_graph(links, ids, partitions).cache()) {}

std::int64_t Topology::num_vertices() const {
  return adjacency_.map([](const Adjacency& part) { return std::int64_t{part.vertices()}; }).sum();
}

std::int64_t Topology::num_edges() const {
  return adjacency_.map([](const Adjacency& part) { return std::int64_t{part.edges()}; }).sum();
}

Vertices<std::int64_t> Topology::count_ends(bool incoming, bool outgoing) const {
  return adjacency_.flat_map<std::pair<VertexId, std::int64_t>>([incoming, outgoing](const Adjacency& part, auto emit) {
    for (Index v = 0; v < part.vertices(); ++v)
      emit(part.ids[v], (incoming ? part.in_degree(v) : 0) + (outgoing ? part.out_degrees[v] : 0));
  });
}

Topology Topology::rebuilt(bool keep_forward) const {
  const auto links = adjacency_.flat_map<Link>([keep_forward](const Adjacency& part, Emit<Link> emit) {
    part.for_each_edge([&](Index /*edge*/, Index source, Index target) {
      if (keep_forward) emit(part.ids[target], part.mirror_ids[source]);
      emit(part.mirror_ids[source], part.ids[target]);
    });
  });
  const auto isolated = adjacency_.flat_map<VertexId>([](const Adjacency& part, Emit<VertexId> emit) {
    for (Index v = 0; v < part.vertices(); ++v)
      if (part.in_degree(v) == 0 && part.out_degrees[v] == 0) emit(part.ids[v]);
  });
  return {links, isolated, partitions()};
}

}  // namespace sluice::graph
