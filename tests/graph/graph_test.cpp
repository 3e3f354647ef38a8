#include "model.hpp"

namespace sluice::test {
namespace {

using Ends = std::tuple<VertexId, VertexId, double>;

std::vector<Ends> ends_of(const std::vector<WeightedEdge>& edges) {
  std::vector<Ends> ends;
  ends.reserve(edges.size());
  for (const WeightedEdge& edge : edges) ends.emplace_back(edge.source, edge.target, edge.value);
  return sorted(ends);
}

constexpr auto kLeast = [](VertexId a, VertexId b) { return std::min(a, b); };

TEST_CASE("a graph gives back its vertices, edges, triplets and degrees", "[graph]") {
  const Model model = Model::random(200, 500, 1);
  const auto built = model.build(GENERATE(1, 5));
  CHECK(built.num_vertices() == 200);
  CHECK(built.num_edges() == 500);
  CHECK(ends_of(built.edges().collect()) == ends_of(model.edges));
  CHECK(ends_of(built.reverse().edges().collect()) == ends_of(model.reversed().edges));
  CHECK(by_id(built.reverse().vertices()) == by_id(built.vertices()));
  CHECK(by_id(built.out_degrees()) == model.out_degrees());
  CHECK(by_id(built.in_degrees()) == model.reversed().out_degrees());
  CHECK(by_id(built.degrees()) == by_id(built.both_ways().in_degrees()));

  std::vector<WeightedEdge> by_id_of_end;
  std::vector<WeightedEdge> by_value_of_end;
  for (const auto& triplet : built.triplets().collect()) {
    by_id_of_end.push_back({triplet.source, triplet.target, triplet.value});
    by_value_of_end.push_back({triplet.source_value, triplet.target_value, triplet.value});
  }
  CHECK(ends_of(by_id_of_end) == ends_of(model.edges));
  CHECK(ends_of(by_value_of_end) == ends_of(model.edges));
}

TEST_CASE("a subgraph keeps the edges that pass, between the vertices that pass", "[graph]") {
  Model model = Model::random(200, 900, 2);
  const auto kept = model.build(4).subgraph([](const auto& edge) { return edge.value < 3; },
                                            [](VertexId /*id*/, VertexId value) { return value % 3 != 0; });
  std::erase_if(model.ids, [](VertexId id) { return id % 3 == 0; });
  std::erase_if(model.edges,
                [](const auto& edge) { return edge.value >= 3 || edge.source % 3 == 0 || edge.target % 3 == 0; });
  CHECK(ends_of(kept.edges().collect()) == ends_of(model.edges));
  CHECK(by_id(kept.out_degrees()) == model.out_degrees());
}

TEST_CASE("values of any type are mapped, joined and sent", "[graph]") {
  using Text = std::string;
  using Named = std::pair<VertexId, Text>;
  const auto people = graph::Graph<Text, Text>::from(
      context().parallelize<Named>({{1, "Ada"}, {2, "Bo"}, {1, "Al"}, {9, "Ivy"}}),
      context().parallelize<graph::Edge<Text>>({{1, 2, "asks"}, {2, 3, "tells"}, {3, 2, "thanks"}}), "someone");
  CHECK(by_id(people.vertices()) == ById<Text>{{1, "Ada"}, {2, "Bo"}, {3, "someone"}, {9, "Ivy"}});

  const auto sentences =
      people
          .join_vertices(context().parallelize<Named>({{2, "b"}, {7, "x"}}),
                         [](VertexId, const Text& a, const Text& b) { return a + b; })
          .map_vertices(
              [](VertexId id, const Text& name, const Text& mark) { return name + mark + std::to_string(id); }, "#")
          .map_edges([](const graph::Edge<Text>& edge) { return ' ' + edge.value + ' '; })
          .map_triplets([](const auto& edge) { return edge.source_value + edge.value + edge.target_value; });
  const auto said = sentences.aggregate_messages<std::set<Text>>(
      [](const auto& edge, auto mail) {
        mail.to_source({edge.value});
        if (edge.source == 1) mail.to_target({edge.source_value});
      },
      [](std::set<Text>& total, const std::set<Text>& more) { total.insert(more.begin(), more.end()); });
  CHECK(by_id(said) == ById<std::set<Text>>{{1, {"Ada#1 asks Bob#2"}},
                                            {2, {"Ada#1", "Bob#2 tells someone#3"}},
                                            {3, {"someone#3 thanks Bob#2"}}});
}

TEST_CASE("aggregate_messages merges every message to either end", "[graph]") {
  const Model model = Model::random(500, 3000, 3);
  const auto sums = model.build(7).aggregate_messages<std::int64_t>(
      [](const auto& edge, auto mail) {
        mail.to_target(edge.source_value % 1000);
        mail.to_source(edge.target_value % 1000);
      },
      std::plus());
  ById<std::int64_t> expected;
  for (const auto& [id, list] : model.neighbours())
    for (const VertexId other : list) expected[id] += other % 1000;
  CHECK(by_id(sums) == expected);
}

TEST_CASE("Pregel finds components, in as many stages however long it runs", "[graph]") {
  std::set<std::size_t> stages;
  for (const Model& model : {Model::random(800, 700, 4), Model::path(300)}) {
    const auto labelled = model.build(5).pregel(
        std::numeric_limits<VertexId>::max(), [](VertexId, VertexId own, VertexId sent) { return std::min(own, sent); },
        [](const auto& edge, auto mail) {
          if (edge.source_value < edge.target_value) mail.to_target(edge.source_value);
          if (edge.target_value < edge.source_value) mail.to_source(edge.target_value);
        },
        kLeast);
    CHECK(by_id(labelled.vertices()) == model.components());
    stages.insert(context().last_job().stages.size());
  }
  CHECK(stages.size() == 1);
}

TEST_CASE("Pregel sends only along active edges, for at most max_rounds", "[graph]") {
  using graph::Active;
  const Active active = GENERATE(Active::source, Active::target, Active::either, Active::both);
  const Model model = Model::random(300, 500, 5);
  // Each vertex counts its messages, and an edge sends if it is long enough for its source's count.
  const auto counted = model.build(4)
                           .map_vertices([](VertexId, VertexId) { return VertexId{0}; })
                           .pregel(
                               VertexId{1}, [](VertexId, VertexId own, VertexId sent) { return own + sent; },
                               [](const auto& edge, auto mail) {
                                 if (edge.value > static_cast<double>(edge.source_value % 5)) mail.to_target(1);
                               },
                               std::plus(), {.max_rounds = 4, .active = active});

  auto counts = model.filled(VertexId{1});
  ById<VertexId> received = counts;
  for (int round = 0; round < 4; ++round) {
    const auto before = std::exchange(received, {});
    for (const WeightedEdge& edge : model.edges) {
      const bool source = before.contains(edge.source);
      const bool target = before.contains(edge.target);
      const std::array sends{source, target, source || target, source && target};
      if (sends[static_cast<std::size_t>(active)] && edge.value > static_cast<double>(counts[edge.source] % 5))
        ++received[edge.target];
    }
    for (const auto& [id, count] : received) counts[id] += count;
  }
  CHECK(by_id(counted.vertices()) == counts);
}

TEST_CASE("an error in a sending function fails the job, and the graph stays usable", "[graph]") {
  const auto built = Model::random(100, 400, 6).build(6);
  const auto refuse = [](const auto& edge, auto /*mail*/) {
    if (edge.target == 0) throw UsageError("no mail for vertex 0");
  };
  CHECK_THROWS_WITH(built.aggregate_messages<VertexId>(refuse, kLeast).count(),
                    ContainsSubstring("no mail for vertex 0"));
  CHECK(built.triplets().count() == 400);
}

}  // namespace
}  // namespace sluice::test
