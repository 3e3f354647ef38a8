// Random pipelines, against a model that keeps each dataset in one vector.
#include <functional>
#include <map>
#include <random>
#include <set>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

using Model = std::vector<Pair>;

/// A dataset and its expected rows. After a hash shuffle their order is not specified.
struct Twin {
  Rdd<Pair> rdd;
  Model rows;
  bool ordered = true;
};

constexpr std::int64_t kModulus = 1009;
constexpr std::size_t kMostRows = 4000;

std::map<std::int64_t, Numbers> groups_of(const Model& rows) {
  std::map<std::int64_t, Numbers> groups;
  for (const auto& [key, value] : rows) groups[key].push_back(value);
  return groups;
}

std::int64_t total(const Numbers& values) { return std::accumulate(values.begin(), values.end(), std::int64_t{0}); }

template <class Keep>
Model kept(Model rows, Keep keep) {
  std::erase_if(rows, std::not_fn(keep));
  return rows;
}

template <class F>
Model each_group(const Model& rows, F f) {
  Model result;
  for (const auto& [key, values] : groups_of(rows)) result.emplace_back(key, f(values));
  return result;
}

constexpr auto kBlend = [](const std::pair<std::optional<std::int64_t>, std::optional<std::int64_t>>& values) {
  return (3 * values.first.value_or(-1) + values.second.value_or(-2)) % kModulus;
};

Model joined(const Model& left, const Model& right, bool keeps_left, bool keeps_right) {
  Model result;
  const auto lefts = groups_of(left);
  auto rights = groups_of(right);
  for (const auto& [key, value] : left) {
    for (const std::int64_t other : rights[key]) result.emplace_back(key, kBlend({value, other}));
    if (keeps_left && rights[key].empty()) result.emplace_back(key, kBlend({value, std::nullopt}));
  }
  for (const auto& [key, other] : right)
    if (keeps_right && !lefts.contains(key)) result.emplace_back(key, kBlend({std::nullopt, other}));
  return result;
}

class Pipelines {
 public:
  explicit Pipelines(unsigned seed) : random_(seed) {}

