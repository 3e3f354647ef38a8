// Seeded random graphs, and a plain single-threaded model of each algorithm.
#pragma once
#include <map>
#include <random>
#include <set>
#include <sluice/graph/graph.hpp>

#include "support/jobs.hpp"

namespace sluice::test {

using graph::VertexId;
using WeightedEdge = graph::Edge<double>;
template <class T>
using ById = std::map<VertexId, T>;

template <class T>
[[nodiscard]] ById<T> by_id(const graph::Vertices<T>& vertices) {
  ById<T> values;
  for (const auto& [id, value] : vertices.collect())
    if (!values.emplace(id, value).second) FAIL("vertex " << id << " has two rows");
  return values;
}

struct Model {
  std::vector<VertexId> ids;
  std::vector<WeightedEdge> edges;

  /// Skewed, with self-loops, parallel edges, lengths of 0, isolated vertices, and ids from all over their range.
  [[nodiscard]] static Model random(std::size_t vertices, std::size_t edges, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    Model model{{std::numeric_limits<VertexId>::max(), 0, -1, std::numeric_limits<VertexId>::min()}, {}};
    while (model.ids.size() < vertices) model.ids.push_back(static_cast<VertexId>(random()));
    const auto pick = [&] { return model.ids[random() % (1 + random() % vertices)]; };
    while (model.edges.size() < edges) model.edges.push_back({pick(), pick(), static_cast<double>(random() % 50) / 10});
    return model;
  }

  /// One long path, through ids in no order.
  [[nodiscard]] static Model path(std::size_t vertices) {
    Model model = random(vertices, 0, vertices);
    for (std::size_t i = 1; i < vertices; ++i) model.edges.push_back({model.ids[i], model.ids[i - 1], 0.5});
    return model;
  }

  /// Each vertex's value is its id.
  [[nodiscard]] graph::Graph<VertexId, double> build(unsigned partitions) const {
    std::vector<Pair> vertices;
    vertices.reserve(ids.size());
    for (const VertexId id : ids) vertices.emplace_back(id, id);
    return graph::Graph<VertexId, double>::from(context().parallelize(vertices, Partitions{2}),
                                                context().parallelize(edges, Partitions{3}), 0, Partitions{partitions});
  }

  template <class T>
  [[nodiscard]] ById<T> filled(const T& value) const {
    ById<T> values;
    for (const VertexId id : ids) values[id] = value;
    return values;
  }

  [[nodiscard]] Model reversed() const {
    Model turned = *this;
    for (WeightedEdge& edge : turned.edges) std::swap(edge.source, edge.target);
    return turned;
  }

  /// With repeats.
  [[nodiscard]] ById<std::vector<VertexId>> neighbours() const {
    auto lists = filled(std::vector<VertexId>());
    for (const WeightedEdge& edge : edges) {
      lists[edge.source].push_back(edge.target);
      lists[edge.target].push_back(edge.source);
    }
    return lists;
  }

  [[nodiscard]] ById<std::int64_t> out_degrees() const {
    auto degrees = filled(std::int64_t{0});
    for (const WeightedEdge& edge : edges) ++degrees[edge.source];
    return degrees;
  }

  /// GraphX's, or with `share_dead_ends` the textbook's, in which vertices with no way out give their rank to all.
  [[nodiscard]] ById<double> pagerank(unsigned rounds, double reset, bool share_dead_ends) const {
    const auto degrees = out_degrees();
    const auto count = static_cast<double>(ids.size());
    auto ranks = filled(1.0);
    for (unsigned round = 0; round < rounds; ++round) {
      double stranded = 0;
      for (const auto& [id, rank] : ranks) stranded += share_dead_ends && degrees.at(id) == 0 ? rank : 0;
      auto next = filled(reset + (1 - reset) * stranded / count);
      for (const WeightedEdge& edge : edges)
        next[edge.target] += (1 - reset) * ranks[edge.source] / static_cast<double>(degrees.at(edge.source));
      ranks = next;
    }
    double total = 0;
    for (const auto& [id, rank] : ranks) total += rank;
    for (auto& [id, rank] : ranks) rank *= count / total;
    return ranks;
  }

  [[nodiscard]] ById<VertexId> components() const {
    const auto lists = neighbours();
    ById<VertexId> labels;
    for (const auto& [least, unused] : lists) {
      for (std::vector<VertexId> stack{least}; !stack.empty();) {
        const VertexId id = stack.back();
        stack.pop_back();
        if (labels.emplace(id, least).second) stack.insert(stack.end(), lists.at(id).begin(), lists.at(id).end());
      }
    }
    return labels;
  }

  [[nodiscard]] ById<std::int64_t> triangles() const {
    ById<std::set<VertexId>> sets;
    for (const auto& [id, list] : neighbours()) {
      sets[id].insert(list.begin(), list.end());
      sets[id].erase(id);
    }
    auto counts = filled(std::int64_t{0});
    for (const auto& [id, around] : sets)
      for (const VertexId a : around)
        for (const VertexId b : around) counts[id] += a < b && sets.at(a).contains(b) ? 1 : 0;
    return counts;
  }

  [[nodiscard]] ById<VertexId> labels(unsigned rounds) const {
    const auto lists = neighbours();
    ById<VertexId> labels;
    for (const VertexId id : ids) labels[id] = id;
    for (unsigned round = 0; round < rounds; ++round) {
      const ById<VertexId> before = labels;
      for (const auto& [id, list] : lists) {
        ById<int> votes;
        for (const VertexId other : list) ++votes[before.at(other)];
        if (!list.empty()) labels[id] = std::ranges::max_element(votes, {}, &ById<int>::value_type::second)->first;
      }
    }
    return labels;
  }

  /// By Dijkstra's algorithm. An integral Distance counts hops.
  template <class Distance>
  [[nodiscard]] ById<Distance> distances_from(const std::vector<VertexId>& landmarks) const {
    ById<std::vector<WeightedEdge>> leaving;
    for (const WeightedEdge& edge : edges) leaving[edge.source].push_back(edge);
    std::set<std::pair<Distance, VertexId>> queue;
    for (const VertexId id : landmarks) queue.emplace(0, id);
    ById<Distance> settled;
    while (!queue.empty()) {
      const auto [distance, id] = queue.extract(queue.begin()).value();
      if (!settled.emplace(id, distance).second) continue;
      for (const WeightedEdge& edge : leaving[id])
        queue.emplace(distance + (std::is_integral_v<Distance> ? 1 : edge.value), edge.target);
    }
    return settled;
  }
};

}  // namespace sluice::test
