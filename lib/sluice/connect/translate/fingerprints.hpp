// Tells which relations of a request are the same as those of earlier ones.
#pragma once
#include <compare>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend auto operator<=>(const Digest&, const Digest&) = default;
};

struct Fingerprint {
  /// Equal for relations that were built by the same calls, wherever and whenever.
  Digest meaning;
  /// Equal only for one DataFrame of the client's, which the two sides of a self-join may or may not be.
  Digest identity;
  /// It names a column of a DataFrame that is no part of it, as a correlated subquery does.
  bool reaches_out = false;
  /// The relations directly within it.
  std::vector<Message> parts = {};
};

using Fingerprints = std::unordered_map<const google::protobuf::Message*, Fingerprint>;

/// Of a Relation and of all those within it, in time linear in its size.
[[nodiscard]] Fingerprints fingerprints_of(Message relation);

}  // namespace sluice::connect
