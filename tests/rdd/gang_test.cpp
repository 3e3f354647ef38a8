#include <omp.h>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

Members any_members() { return GENERATE(Members::per_slot, Members::per_rank_without_mpi); }
std::size_t size_of(Members members) { return members == Members::per_slot ? context().slots() : context().ranks(); }

/// Runs `body` on each member, and gives what each returned.
template <class F>
auto on_members(Members members, F body) {
  using Result = decltype(body(std::declval<Gang&>()));
  return context()
      .range(0, 1)
      .barrier(members)
      .map_partitions<Result>([body](Gang& gang, auto& /*rows*/, auto emit) { emit(body(gang)); })
      .collect();
}

TEST_CASE("any number of partitions is fitted to the gang in order, to be read again and again") {
  const Members members = any_members();
  const auto rows = context()
                        .range(0, 50'000, Partitions{GENERATE(1, 2, 11)})
                        .persist(GENERATE(Storage::none, Storage::memory, Storage::disk));
  const auto echoed =
      rows.barrier(members).map_partitions<std::int64_t>([](Gang& /*gang*/, GangRows<std::int64_t>& own, auto emit) {
        const Numbers first(own.begin(), own.end());
        Numbers second;
        for (const auto span : own.spans()) second.insert(second.end(), span.begin(), span.end());
        if (first != second || first.size() != own.size()) throw UsageError("the second reading differs");
        for (std::int64_t& row : own.contiguous()) ++row;
        for (const std::int64_t row : own) emit(row);
      });
  CHECK((echoed.collect() == numbers(1, 50'001)));
  CHECK(stage_sizes().front() == size_of(members));
  CHECK((rows.collect() == numbers(0, 50'000)));
  CHECK(echoed.count() == 50'000);
  CHECK(stage_sizes().size() == 1);
}

TEST_CASE("collective calls give what their definitions say") {
  const Members members = any_members();
  const auto wrong = on_members(members, [](Gang& gang) {
    const int n = gang.size();
    const int me = gang.rank();
    std::string faults;
    for (const std::size_t count : {0U, 1U, 256U, 257U, 100'003U}) {
      std::vector<double> values(count);
      std::iota(values.begin(), values.end(), me);
      gang.all_reduce(std::span(values), Reduce::sum);
      for (std::size_t i = 0; i < count; ++i)
        if (values[i] != static_cast<double>(i) * n + n * (n - 1) / 2.0) faults = "sum ";
    }
    std::vector<std::int8_t> small(5000, static_cast<std::int8_t>(-me));
    gang.all_reduce(std::span(small), Reduce::min);
    if (small.back() != 1 - n || gang.all_reduce(me, Reduce::max) != n - 1 ||
        gang.all_reduce(2.0F, Reduce::product) != static_cast<float>(1 << n))
      faults += "others ";

    const auto text = [](int from, int to) {
      return std::string(static_cast<std::size_t>(from * 40'000 + to), static_cast<char>('a' + from));
    };
    std::string told = text(me, 1);
    gang.broadcast(told, n - 1);
    if (told != text(n - 1, 1)) faults += "broadcast ";
    std::vector<std::string> outgoing, expected, gathered, room;
    for (int other = 0; other < n; ++other) {
      outgoing.push_back(text(me, other));
      expected.push_back(text(other, me));
      gathered.push_back(text(other, 0));
      room.emplace_back(expected.back().size(), ' ');
    }
    if (gang.all_gather(text(me, 0)) != gathered) faults += "all_gather ";
    if (gang.all_to_all(outgoing) != expected) faults += "all_to_all ";
    gang.all_to_all<char>({outgoing.begin(), outgoing.end()}, {room.begin(), room.end()});
    if (room != expected) faults += "spans ";

    gang.send((me + 1) % n, text(me, 2), 7);
    gang.send((me + 1) % n, me);
    gang.send((me + 1) % n, -me);
    const int before = (me + n - 1) % n;
    if (gang.receive<int>(before) != before || gang.receive<int>(before) != -before ||
        gang.receive<std::string>(before, 7) != text(before, 2))
      faults += "messages ";
    if (std::ssize(gang.hosts()) != n) faults += "hosts";
    return faults;
  });
  CHECK(wrong == std::vector<std::string>(size_of(members)));
}

TEST_CASE("a member for a rank has all its cores") {
  const auto threads = context().accumulator<std::size_t>();
  on_members(Members::per_rank, [threads](Gang& /*gang*/) {
#pragma omp parallel
    threads.add(1);
    return 0;
  });
  CHECK(threads.value() == context().slots());
}

TEST_CASE("a gang starts again as a whole, from what it last saved") {
  const Members members = any_members();
  const auto visits = context().accumulator<std::size_t>();
  Numbers told;
  const auto train = [visits](Gang& gang, auto& /*rows*/, auto emit) {
    const unsigned attempt = this_task().attempt();
    for (auto round = gang.restore<std::int64_t>().value_or(0); round < 10; ++round) {
      if (round % 4 == 0) gang.save(round);
      if (gang.rank() == gang.size() - 1 && round == 5 + 4 * attempt) throw std::runtime_error("bad luck");
      if (gang.rank() == 0 && gang.size() > 1 && round == 9 && attempt == 1) (void)gang.receive<int>(gang.size() - 1);
      gang.barrier();
      if (gang.rank() == 0) gang.tell_driver(round);
    }
    visits.add(1);
    emit(attempt);
  };
  const auto gang = context().range(0, 1).barrier(members).on_message<std::int64_t>(
      [&told](std::int64_t round) { told.push_back(round); });
  CHECK(gang.map_partitions<unsigned>(train).collect() == std::vector<unsigned>(size_of(members), 2));
  CHECK(visits.value() == size_of(members));
  CHECK(std::ranges::count(told, 0) == 1);
  CHECK(told.back() == 9);
}

TEST_CASE("no member starts unless all have their rows") {
  const auto bad = context().range(0, 8, Partitions{8}).filter([](std::int64_t row) {
    return row < 7 ? true : throw std::runtime_error("no rows");
  });
  const auto must_not_run = [](Gang& /*gang*/, auto& /*rows*/, auto /*emit*/) { throw UsageError("it started"); };
  CHECK_THROWS_WITH(bad.barrier().map_partitions<int>(must_not_run).count(), ContainsSubstring("no rows"));
}

TEST_CASE("calls that can never be answered are errors that name the members") {
  const Members members = any_members();
  if (size_of(members) == 1) return;
  const auto error_if_last = [members](int deed) {
    return error_of([=] {
      return on_members(members, [deed](Gang& gang) {
        const bool last = gang.rank() == gang.size() - 1;
        if (deed == 0 && last) return 0;
        if (deed == 1)
          return last ? static_cast<int>(gang.all_reduce(1.0F, Reduce::sum)) : gang.all_reduce(1, Reduce::sum);
        if (deed == 2) return last ? gang.receive<int>(0) : 0;
        if (deed == 3) return gang.receive<int>((gang.rank() + 1) % gang.size());
        if (deed == 4) gang.send(0, 1);
        if (deed == 5) last ? void(gang.all_gather(1)) : void(gang.all_gather(1U));
        try {
          gang.barrier();
        } catch (const Error&) {
          // Catching it changes nothing.
        }
        return 0;
      });
    });
  };
  const std::string last = "member " + std::to_string(size_of(members) - 1);
  CHECK_THAT(error_if_last(0), ContainsSubstring("member 0 called barrier") && ContainsSubstring(last + " returned"));
  CHECK_THAT(error_if_last(1), ContainsSubstring("int32") && ContainsSubstring("float32"));
  CHECK_THAT(error_if_last(2),
             ContainsSubstring(last + " waits for a message") && ContainsSubstring("member 0, which has returned"));
  CHECK_THAT(error_if_last(3), ContainsSubstring("waits for a message from the next"));
  CHECK_THAT(error_if_last(4), ContainsSubstring("never received"));
  CHECK_THAT(error_if_last(5), ContainsSubstring("another type"));
}

TEST_CASE("two gangs and a shuffle may feed one job") {
  const auto total = [](Gang& gang, auto& rows, auto emit) {
    const std::int64_t sum = gang.all_reduce(std::reduce(rows.begin(), rows.end()), Reduce::sum);
    if (gang.rank() == 0) emit(sum);
  };
  const auto shuffled = context().range(0, 100).repartition(Partitions{5});
  const auto first = shuffled.barrier().map_partitions<std::int64_t>(total);
  const auto second = first.union_with(shuffled).barrier(Members::per_rank).map_partitions<std::int64_t>(total);
  CHECK(context().union_all<std::int64_t>({first, second, context().range(0, 10).distinct()}).sum() == 3 * 4950 + 45);
}

TEST_CASE("a member's rows count against the budget", "[spill]") {
  if (!context().settings().memory) return;
  const auto nothing = [](Gang& /*gang*/, auto& /*rows*/, auto /*emit*/) {};
  CHECK_THROWS_WITH(context().range(0, 8'000'000).barrier().map_partitions<int>(nothing).count(),
                    ContainsSubstring("no room for a gang member's rows"));
}

}  // namespace
}  // namespace sluice::test
