// What the scores of trees and networks mean, and how wrong they are.
#pragma once
#include "sluice/ml/model.hpp"

namespace sluice::ml {

enum class Task : std::uint8_t { classification, regression };

/// A row has one score, which is a regression's value or the log-odds of the greater of two classes, or else a score
/// for each class. Its loss is half of the squared error, or -ln of the probability of its label.
struct Objective {
  std::vector<double> classes;  ///< their labels, in order; none for a regression

  /// Throws a UsageError that starts with `what` if the labels do not suit the task.
  [[nodiscard]] static Objective of(const Features& features, Task task, std::string_view what);

  [[nodiscard]] bool is_regression() const { return classes.empty(); }
  [[nodiscard]] std::size_t scores() const { return classes.size() > 2 ? classes.size() : 1; }

  /// Returns the summed loss of a row of scores for each label, and leaves its derivatives in their place.
  [[nodiscard]] double differentiate(MatrixRef scores, std::span<const double> labels) const;
  /// A column for each class.
  [[nodiscard]] Matrix probabilities(Matrix scores) const;
  /// As a model's predict().
  void predict(Matrix scores, std::span<const double> labels, std::span<Prediction> out) const;

  void write(ModelWriter& file) const;
  [[nodiscard]] static Objective read(const ModelReader& file);

  friend bool operator==(const Objective&, const Objective&) = default;
};

}  // namespace sluice::ml
