// Applying, saving and loading a fitted perceptron.
#include "sluice/ml/perceptron.hpp"

namespace sluice::ml {

Matrix Perceptron::scores(const BlockView& rows) const {
  Matrix all = Matrix::zeros(rows.rows, objective.scores());
  NetworkPass pass;
  for (std::size_t first = 0; first < rows.rows; first += NetworkPass::kRowsInCache) {
    const BlockView some = rows.slice(first, std::min(NetworkPass::kRowsInCache, rows.rows - first));
    std::ranges::copy(pass.forward(network, some).all(), all.row(first).begin());
  }
  return all;
}

void Perceptron::write(ModelWriter& file) const {
  objective.write(file);
  file.integer("layers", static_cast<std::int64_t>(network.layers()));
  for (std::size_t l = 0; l < network.layers(); ++l) {
    file.matrix("weights_" + std::to_string(l), network.layer(l).weights);
    file.numbers("biases_" + std::to_string(l), network.layer(l).biases);
  }
}

Perceptron Perceptron::read(const ModelReader& file) {
  Perceptron model{Objective::read(file), {}};
  auto& [widths, parameters] = model.network;
  const std::int64_t layers = file.integer("layers");
  for (std::int64_t l = 0; l < layers; ++l) {
    const Matrix weights = file.matrix("weights_" + std::to_string(l));
    const std::vector<double> biases = file.numbers("biases_" + std::to_string(l));
    if (l == 0) widths.push_back(weights.rows);
    file.require(!weights.values.empty() && weights.rows == widths.back() && weights.columns == biases.size(),
                 "its layers do not fit together");
    widths.push_back(weights.columns);
    parameters.insert(parameters.end(), weights.values.begin(), weights.values.end());
    parameters.insert(parameters.end(), biases.begin(), biases.end());
  }
  file.require(layers > 0 && widths.back() == model.objective.scores(), "its last layer does not fit its classes");
  return model;
}

}  // namespace sluice::ml
