#include "sluice/graph/shard.hpp"

#include <omp.h>

#include <atomic>
#include <bit>
#include <exception>
#include <limits>
#include <ranges>

namespace sluice::graph {
namespace {

constexpr Index kWordBits = 64;

Slot checked_slot(std::uint64_t count) {
  if (count < std::numeric_limits<Slot>::max()) return static_cast<Slot>(count);
  throw UsageError("a rank's share of a graph refers to under 2^32 vertices, and one refers to " +
                   std::to_string(count) + "; use more ranks");
}

/// Where a partition's vertices are.
struct Home {
  int member;
  Slot first;
};

}  // namespace

void Shard::connect() {
  std::vector<Index> sizes;
  std::size_t mirrors = 0;
  for (const Part& part : parts_) {
    sizes.push_back(part.adjacency.vertices());
    mirrors += part.adjacency.mirrors();
    most_mirrors_ = std::max(most_mirrors_, part.adjacency.mirrors());
  }

  std::vector<Home> homes;
  Index largest = 0;
  first_address_ = {0};
  for (int member = 0; const std::vector<Index>& theirs : gang_.all_gather(sizes)) {
    Slot next = 0;
    for (const Index size : theirs) {
      homes.push_back({member, std::exchange(next, checked_slot(std::uint64_t{next} + size))});
      if (member != gang_.rank()) largest = std::max(largest, size);
    }
    first_address_.push_back(first_address_.back() + next);
    ++member;
  }

  mirror_slots_ = MemberArray<Slot>(gang_, mirrors);
  for (std::size_t taken = 0; Part& part : parts_) {
    part.first = homes[part.adjacency.partition].first;
    part.mirror_slots = mirror_slots_.span().subspan(taken, part.adjacency.mirrors());
    taken += part.adjacency.mirrors();
  }

  const ThreadArrays<std::uint64_t> seen(gang_, ceil_div(largest, kWordBits), 0);
  const ThreadArrays<Slot> numbers(gang_, largest);
  std::vector<std::vector<Index>> ghosts(homes.size());
  parallel_for(homes.size(), [&](std::size_t owner, unsigned thread) {
    if (homes[owner].member != gang_.rank())
      ghosts[owner] = number_ghosts(static_cast<PartitionId>(owner), seen[thread], numbers[thread]);
  });

  std::vector<std::vector<Slot>> imports(gang_.size());
  std::vector<Slot> first_slot;  // by partition
  first_ghost_ = {static_cast<Slot>(first_address_[gang_.rank() + 1] - first_address())};
  Slot next = first_ghost_.front();
  for (std::size_t owner = 0; owner < homes.size(); ++owner) {
    const Home home = homes[owner];
    first_slot.push_back(home.member == gang_.rank() ? home.first : next);
    next = checked_slot(next + ghosts[owner].size());
    for (const Index index : std::exchange(ghosts[owner], {})) imports[home.member].push_back(home.first + index);
  }
  for (const auto& theirs : imports) first_ghost_.push_back(first_ghost_.back() + static_cast<Slot>(theirs.size()));

  for_each_part([&](const Part& part, unsigned /*thread*/) {
    const Adjacency& adjacency = part.adjacency;
    for (std::size_t owner = 0; owner < homes.size(); ++owner) {
      const auto offsets = homes[owner].member == gang_.rank() ? adjacency.mirror_indexes.span() : part.mirror_slots;
      const Slot first = first_slot[owner];
      const std::size_t end = adjacency.first_mirror[owner + 1];
      for (std::size_t m = adjacency.first_mirror[owner]; m < end; ++m) part.mirror_slots[m] = first + offsets[m];
    }
  });

  swap_ghost_lists(imports);
}

std::vector<Index> Shard::number_ghosts(PartitionId owner, std::span<std::uint64_t> seen, std::span<Slot> numbers) {
  const auto for_each_mirror = [&](auto visit) {
    for (const Part& part : parts_) {
      const Index end = part.adjacency.first_mirror[owner + 1];
      for (Index m = part.adjacency.first_mirror[owner]; m < end; ++m)
        visit(part.adjacency.mirror_indexes[m], part.mirror_slots[m]);
    }
  };
  for_each_mirror([&](Index index, Slot& /*slot*/) { seen[index / kWordBits] |= 1ULL << (index % kWordBits); });
  std::vector<Index> distinct;
  for (Index word = 0; word < seen.size(); ++word) {
    for (std::uint64_t bits = std::exchange(seen[word], 0); bits != 0; bits &= bits - 1) {
      const Index index = word * kWordBits + std::countr_zero(bits);
      numbers[index] = static_cast<Slot>(distinct.size());
      distinct.push_back(index);
    }
  }
  for_each_mirror([&](Index index, Slot& slot) { slot = numbers[index]; });
  return distinct;
}

void Shard::swap_ghost_lists(const std::vector<std::vector<Slot>>& imports) {
  const std::vector<std::vector<Slot>> wanted = gang_.all_to_all(imports);
  first_export_ = {0};
  for (const auto& slots : wanted) first_export_.push_back(first_export_.back() + slots.size());
  exports_ = MemberArray<Slot>(gang_, first_export_.back());
  std::ranges::copy(std::views::join(wanted), exports_.span().begin());
}

void Shard::parallel_for(std::size_t tasks, FunctionRef<void(std::size_t, unsigned)> work) const {
  if (tasks <= 1 || gang_.cores() == 1) {
    for (std::size_t task = 0; task < tasks; ++task) work(task, 0);
    return;
  }
  std::atomic<bool> failed = false;
  std::exception_ptr error;
#pragma omp parallel for schedule(dynamic) num_threads(gang_.cores())
  for (std::size_t task = 0; task < tasks; ++task) {
    try {
      if (!failed.load(std::memory_order_relaxed)) work(task, omp_get_thread_num());
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

void Shard::parallel_ranges(std::size_t count, std::size_t grain,
                            FunctionRef<void(std::size_t, std::size_t, unsigned)> work) const {
  parallel_for(ceil_div(count, grain), [&](std::size_t task, unsigned thread) {
    work(task * grain, std::min(count, (task + 1) * grain), thread);
  });
}

void Shard::for_each_part(FunctionRef<void(const Part&, unsigned)> work) const {
  parallel_for(parts_.size(), [&](std::size_t part, unsigned thread) { work(parts_[part], thread); });
}

}  // namespace sluice::graph
