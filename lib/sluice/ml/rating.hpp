// What a user thinks of an item.
#pragma once
#include <cstdint>

namespace sluice::ml {

struct Rating {
  std::int64_t user = 0;
  std::int64_t item = 0;
  double value = 0;

  friend bool operator==(const Rating&, const Rating&) = default;
};

}  // namespace sluice::ml
