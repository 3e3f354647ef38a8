// From pairs of ids to compressed adjacency.
#pragma once
#include <optional>

#include "sluice/graph/adjacency.hpp"
#include "sluice/rdd/rdd.hpp"

namespace sluice::graph {

/// An edge as {target, source}, so that its key is the vertex that it is stored with.
using Link = std::pair<VertexId, VertexId>;

/// Has one row in each partition. The vertices are the ends of `links`, and `ids`, which may repeat.
[[nodiscard]] Rdd<Adjacency> index_graph(const Rdd<Link>& links, const std::optional<Rdd<VertexId>>& ids,
                                         Partitions partitions);

/// Sends a row whose key is a partition's number to that partition.
[[nodiscard]] Partitioner<PartitionId> by_number(Partitions partitions);

}  // namespace sluice::graph
