// Three ordinary stages, so no task sees more than its own partition. Each partition tells the owners which of their
// vertices its edges mention; the owners number their vertices and answer; each partition compresses its edges.
// The edges are shuffled once, and read twice from that shuffle.
#include "sluice/graph/indexing.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sluice/base/radix_sort.hpp"
#include "sluice/rdd/this_task.hpp"

namespace sluice::graph {
namespace {

enum class Role : std::uint8_t { source, target, listed };

/// To an owner: vertices of its own that a partition has seen in one role, and how often.
struct Mentions {
  PartitionId from = 0;
  Role role = Role::listed;
  std::vector<VertexId> ids;
  std::vector<Index> counts;
};

/// From an owner: the vertices that a partition mirrors. Only the answer to itself has `rows`.
struct Answer {
  PartitionId from = 0;
  std::vector<Index> indexes;  ///< ascending
  std::vector<VertexId> ids;
  std::optional<Adjacency> rows;  ///< with only the columns of the vertices
};

template <class Letter>
using Addressed = std::pair<PartitionId, Letter>;

PartitionId this_partition() { return static_cast<PartitionId>(this_task().partition()); }

Index checked_index(std::uint64_t count) {
  if (count < std::numeric_limits<Index>::max()) return static_cast<Index>(count);
  throw UsageError("a partition of a graph holds under 2^32 vertices and edges, and one has " + std::to_string(count) +
                   "; give the graph more partitions");
}

void tell_owners(const IndexById& counts, Role role, PartitionId partitions, Emit<Addressed<Mentions>> emit) {
  std::vector<Mentions> letters(partitions, {this_partition(), role, {}, {}});
  for (const auto& [id, count] : counts) {
    Mentions& letter = letters[scale_hash(serial::hash_key(id), partitions)];
    letter.ids.push_back(id);
    letter.counts.push_back(count);
  }
  for (PartitionId owner = 0; owner < partitions; ++owner)
    if (!letters[owner].ids.empty()) emit(owner, std::move(letters[owner]));
}

struct MentionEnds {
  PartitionId partitions;

  void operator()(Rows<Link>& links, Emit<Addressed<Mentions>> emit) const {
    IndexById sources;
    IndexById targets;
    std::uint64_t edges = 0;
    for (auto batch = links.next_batch(); !batch.empty(); batch = links.next_batch()) {
      edges = checked_index(edges + batch.size());
      for (const Link& link : batch) ++targets[link.first];
      for (const Link& link : batch) ++sources[link.second];
    }
    tell_owners(sources, Role::source, partitions, emit);
    tell_owners(targets, Role::target, partitions, emit);
  }
};

struct MentionListed {
  PartitionId partitions;

