// A graph's structure, without its values.
#pragma once
#include "sluice/graph/indexing.hpp"

namespace sluice::graph {

/// A directed multigraph: self-loops and parallel edges count like any other. It is a cheap handle, which builds and
/// caches its adjacency when that is first needed. Graphs that differ only in their values share one.
class Topology {
 public:
  /// The vertices are the ends of `links`, and `ids`.
  Topology(const Rdd<Link>& links, const std::optional<Rdd<VertexId>>& ids, Partitions partitions);

  [[nodiscard]] Partitions partitions() const { return Partitions{adjacency_.num_partitions()}; }
  [[nodiscard]] std::int64_t num_vertices() const;
  [[nodiscard]] std::int64_t num_edges() const;

  /// Each has every vertex, those of degree 0 too.
  [[nodiscard]] Vertices<std::int64_t> in_degrees() const { return count_ends(true, false); }
  [[nodiscard]] Vertices<std::int64_t> out_degrees() const { return count_ends(false, true); }
  [[nodiscard]] Vertices<std::int64_t> degrees() const { return count_ends(true, true); }

  /// With each edge turned round.
  [[nodiscard]] Topology reversed() const { return rebuilt(false); }
  /// With each edge both as it is and turned round.
  [[nodiscard]] Topology both_ways() const { return rebuilt(true); }

  /// One row a partition.
  [[nodiscard]] const Rdd<Adjacency>& adjacency() const { return adjacency_; }

 private:
  [[nodiscard]] Vertices<std::int64_t> count_ends(bool incoming, bool outgoing) const;
  [[nodiscard]] Topology rebuilt(bool keep_forward) const;

  Rdd<Adjacency> adjacency_;
};

}  // namespace sluice::graph