  Twin source() {
    Model rows(static_cast<std::size_t>(pick<std::int64_t>({0, 1, 5, 60, 700, 2500})));
    const auto keys = pick<std::int64_t>({1, 7, 300, 100'000});
    for (Pair& row : rows) row = {below(keys), below(50)};
    return {context().parallelize(rows, partitions()), rows};
  }

  Twin narrow(const Twin& in) {
    Model rows = in.rows;
    const std::int64_t n = 2 + below(40);
    switch (below(9)) {
      case 0:
        for (Pair& row : rows) row = {row.second % n, row.first};
        return {in.rdd.map([n](const Pair& row) { return Pair{row.second % n, row.first}; }), rows, in.ordered};
      case 1: {
        const auto keep = [n](const Pair& row) { return (row.first + row.second) % n > 0; };
        return {in.rdd.filter(keep), kept(rows, keep), in.ordered};
      }
      case 2:
        for (Pair& row : rows) row.second = (row.second + n) % kModulus;
        return {in.rdd.map_values([](std::int64_t value, std::int64_t more) { return (value + more) % kModulus; }, n),
                rows, in.ordered};
      case 3:
        rows.clear();
        for (const Pair& row : in.rows) rows.insert(rows.end(), static_cast<std::size_t>(row.second & 1) * 2, row);
        return {in.rdd.flat_map_values(
                    [](std::int64_t value) { return Numbers(static_cast<std::size_t>(value & 1) * 2, value); }),
                rows, in.ordered};
      case 4:
        return {in.rdd.map_partitions<Pair>([](auto& all, auto emit) { std::for_each(all.begin(), all.end(), emit); }),
                rows, in.ordered};
      case 5:
        return {in.rdd.glom().flat_map([](const Model& all) -> const Model& { return all; }), rows, in.ordered};
      case 6:
        return {in.rdd.coalesce(partitions()), rows, in.ordered};
      case 7:
        return {in.rdd.keys().zip(in.rdd.values()), rows, in.ordered};
      default:
        return {in.rdd.persist(pick({Storage::memory, Storage::serialised, Storage::memory_and_disk, Storage::disk})),
                rows, in.ordered};
    }
  }

  Twin wide(const Twin& in) {
    Model rows = in.rows;
    const auto by_key = [](const Pair& a, const Pair& b) { return a.first > b.first; };
    const auto count = [](std::int64_t rows_so_far, std::int64_t /*value*/) { return rows_so_far + 1; };
    switch (below(9)) {
      case 0:
        return {in.rdd.repartition(partitions()), rows, false};
      case 1:
        return {in.rdd.partition_by(partitioner()), rows, false};
      case 2:
        return {in.rdd.reduce_by_key(std::plus<>(), partitioner()), each_group(rows, total), false};
      case 3:
        return {in.rdd.aggregate_by_key(std::int64_t{0}, count, std::plus<>(), partitioner()),
                each_group(rows, [](const Numbers& values) { return std::ssize(values); }), false};
      case 4:
        return {in.rdd.group_by_key(partitioner()).map_values([](const Numbers& all) { return total(all); }),
                each_group(rows, total), false};
      case 5: {
        const std::set distinct(rows.begin(), rows.end());
        return {in.rdd.distinct(), {distinct.begin(), distinct.end()}, false};
      }
      case 6:
        std::ranges::stable_sort(rows, by_key);
        return {in.rdd.sort_by_key(Order::descending, partitions()), rows, in.ordered};
      case 7:
        return {in.rdd.repartition_and_sort_within_partitions(partitioner()), rows, false};
      default:
        rows = sorted(rows);
        for (std::size_t i = 0; i < rows.size(); ++i) rows[i].second = static_cast<std::int64_t>(i);
        return {in.rdd.sort_by([](const Pair& row) { return row; }).keys().zip_with_index(), rows};
    }
  }

  Twin binary(const Twin& a, const Twin& b) {
    const std::set others(b.rows.begin(), b.rows.end());
    const auto other_groups = groups_of(b.rows);
    const bool joinable = a.rows.size() * b.rows.size() < 500'000;
    switch (joinable ? below(11) : below(5)) {
      case 0: {
        Model both = a.rows;
        both.insert(both.end(), b.rows.begin(), b.rows.end());
        return {a.rdd.union_with(b.rdd), both, a.ordered && b.ordered};
      }
      case 1:
        return {a.rdd.subtract(b.rdd), kept(a.rows, [&](const Pair& row) { return !others.contains(row); }), false};
      case 2:
        return {a.rdd.subtract_by_key(b.rdd, partitioner()),
                kept(a.rows, [&](const Pair& row) { return !other_groups.contains(row.first); }), false};
      case 3: {
        const std::set own(a.rows.begin(), a.rows.end());
        return {a.rdd.intersection(b.rdd),
                kept({others.begin(), others.end()}, [&](const Pair& row) { return own.contains(row); }), false};
      }
      case 4: {
        Model both = a.rows;
        for (const auto& [key, value] : b.rows) both.emplace_back(key, 2 * value);
        return {a.rdd.cogroup(b.rdd, partitioner()).map_values([](const auto& lists) {
                  return total(lists.first) + 2 * total(lists.second);
                }),
                each_group(both, total), false};
      }
      case 5:
        return {a.rdd.join(b.rdd, partitioner()).map_values(kBlend), joined(a.rows, b.rows, false, false), false};
      case 6:
        return {a.rdd.left_outer_join(b.rdd).map_values(kBlend), joined(a.rows, b.rows, true, false), false};
      case 7:
        return {a.rdd.right_outer_join(b.rdd).map_values(kBlend), joined(a.rows, b.rows, false, true), false};
      case 8:
        return {a.rdd.full_outer_join(b.rdd, partitioner()).map_values(kBlend), joined(a.rows, b.rows, true, true),
                false};
      case 9:
        return {a.rdd.broadcast_join(b.rdd).map_values(kBlend), joined(a.rows, b.rows, false, false), false};
      default:
        return {a.rdd.cartesian(b.rdd)
                    .flat_map<Pair>([](const auto& both, auto emit) {
                      if (both.first.first == both.second.first)
                        emit(both.first.first, kBlend({both.first.second, both.second.second}));
                    })
                    .coalesce(Partitions{9}),
                joined(a.rows, b.rows, false, false), false};
    }
  }

  /// Builds on earlier datasets at random, so lineages branch and meet again, and shuffles and caches are reused.
  void run() {
    std::vector<Twin> made{source(), source()};
    for (int step = 0; step < 10; ++step) {
      const auto recent = [&]() -> const Twin& {
        return made[made.size() - 1 - static_cast<std::size_t>(below(std::min<std::int64_t>(3, std::ssize(made))))];
      };
      const std::int64_t kind = below(3);
      const Twin& input = recent();
      const Twin next = kind == 0 ? narrow(input) : kind == 1 ? wide(input) : binary(input, recent());
      if (below(2) == 0 || step == 9) check(next);
      if (next.rows.size() <= kMostRows) made.push_back(next);
    }
  }

 private:
  void check(const Twin& twin) {
    INFO(twin.rdd.to_debug_string());
    const std::size_t some = static_cast<std::size_t>(below(20));
    const Model first = twin.rdd.take(some);
    const Model rows = twin.rdd.collect();
    REQUIRE(((twin.ordered ? rows : sorted(rows)) == (twin.ordered ? twin.rows : sorted(twin.rows))));
    REQUIRE(first == Model(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(std::min(some, rows.size()))));
    REQUIRE(twin.rdd.count() == std::ssize(rows));
    const std::int64_t key = rows.empty() ? 0 : rows.back().first;
    REQUIRE(sorted(twin.rdd.lookup(key)) == sorted(groups_of(rows)[key]));
  }

  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  Partitions partitions() { return Partitions{pick({1, 2, 3, 3, 3, 7, 20})}; }
  Partitioner<std::int64_t> partitioner() {
    using Choice = Partitioner<std::int64_t>;
    return pick<Choice>({{}, partitions(), Choice::range({250, 3}), Choice::custom(Partitions{4}, [](std::int64_t key) {
                           return key & 3;
                         })});
  }

  std::mt19937_64 random_;
};

TEST_CASE("random pipelines agree with a single-threaded model") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Pipelines(seed).run();
  }
}

}  // namespace
}  // namespace sluice::test
