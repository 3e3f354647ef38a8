// What of the session a query's functions may depend on. It is the same on every rank.
#pragma once
#include <cstdint>
#include <string>

namespace sluice::sql {

struct Environment {
  std::string time_zone = "UTC";
  std::int64_t now = 0;  ///< when the query started, in microseconds since 1970
};

}  // namespace sluice::sql
