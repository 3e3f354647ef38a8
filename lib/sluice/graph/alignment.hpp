// Puts values that are keyed by vertex into the order of a partition's adjacency.
#pragma once
#include <optional>
#include <vector>

#include "sluice/graph/adjacency.hpp"
#include "sluice/rdd/rdd.hpp"

namespace sluice::graph {

/// Makes f(a, b) of two datasets that have one row in each partition.
template <class Out, class A, class B, class F, class... Extra>
[[nodiscard]] Rdd<Out> zip_blocks(const Rdd<A>& left, const Rdd<B>& right, F f, const Extra&... extra) {
  const auto pair_up = [](Rows<A>& as, Rows<B>& bs, Emit<Out> emit, const auto& g) {
    // Both are read to the end, as a partition that is left unfinished is not cached.
    for (const A& a : as)
      for (const B& b : bs) emit(g(a, b));
  };
  return left.template zip_partitions<Out>(right, pair_up, with(f, extra...));
}

/// The first value that `rows` has for each of the partition's vertices. Rows with other ids are passed over.
template <class T>
[[nodiscard]] std::vector<std::optional<T>> align_vertices(const Adjacency& adjacency,
                                                           Rows<std::pair<VertexId, T>>& rows) {
  const IndexById indexes = index_by_id(adjacency.ids.span());
  std::vector<std::optional<T>> values(adjacency.vertices());
  for (const auto& [id, value] : rows)
    if (const auto found = indexes.find(id); found != indexes.end() && !values[found->second])
      values[found->second].emplace(value);
  return values;
}

/// An edge as {target, {source, value}}.
template <class ED>
using ValuedLink = std::pair<VertexId, std::pair<VertexId, ED>>;

/// `links` must be the rows that the adjacency was made of.
template <class ED>
[[nodiscard]] Column<ED> align_edges(const Adjacency& adjacency, Rows<ValuedLink<ED>>& links) {
  RowVector<ED> values;
  values.reserve(adjacency.edges());
  while (values.size() < adjacency.edges()) values.emplace_back();
  EdgePlacer placer(adjacency);
  for (const auto& [target, rest] : links) values[placer.place(target)] = rest.second;
  return Column<ED>(std::move(values));
}

}  // namespace sluice::graph
