// How well a model does on some rows.
#pragma once
#include "models.hpp"

struct Score {
  std::string name;
  double value;
};
using Scores = std::vector<Score>;

/// Those that suit the model and are defined for these rows.
[[nodiscard]] Scores evaluate(const Model& model, const Examples& examples);

/// As `PREFIXname<TAB>value` on standard output.
void print_scores(const Scores& scores, std::string_view prefix = {});
