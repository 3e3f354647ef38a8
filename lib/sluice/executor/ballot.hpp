// What a gang's members say at the start of each collective call, so that they find out if their calls differ.
#pragma once
#include <array>
#include <cstdint>
#include <string>

#include "sluice/base/buffer.hpp"
#include "sluice/base/reduction.hpp"

namespace sluice::executor {

struct Signature {
  enum class Call : std::uint8_t {
    barrier,
    all_reduce,
    broadcast,
    all_gather,
    all_to_all,
    all_to_all_in_place,
    save,
    end
  };

  Call call = Call::barrier;
  Reduction reduction = {};
  int root = 0;
  std::uint64_t shape = 0;  ///< the bytes to reduce, or the tag of the values' type

  /// As in "member 3 called barrier".
  [[nodiscard]] std::string describe() const;
  friend bool operator==(const Signature&, const Signature&) = default;
};

struct Ballot {
  /// Smaller reductions travel in the ballots themselves.
  static constexpr std::size_t kMostValueBytes = 2 * kKiB;

  struct Caller {
    int member = -1;
    Signature signature = {};
  };
  struct Header {
    Caller first = {};
    Caller dissenter = {};  ///< none unless calls differ
    std::uint64_t sum = 0;
    std::uint32_t value_bytes = 0;
    bool withdrawn = false;
    bool save_is_due = false;
    bool stop_wanted = false;
  };

  Header header;
  alignas(8) std::array<std::byte, kMostValueBytes> values;

  [[nodiscard]] std::size_t size() const { return offsetof(Ballot, values) + header.value_bytes; }
  void merge(const Header& other, const std::byte* other_values);
};

}  // namespace sluice::executor
