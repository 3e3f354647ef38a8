// Fully connected layers with rectifiers between them, and backpropagation through those.
#pragma once
#include "sluice/ml/feature_block.hpp"

namespace sluice::ml {

/// Maps rows to rows · weights + biases.
template <class Number>
struct Layer {
  MatrixSpan<Number> weights;
  std::span<Number> biases;
};

/// A gradient is one too. It is a single array, so that one all-reduce and one loop of the optimiser cover it.
struct Network {
  std::vector<std::size_t> widths;  ///< of the input, then of each layer's output
  std::vector<double> parameters;   ///< each layer's weights, then its biases

  [[nodiscard]] static std::size_t count_parameters(std::span<const std::size_t> widths);
  [[nodiscard]] static Network zeros(std::vector<std::size_t> widths);
  /// Uniform within Glorot and Bengio's bounds.
  [[nodiscard]] static Network random(std::vector<std::size_t> widths, std::uint64_t seed);

  [[nodiscard]] std::size_t layers() const { return widths.size() - 1; }
  [[nodiscard]] Layer<const double> layer(std::size_t index) const { return layer_in(parameters.data(), index); }
  [[nodiscard]] Layer<double> layer(std::size_t index) { return layer_in(parameters.data(), index); }

 private:
  template <class Number>
  [[nodiscard]] Layer<Number> layer_in(Number* all, std::size_t index) const {
    const MatrixSpan<Number> weights{all + count_parameters(std::span(widths).first(index + 1)), widths[index],
                                     widths[index + 1]};
    return {weights, {weights.data + weights.all().size(), weights.columns}};
  }
};

/// The working memory for taking rows through a network and back.
class NetworkPass {
 public:
  /// How many rows to take at a time.
  static constexpr std::size_t kRowsInCache = 96;

  /// The rows' scores, which last until the next call.
  MatrixRef forward(const Network& network, const BlockView& rows);
  /// Once the caller has replaced those scores by the loss's derivatives: adds the rows' gradient to `gradient`.
  void backward(const Network& network, const BlockView& rows, Network& gradient);

 private:
  std::vector<Matrix> outputs_;
  Matrix blame_;
};

}  // namespace sluice::ml
