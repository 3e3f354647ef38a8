#include "sluice/ml/network.hpp"

#include <cmath>

#include "sluice/base/random.hpp"
#include "sluice/ml/kernels.hpp"
#include "sluice/ml/simd/kernel_table.hpp"

namespace sluice::ml {

std::size_t Network::count_parameters(std::span<const std::size_t> widths) {
  std::size_t count = 0;
  for (std::size_t l = 0; l + 1 < widths.size(); ++l) count += (widths[l] + 1) * widths[l + 1];
  return count;
}

Network Network::zeros(std::vector<std::size_t> widths) {
  const std::size_t count = count_parameters(widths);
  return {std::move(widths), std::vector<double>(count)};
}

Network Network::random(std::vector<std::size_t> widths, std::uint64_t seed) {
  Network network = zeros(std::move(widths));
  Random random(seed);
  for (std::size_t l = 0; l < network.layers(); ++l) {
    const Layer<double> layer = network.layer(l);
    const double bound = std::sqrt(6 / static_cast<double>(layer.weights.rows + layer.weights.columns));
    for (const std::span<double> part : {layer.weights.all(), layer.biases})
      for (double& parameter : part) parameter = bound * (2 * random.uniform() - 1);
  }
  return network;
}

MatrixRef NetworkPass::forward(const Network& network, const BlockView& rows) {
  outputs_.resize(network.layers());
  for (std::size_t l = 0; l < network.layers(); ++l) {
    const Layer<const double> layer = network.layer(l);
    const MatrixRef output = outputs_[l].reshape(rows.rows, layer.weights.columns);
    multiply(l == 0 ? rows : BlockView::of(outputs_[l - 1].view()), layer.weights, output);
    const bool is_hidden = l + 1 < network.layers();
    simd::widest().activate(output, layer.biases.data(), is_hidden ? 0 : -std::numeric_limits<double>::infinity());
  }
  return outputs_.back().ref();
}

void NetworkPass::backward(const Network& network, const BlockView& rows, Network& gradient) {
  // From the last layer back, each one's output gives way to the loss's derivatives by its weighted sums.
  const std::span<double> last_biases = gradient.layer(network.layers() - 1).biases;
  for (std::size_t r = 0; r < rows.rows; ++r)
    for (std::size_t c = 0; c < last_biases.size(); ++c) last_biases[c] += outputs_.back()(r, c);
  for (std::size_t l = network.layers() - 1; l > 0; --l) {
    Matrix& input = outputs_[l - 1];
    add_transposed_product(input.view(), outputs_[l].view(), gradient.layer(l).weights);
    multiply(outputs_[l].view(), transposed(network.layer(l).weights).view(),
             blame_.reshape(input.rows, input.columns));
    simd::widest().pass_back(input.ref(), blame_.view(), gradient.layer(l - 1).biases.data());
  }
  add_transposed_product(rows, outputs_.front().view(), gradient.layer(0).weights);
}

}  // namespace sluice::ml
