// What all models have in common. A model is a plain struct, so it can be sent to tasks as any row can.
#pragma once
#include <concepts>

#include "sluice/ml/features.hpp"
#include "sluice/ml/model_file.hpp"
#include "sluice/ml/prediction.hpp"

namespace sluice::ml {

template <class M>
concept Savable = requires(const M& model, ModelWriter& writer, const ModelReader& reader) {
  { M::kKind } -> std::convertible_to<std::string_view>;
  model.write(writer);
  { M::read(reader) } -> std::same_as<M>;
};

/// model.predict(rows, labels, out) sets all but the `label` of a Prediction for each row. `labels` may be empty.
template <class M>
concept Predictor = Savable<M> && requires(const M& model, const BlockView& rows, std::span<const double> labels,
                                           std::span<Prediction> out) {
  { model.columns() } -> std::same_as<std::size_t>;
  model.predict(rows, labels, out);
};

/// Atomic: the file appears whole or not at all.
template <Savable M>
void save(const M& model, const std::string& path, IfExists if_exists = IfExists::fail) {
  ModelWriter writer(path, M::kKind, if_exists);
  model.write(writer);
  writer.commit();
}

template <Savable M>
[[nodiscard]] M load(const std::string& path) {
  const ModelReader reader(path);
  reader.require_kind(M::kKind);
  return M::read(reader);
}

/// The kKind of the model in a file.
[[nodiscard]] inline std::string model_kind(const std::string& path) { return ModelReader(path).kind(); }

/// Throws a UsageError unless the row has that many numbers, all finite.
void check_row(std::string_view what, std::span<const double> row, std::size_t columns);

/// For a classifier's predict(): `probabilities` has a row for each sample and a column for each of `classes`.
void classify(MatrixView probabilities, std::span<const double> classes, std::span<const double> labels,
              std::span<Prediction> out);

template <Predictor M>
[[nodiscard]] Prediction predict(const M& model, std::span<const double> row) {
  check_row(M::kKind, row, model.columns());
  Prediction prediction;
  model.predict(BlockView::of({row.data(), 1, row.size()}), {}, {&prediction, 1});
  return prediction;
}

/// A prediction for each row, in the same partitions and order.
template <Predictor M>
[[nodiscard]] Rdd<Prediction> predict(const M& model, const Features& features) {
  features.require_columns(M::kKind, model.columns());
  return features.blocks().flat_map<Prediction>(
      [](const FeatureBlock& block, Emit<Prediction> emit, const M& shipped) {
        std::vector<Prediction> predictions(block.rows);
        shipped.predict(block.view(), block.labels, predictions);
        for (std::size_t r = 0; r < block.labels.size(); ++r) predictions[r].label = block.labels[r];
        for (const Prediction& prediction : predictions) emit(prediction);
      },
      model);
}

}  // namespace sluice::ml
