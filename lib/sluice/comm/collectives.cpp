#include "sluice/comm/collectives.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "sluice/base/ids.hpp"
#include "sluice/comm/communicator.hpp"

namespace sluice::comm {
namespace {

/// Values of different lengths, end to end.
struct Gathered {
  SharedBytes own;
  int own_count = to_count(own.size());
  std::vector<int> counts = {};
  std::vector<int> starts = {};
  Buffer all = {};

  /// Call it when `counts` is known.
  void make_room() {
    starts.resize(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    all = Buffer(std::reduce(counts.begin(), counts.end(), std::size_t{0}));
  }

  [[nodiscard]] std::vector<SharedBytes> take_values() {
    const std::size_t total = all.size();
    const SharedBytes whole(std::move(all), total);
    std::vector<SharedBytes> values;
    values.reserve(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i)
      values.push_back(
          whole.slice(whole.bytes().subspan(static_cast<std::size_t>(starts[i]), static_cast<std::size_t>(counts[i]))));
    return values;
  }
};

}  // namespace

SharedBytes broadcast(World& world, int root, SharedBytes bytes) {
  if (world.size() == 1) return bytes;
  Communicator& communicator = world.communicator();
  const auto spread = [&](const void* data, std::size_t size, std::shared_ptr<const void> memory, Backoff backoff) {
    communicator.perform(
        [&](MPI_Comm comm, MPI_Request* request) {
          return MPI_Ibcast(const_cast<void*>(data), to_count(size), MPI_BYTE, communicator.position_of(root), comm,
                            request);
        },
        std::move(memory), backoff);
  };

  const auto size = std::make_shared<std::uint64_t>(bytes.size());
  spread(size.get(), sizeof *size, size, Backoff());
  const auto all =
      std::make_shared<SharedBytes>(world.rank() == root ? std::move(bytes) : SharedBytes(Buffer(*size), *size));
  constexpr std::size_t kPiece = 16 * kMiB;
  for (std::size_t done = 0; done < *size; done += kPiece)
    spread(all->bytes().data() + done, std::min<std::size_t>(kPiece, *size - done), all, Backoff(kTransferEagerness));
  return *all;
}

std::vector<std::uint64_t> reduce(World& world, std::vector<std::uint64_t> values, Combine how) {
  if (world.size() == 1) return values;
  struct Arrays {
    std::vector<std::uint64_t> own, combined;
  };
  const auto arrays = std::make_shared<Arrays>(Arrays{std::move(values), {}});
  if (world.rank() == kDriverRank) arrays->combined.resize(arrays->own.size());
  world.communicator().perform(
      [&](MPI_Comm comm, MPI_Request* request) {
        return MPI_Ireduce(arrays->own.data(), arrays->combined.data(), to_count(arrays->own.size()), MPI_UINT64_T,
                           how == Combine::sum ? MPI_SUM : MPI_MAX, world.communicator().position_of(kDriverRank), comm,
                           request);
      },
      arrays);
  return std::move(arrays->combined);
}

std::optional<RankError> agree_on_error(World& world, const std::optional<std::string>& own) {
  const auto lowest = std::make_shared<int>(own ? world.rank() : world.size());
  if (world.size() > 1) {
    world.communicator().perform(
        [&](MPI_Comm comm, MPI_Request* request) {
          return MPI_Iallreduce(MPI_IN_PLACE, lowest.get(), 1, MPI_INT, MPI_MIN, comm, request);
        },
        lowest);
  }
  if (*lowest == world.size()) return std::nullopt;

  const std::string text = own.value_or("");
  Buffer buffer(text.size());
  std::ranges::copy(std::as_bytes(std::span(text)), buffer.data());
  const SharedBytes message = broadcast(world, *lowest, {std::move(buffer), text.size()});
  return RankError{*lowest, {reinterpret_cast<const char*>(message.bytes().data()), message.size()}};
}

void agree_to_end(World& world) {
  if (world.size() == 1) return;
  (void)agree_on_error(world, std::nullopt);
  world.communicator().agree_to_end();
}

std::vector<SharedBytes> gather(World& world, const SharedBytes& bytes) {
  if (world.size() == 1) return {bytes};
  Communicator& communicator = world.communicator();
  const int root = communicator.position_of(kDriverRank);
  const auto gathered = std::make_shared<Gathered>(Gathered{bytes});
  if (world.rank() == kDriverRank) gathered->counts.resize(communicator.members().size());
  communicator.perform(
      [&](MPI_Comm comm, MPI_Request* request) {
        return MPI_Igather(&gathered->own_count, 1, MPI_INT, gathered->counts.data(), 1, MPI_INT, root, comm, request);
      },
      gathered);
  gathered->make_room();
  communicator.perform(
      [&](MPI_Comm comm, MPI_Request* request) {
        return MPI_Igatherv(bytes.bytes().data(), gathered->own_count, MPI_BYTE, gathered->all.data(),
                            gathered->counts.data(), gathered->starts.data(), MPI_BYTE, root, comm, request);
      },
      gathered);
  return gathered->take_values();
}

NodeValues gather_on_node(World& world, const SharedBytes& bytes) {
  if (world.size() == 1) return {{bytes}, 0};
  const auto lock = world.communicator().lock();
  MPI_Comm node = MPI_COMM_NULL;
  check(MPI_Comm_split_type(world.communicator().handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  int own = 0;
  int size = 0;
  check(MPI_Comm_rank(node, &own));
  check(MPI_Comm_size(node, &size));
  Gathered gathered{bytes};
  gathered.counts.resize(static_cast<std::size_t>(size));
  check(MPI_Allgather(&gathered.own_count, 1, MPI_INT, gathered.counts.data(), 1, MPI_INT, node));
  gathered.make_room();
  check(MPI_Allgatherv(bytes.bytes().data(), gathered.own_count, MPI_BYTE, gathered.all.data(), gathered.counts.data(),
                       gathered.starts.data(), MPI_BYTE, node));
  check(MPI_Comm_free(&node));
  return {gathered.take_values(), static_cast<std::size_t>(own)};
}

}  // namespace sluice::comm
