// The metrics that df.observe() asks for.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

/// While one lives, it gathers the observations in the plans that its thread translates.
class Observations {
 public:
  struct Observation {
    std::string name;
    std::int64_t plan_id = 0;
    /// A query of its own, whose one row has the metrics of all the observed rows.
    sql::DataFrame metrics;
  };

  Observations();
  Observations(const Observations&) = delete;
  Observations& operator=(const Observations&) = delete;
  ~Observations();

  std::vector<Observation> found;

 private:
  Observations* outer_;
};

/// Adds it to an ExecutePlanResponse, given the `rows` of its metrics.
void write_observation(const Observations::Observation& observation, std::span<const sql::Batch> rows, Draft response);

}  // namespace sluice::connect
