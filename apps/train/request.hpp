// What the command line asks for.
#pragma once
#include <functional>

#include "models.hpp"

enum class Command : std::uint8_t { fit, evaluate, predict, recommend };

struct Learner {
  Diet diet = {};
  std::function<Model(const Examples&, const ml::OnProgress&)> fit = {};
  bool can_converge = true;  ///< or else it is meant to run all its rounds
};

struct Request {
  Command command = Command::fit;
  std::string data;
  ml::ReadOptions reading;
  std::string output;
  bool replace = false;

  // To fit.
  Learner learner;
  std::uint64_t seed = 0;
  std::string test_data;
  std::optional<double> test_fraction;
  std::optional<std::size_t> folds;
  bool quiet = false;

  // To apply.
  std::string model_file;
  bool probabilities = false;
  std::size_t top = 10;

  [[nodiscard]] sluice::IfExists if_exists() const {
    return replace ? sluice::IfExists::replace : sluice::IfExists::fail;
  }
};

/// Fills in `request`, or else returns the status to exit with.
[[nodiscard]] std::optional<int> parse_request(int argc, char** argv, Request& request);
