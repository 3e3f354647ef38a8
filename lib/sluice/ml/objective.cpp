#include "sluice/ml/objective.hpp"

#include "sluice/ml/kernels.hpp"

namespace sluice::ml {

Objective Objective::of(const Features& features, Task task, std::string_view what) {
  features.require_labels(what);
  return task == Task::regression ? Objective() : Objective{features.classes(what)};
}

double Objective::differentiate(MatrixRef scores, std::span<const double> labels) const {
  if (is_regression()) {
    add_scaled(scores.all(), -1, labels);
    return dot(scores.all(), scores.all()) / 2;
  }
  if (classes.size() == 2) {
    std::vector<double> targets(labels.size());
    std::ranges::transform(labels, targets.begin(),
                           [greater = classes[1]](double label) { return label == greater ? 1.0 : 0.0; });
    return logistic_loss(scores.all(), targets);
  }
  std::vector<std::uint32_t> indices(labels.size());
  class_indices(classes, labels, indices);
  return softmax_loss(scores, indices);
}

Matrix Objective::probabilities(Matrix scores) const {
  if (is_regression()) throw UsageError("a regression has no probabilities");
  if (classes.size() > 2) {
    softmax(scores.ref());
    return scores;
  }
  Matrix both = Matrix::zeros(scores.rows, 2);
  for (std::size_t r = 0; r < scores.rows; ++r) {
    both(r, 0) = -scores.values[r];
    both(r, 1) = scores.values[r];
  }
  sigmoid(both.values);
  return both;
}

void Objective::predict(Matrix scores, std::span<const double> labels, std::span<Prediction> out) const {
  if (!is_regression()) return classify(probabilities(std::move(scores)).view(), classes, labels, out);
  for (std::size_t r = 0; r < out.size(); ++r) out[r].value = scores.values[r];
}

void Objective::write(ModelWriter& file) const { file.numbers("classes", classes); }

Objective Objective::read(const ModelReader& file) {
  Objective objective{file.numbers("classes")};
  file.require(objective.classes.size() != 1 && std::ranges::is_sorted(objective.classes),
               "its classes are too few or out of order");
  return objective;
}

}  // namespace sluice::ml