  void operator()(Rows<VertexId>& ids, Emit<Addressed<Mentions>> emit) const {
    IndexById listed;
    for (const VertexId id : ids) listed.emplace(id, 0);
    tell_owners(listed, Role::listed, partitions, emit);
  }
};

struct Degrees {
  Index in = 0;
  std::int64_t out = 0;
};

/// The order depends on nothing but the graph.
Adjacency ordered_rows(const boost::unordered_flat_map<VertexId, Degrees>& degrees) {
  std::vector<std::pair<VertexId, Degrees>> rows(degrees.begin(), degrees.end());
  std::ranges::sort(rows, std::greater(),
                    [](const auto& row) { return std::tuple(row.second.in, row.second.out, ~row.first); });
  const Index size = checked_index(rows.size());
  Adjacency adjacency;
  adjacency.partition = this_partition();
  adjacency.ids = Column<VertexId>::generate(size, [&](std::size_t v) { return rows[v].first; });
  adjacency.out_degrees = Column<std::int64_t>::generate(size, [&](std::size_t v) { return rows[v].second.out; });
  adjacency.first_edge = Column<Index>::generate(
      size + 1, [&, edges = Index{0}](std::size_t v) mutable { return edges += v == 0 ? 0 : rows[v - 1].second.in; });
  return adjacency;
}

struct NumberVertices {
  void operator()(Rows<Addressed<Mentions>>& letters, Emit<Addressed<Answer>> emit) const {
    boost::unordered_flat_map<VertexId, Degrees> degrees;
    std::vector<Addressed<std::vector<VertexId>>> questions;
    for (const auto& [owner, letter] : letters) {
      for (std::size_t i = 0; i < letter.ids.size(); ++i) {
        Degrees& vertex = degrees[letter.ids[i]];
        if (letter.role == Role::target) vertex.in += letter.counts[i];
        if (letter.role == Role::source) vertex.out += letter.counts[i];
      }
      if (letter.role == Role::source) questions.emplace_back(letter.from, letter.ids);
    }

    const Adjacency rows = ordered_rows(degrees);
    const IndexById indexes = index_by_id(rows.ids.span());
    std::vector<SortEntry> entries;
    std::vector<SortEntry> scratch;
    for (const auto& [asker, ids] : questions) {
      entries.clear();
      for (const VertexId id : ids) entries.push_back({indexes.at(id), static_cast<std::uint64_t>(id)});
      scratch.resize(entries.size());
      radix_sort(entries, scratch);
      Answer answer{rows.partition, std::vector<Index>(ids.size()), std::vector<VertexId>(ids.size()), {}};
      for (std::size_t i = 0; i < entries.size(); ++i) {
        answer.indexes[i] = static_cast<Index>(entries[i].digit);
        answer.ids[i] = static_cast<VertexId>(entries[i].payload);
      }
      emit(asker, std::move(answer));
    }
    emit(rows.partition, Answer{rows.partition, {}, {}, rows});
  }
};

struct Compress {
  PartitionId partitions;

  void operator()(Rows<Link>& links, Rows<Addressed<Answer>>& answers, Emit<Adjacency> emit) const {
    Adjacency adjacency = with_mirrors(answers);
    const IndexById mirrors = index_by_id(adjacency.mirror_ids.span());
    EdgePlacer placer(adjacency);
    RowVector<Index> sources;
    sources.resize_for_overwrite(adjacency.first_edge[adjacency.vertices()]);
    for (const auto& [target, source] : links) sources[placer.place(target)] = mirrors.at(source);
    adjacency.sources = Column<Index>(std::move(sources));
    emit(std::move(adjacency));
  }

  /// A shuffle keeps the order of its input, so the answers come in the order of the owners.
  [[nodiscard]] Adjacency with_mirrors(Rows<Addressed<Answer>>& answers) const {
    Adjacency adjacency;
    std::vector<Index> first(partitions + 1);
    std::vector<Index> indexes;
    std::vector<VertexId> ids;
    for (const auto& [asker, answer] : answers) {
      if (answer.rows) adjacency = *answer.rows;
      first[answer.from + 1] += static_cast<Index>(answer.ids.size());
      indexes.insert(indexes.end(), answer.indexes.begin(), answer.indexes.end());
      ids.insert(ids.end(), answer.ids.begin(), answer.ids.end());
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    adjacency.first_mirror = Column<Index>::copy_of(first);
    adjacency.mirror_indexes = Column<Index>::copy_of(indexes);
    adjacency.mirror_ids = Column<VertexId>::copy_of(ids);
    return adjacency;
  }
};

}  // namespace

Rdd<Adjacency> index_graph(const Rdd<Link>& links, const std::optional<Rdd<VertexId>>& ids, Partitions partitions) {
  const Rdd<Link> placed = links.partition_by(partitions);
  auto mentions = placed.map_partitions<Addressed<Mentions>>(MentionEnds{partitions.count()});
  if (ids) mentions = mentions.union_with(ids->map_partitions<Addressed<Mentions>>(MentionListed{partitions.count()}));
  const auto answers = mentions.partition_by(by_number(partitions))
                           .map_partitions<Addressed<Answer>>(NumberVertices())
                           .partition_by(by_number(partitions));
  return placed.zip_partitions<Adjacency>(answers, Compress{partitions.count()});
}

Partitioner<PartitionId> by_number(Partitions partitions) {
  return Partitioner<PartitionId>::custom(partitions, [](PartitionId number) { return number; });
}

}  // namespace sluice::graph
