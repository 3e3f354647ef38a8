// A gang's collective calls. Each combines within the rank, so that MPI sees one caller a rank.
#include <fmt/format.h>

#include <algorithm>

#include "sluice/base/hash.hpp"
#include "sluice/executor/gang_member.hpp"
#include "sluice/executor/gang_site.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::executor {
namespace {

using Collective = Signature::Call;
using Blocks = std::vector<SharedBytes>;

SharedBytes copy_of(ByteSpan bytes) {
  Buffer buffer(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return {std::move(buffer), bytes.size()};
}

}  // namespace

void GangMember::barrier() {
  Request request;
  meet(request, [](const Ballot& /*ballot*/) {});
}

void GangMember::all_reduce(std::span<std::byte> values, Reduction reduction) {
  Request request{{Collective::all_reduce, reduction, 0, values.size()}, 0, values};
  meet(request, [this](const Ballot& ballot) {
    for (const Request* each : site_.requests())
      std::copy_n(ballot.values.data(), ballot.header.value_bytes, each->values.data());
  });
  if (values.size() > Ballot::kMostValueBytes) guarded([&] { reduce_in_slices(values, reduction); });
}

void GangMember::reduce_in_slices(std::span<std::byte> values, Reduction reduction) {
  const auto requests = site_.requests();
  if (requests.size() == 1) {
    site_.attempt([&] { site_.link().all_reduce(values, reduction); });
    return site_.throw_if_failed();
  }

  const std::size_t local = static_cast<std::size_t>(rank_) - site_.first();
  const auto cut = [&](std::size_t at) {
    return std::min<std::size_t>(values.size(),
                                 64 * even_cut(ceil_div<std::size_t>(values.size(), 64), requests.size(), at));
  };
  std::byte* const totals = requests[0]->values.data();
  const auto spread = [&](std::size_t start, std::size_t size) {
    for (const Request* other : requests.subspan(1)) std::copy_n(totals + start, size, other->values.data() + start);
  };
  constexpr std::size_t kCached = 32 * kKiB;
  const bool alone = site_.link().peers() == 1;
  for (std::size_t start = cut(local); start < cut(local + 1); start += kCached) {
    const std::size_t size = std::min(kCached, cut(local + 1) - start);
    for (const Request* other : requests.subspan(1))
      reduction.apply(totals + start, other->values.data() + start, size);
    if (alone) spread(start, size);
  }
  site_.wait_for_locals();
  if (alone) return;
  if (local == 0) site_.attempt([&] { site_.link().all_reduce(values, reduction); });
  site_.wait_for_locals();
  spread(cut(local), cut(local + 1) - cut(local));
  site_.wait_for_locals();
  site_.throw_if_failed();
}

SharedBytes GangMember::broadcast(SharedBytes value, int root, std::uint64_t type) {
  check_member(root, "broadcast");
  Request request{{Collective::broadcast, {}, root, type}, value.size(), {}, {std::move(value)}};
  meet(request, [this, root](const Ballot& ballot) {
    const int source = site_.peer_of(root);
    const SharedBytes bytes = source == site_.link().peer()
                                  ? site_.requests()[static_cast<std::size_t>(root) - site_.first()]->blocks[0]
                                  : SharedBytes(Buffer(ballot.header.sum), ballot.header.sum);
    site_.link().broadcast({const_cast<std::byte*>(bytes.bytes().data()), bytes.size()}, source);
    for (Request* each : site_.requests()) each->blocks[0] = bytes;
  });
  return std::move(request.blocks[0]);
}

Blocks GangMember::all_gather(SharedBytes value, std::uint64_t type) {
  Request request{{Collective::all_gather, {}, 0, type}, 0, {}, {std::move(value)}};
  meet(request, [this](const Ballot& /*ballot*/) {
    Blocks all;
    for (const Request* each : site_.requests()) all.push_back(each->blocks[0]);
    if (const auto peers = static_cast<std::size_t>(site_.link().peers()); peers > 1) {
      for (const SharedBytes& packed : site_.link().exchange(Blocks(peers, serial::to_bytes(std::exchange(all, {})))))
        std::ranges::copy(serial::from_bytes<Blocks>(packed), std::back_inserter(all));
    }
    for (Request* each : site_.requests()) each->blocks = all;
  });
  return std::move(request.blocks);
}

void GangMember::route_blocks() {
  const auto requests = site_.requests();
  comm::GangLink& link = site_.link();
  // By sender, and then by receiver.
  const auto blocks_for = [&](int peer) {
    Blocks blocks;
    for (Request* sender : requests)
      for (std::size_t to = site_.first_of(peer); to < site_.first_of(peer + 1); ++to)
        blocks.push_back(std::move(sender->blocks[to]));
    return blocks;
  };
  const bool one_each = link.peers() == size();
  Blocks packed(static_cast<std::size_t>(link.peers()));
  for (int peer = 0; peer < link.peers(); ++peer)
    if (peer != link.peer())
      packed[static_cast<std::size_t>(peer)] = one_each ? blocks_for(peer)[0] : serial::to_bytes(blocks_for(peer));
  const Blocks own = blocks_for(link.peer());
  packed = link.exchange(std::move(packed));
  for (int peer = 0; peer < link.peers(); ++peer) {
    const SharedBytes& arrived = packed[static_cast<std::size_t>(peer)];
    const Blocks blocks = peer == link.peer() ? own : one_each ? Blocks{arrived} : serial::from_bytes<Blocks>(arrived);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      requests[i % requests.size()]->blocks[site_.first_of(peer) + i / requests.size()] = blocks[i];
  }
}

Blocks GangMember::all_to_all(Blocks outgoing, std::uint64_t type) {
  if (std::ssize(outgoing) != size())
    throw UsageError(fmt::format("all_to_all needs a value for each of the {} members, and member {} gave {}", size(),
                                 rank_, outgoing.size()));
  Request request{{Collective::all_to_all, {}, 0, type}, 0, {}, std::move(outgoing)};
  meet(request, [this](const Ballot& /*ballot*/) { route_blocks(); });
  return std::move(request.blocks);
}

void GangMember::all_to_all(std::span<const ByteSpan> outgoing, std::span<const std::span<std::byte>> incoming,
                            std::uint64_t type) {
  if (std::ssize(outgoing) != size() || std::ssize(incoming) != size())
    throw UsageError(fmt::format("all_to_all needs two spans for each of the {} members, and member {} gave {} and {}",
                                 size(), rank_, outgoing.size(), incoming.size()));
  const auto own = static_cast<std::size_t>(rank_);
  const bool direct = site_.link().peers() == size();
  Request request{{Collective::all_to_all_in_place, {}, 0, type}};
  for (std::size_t other = 0; other < outgoing.size(); ++other) {
    // These cancel out over the gang if each length is as its receiver expects.
    request.sum += mix(mix(own, other), outgoing[other].size()) - mix(mix(other, own), incoming[other].size());
    if (!direct) request.blocks.push_back(copy_of(outgoing[other]));
  }
  meet(request, [&](const Ballot& ballot) {
    if (ballot.header.sum != 0) throw UsageError("in all_to_all, some member expects another length than it is sent");
    direct ? site_.link().exchange(outgoing, incoming) : route_blocks();
  });
  if (direct) std::ranges::copy(outgoing[own], incoming[own].data());
  for (std::size_t other = 0; other < request.blocks.size(); ++other)
    std::ranges::copy(request.blocks[other].bytes(), incoming[other].data());
}

}  // namespace sluice::executor
