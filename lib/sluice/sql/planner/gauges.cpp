#include "sluice/sql/planner/gauges.hpp"

#include <map>
#include <mutex>

#include "sluice/rdd/context.hpp"
#include "sluice/sql/operators/chain.hpp"

namespace sluice::sql {
namespace {

struct Board {
  std::mutex mutex;
  std::map<std::uint64_t, std::map<std::uint64_t, Gauges::Reading>> queries;
  std::uint64_t last_query = 0;
};

Board& board() {
  static auto* const all = new Board;  // never destroyed: a DataFrame may be a global
  return *all;
}

class AllQueries final : public scheduler::Total {
 public:
  void merge(const SharedBytes& update) override {
    const std::scoped_lock lock(board().mutex);
    for (const Measurements& chain : serial::from_bytes<std::vector<Measurements>>(update)) {
      const auto query = board().queries.find(chain.query);
      if (query == board().queries.end()) continue;  // a cached result has outlived it
      for (const Measurement& measured : chain.operators) {
        query->second[measured.gauge].rows += measured.rows;
        query->second[measured.gauge].seconds += measured.seconds;
      }
    }
  }
};

std::uint64_t accumulator_of(const Context& context) {
  static std::mutex mutex;
  static std::weak_ptr<scheduler::Driver> owner;
  static std::uint64_t id = 0;
  const std::scoped_lock lock(mutex);
  if (owner.lock() != context.driver()) {
    owner = context.driver();
    id = scheduler::accumulators().add(std::make_unique<AllQueries>());
  }
  return id;
}

}  // namespace

Gauges::Gauges(const Context& context) : accumulator_(accumulator_of(context)) {
  const std::scoped_lock lock(board().mutex);
  query_ = ++board().last_query;
  board().queries[query_] = {};
}

Gauges::~Gauges() {
  const std::scoped_lock lock(board().mutex);
  board().queries.erase(query_);
}

Gauges::Reading Gauges::read(std::uint32_t gauge) const {
  const std::scoped_lock lock(board().mutex);
  return board().queries[query_][gauge];
}

}  // namespace sluice::sql
