// The graph workloads. Only `graph-load` times reading the edges and building the adjacency.
#include <sluice/graph/algorithms.hpp>
#include <sluice/graph/edge_list.hpp>

#include "workload.hpp"

namespace {

namespace graph = sluice::graph;

sluice::Rdd<graph::Edge<>> edges(const Bench& bench) {
  return graph::read_edges(bench.context, bench.folder + "/edges.txt");
}

graph::Topology loaded(const Bench& bench) {
  graph::Topology topology = graph::Graph<>::from_edges(edges(bench)).topology();
  if (topology.num_edges() == 0) throw sluice::UsageError(bench.folder + "/edges.txt has no edges");
  return topology;
}

const Workload load("graph-load",
                    [](const Bench& bench) -> Timed { return [bench] { return loaded(bench).num_vertices(); }; });

const Workload pagerank("pagerank", [](const Bench& bench) -> Timed {
  return [topology = loaded(bench)] { return graph::static_pagerank(topology, 10).values().max(); };
});

const Workload components("components", [](const Bench& bench) -> Timed {
  return [topology = loaded(bench)] {
    return graph::connected_components(topology)
        .filter([](const auto& row) { return row.first == row.second; })
        .count();
  };
});

const Workload triangles("triangles", [](const Bench& bench) -> Timed {
  return [topology = loaded(bench)] { return graph::triangle_count(topology).values().sum() / 3; };
});

/// Counts the vertices with a path to the first edge's source, which is the direction of GraphX's ShortestPaths.
const Workload shortest_paths("shortest-paths", [](const Bench& bench) -> Timed {
  return [topology = loaded(bench), landmark = edges(bench).first().source] {
    return graph::hops_to(topology, {landmark}).count();
  };
});

/// Counts the labels that are left.
const Workload label_propagation("label-propagation", [](const Bench& bench) -> Timed {
  return [topology = loaded(bench)] { return graph::label_propagation(topology, 5).values().distinct().count(); };
});

}  // namespace
