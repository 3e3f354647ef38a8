#include "sluice/ml/pca.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "sluice/ml/fit_loop.hpp"
#include "sluice/ml/kernels.hpp"
#include "sluice/ml/krylov.hpp"
#include "sluice/ml/moments.hpp"

namespace sluice::ml {
namespace {

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

struct PcaState {
  ColumnStats stats;
  FitSummary summary = {};
  Krylov search = {};  ///< only member 0's is kept up, as that is the one that is saved
};

/// The components are the eigenvectors of the rows' mean outer product, around their mean or around 0.
class PcaMember {
 public:
  PcaMember(Gang& gang, const MemberBlocks& blocks, const Features::Shape& shape, const PcaOptions& options,
            bool centre)
      : gang_(gang), blocks_(blocks), shape_(shape), options_(options), centre_(centre) {}

  Projection fit() {
    const std::size_t columns = shape_.columns;
    const std::size_t basis = Krylov::basis_limit(options_.k);
    const bool at_once = columns <= 2 * basis;
    by_covariance_ = at_once || columns <= std::min(kMostColumnsForCovariance, shape_.rows);
    const std::size_t vectors = (by_covariance_ ? 2 * columns : 0) + (at_once             ? 0
                                                                      : gang_.rank() == 0 ? 4 * basis
                                                                                          : basis);
    const auto room = gang_.reserve(vectors * columns * sizeof(double), "the search for components");

    FitLoop<PcaState> loop(gang_, [&] { return PcaState{column_stats(gang_, blocks_, shape_)}; });
    PcaState& state = loop.state();
    while (!state.summary.converged && state.summary.rounds < options_.max_rounds) {
      at_once ? solve(state) : iterate(state);
      const double total = sum_of(state.stats.variances) + (centre_ ? 0 : dot(state.stats.means, state.stats.means));
      state.summary.loss = total > 0 ? std::max(0.0, 1 - sum_of(state.search.best.values) / total) : 0;
      loop.end_round({++state.summary.rounds, state.summary.loss});
    }
    loop.finish();
    return gang_.rank() == 0 ? projection(state) : Projection();
  }

 private:
  void solve(PcaState& state) {
    const MatrixView matrix = moments(state.stats);
    if (gang_.rank() == 0) state.search.best = greatest_eigenpairs(matrix, options_.k);
    state.summary.converged = true;
  }

  void iterate(PcaState& state) {
    Krylov& search = state.search;
    if (gang_.rank() == 0 && state.summary.rounds == 0)
      search = Krylov::start(shape_.columns, options_.k, options_.seed);
    gang_.broadcast(search.wanted, 0);
    Matrix products = by_covariance_ ? product_by_share(search.wanted, moments(state.stats))
                                     : product_by_pass(search.wanted, state.stats.means);
    gang_.all_reduce(std::span(products.values), Reduce::sum);
    if (gang_.rank() == 0) search.absorb(products.view(), options_.tolerance);
    state.summary.converged = search.wanted.rows == 0;
    gang_.broadcast(state.summary.converged, 0);
  }

  MatrixView moments(const ColumnStats& stats) {
    if (moments_.rows > 0) return moments_.view();
    moments_ = covariance(gang_, blocks_, shape_, stats.means);
    for (std::size_t c = 0; !centre_ && c < shape_.columns; ++c)
      add_scaled(moments_.row(c), stats.means[c], stats.means);
    return moments_.view();
  }

  // Each of these gives this member's term of vectors · the mean outer product.

  [[nodiscard]] Matrix product_by_share(const Matrix& vectors, MatrixView matrix) const {
    const std::size_t first = even_cut(vectors.rows, gang_.size(), gang_.rank());
    const std::size_t count = even_cut(vectors.rows, gang_.size(), gang_.rank() + 1) - first;
    Matrix products = Matrix::zeros(vectors.rows, vectors.columns);
    multiply(vectors.view().slice(first, count), matrix, products.ref().slice(first, count));
    return products;
  }

  [[nodiscard]] Matrix product_by_pass(const Matrix& vectors, std::span<const double> means) const {
    const Matrix weights = transposed(vectors.view());
    std::vector<double> at_mean(vectors.rows);
    for (std::size_t i = 0; centre_ && i < vectors.rows; ++i) at_mean[i] = dot(vectors.row(i), means);
    Matrix total = Matrix::zeros(weights.rows, weights.columns);
    std::vector<double> score_sums(vectors.rows);
    Matrix scores;
    for_each_tile(blocks_, vectors.rows, [&](const Tile& tile) {
      multiply(tile.rows, weights.view(), scores.reshape(tile.rows.rows, vectors.rows));
      for (std::size_t r = 0; centre_ && r < scores.rows; ++r) {
        add_scaled(scores.row(r), -1, at_mean);
        add_scaled(score_sums, 1, scores.row(r));
      }
      add_transposed_product(tile.rows, scores.view(), total.ref());
    });
    Matrix products = transposed(total.view());
    for (std::size_t i = 0; i < products.rows; ++i) add_scaled(products.row(i), -score_sums[i], means);
    for (double& value : products.values) value /= static_cast<double>(shape_.rows);
    return products;
  }

  /// As in scikit-learn, a PCA's variances are divided by one less than the rows, and a truncated SVD's by the rows.
  [[nodiscard]] Projection projection(PcaState& state) const {
    const auto rows = static_cast<double>(shape_.rows);
    const double total_variance = sum_of(state.stats.variances);
    Projection model{std::move(state.search.best.vectors),
                     centre_ ? state.stats.means : std::vector<double>(shape_.columns),
                     {},
                     {},
                     {},
                     state.summary};
    for (std::size_t i = 0; i < options_.k; ++i) {
      const std::span<double> component = model.components.row(i);
      if (std::ranges::max(component, {}, [](double value) { return std::abs(value); }) < 0)
        for (double& value : component) value = -value;
      const double moment = std::max(state.search.best.values[i], 0.0);
      const double offset = centre_ ? 0 : dot(component, state.stats.means);
      const double variance = std::max(moment - offset * offset, 0.0);
      model.singular_values.push_back(std::sqrt(moment * rows));
      model.explained_variance.push_back(centre_ && rows > 1 ? variance * rows / (rows - 1) : variance);
      model.explained_variance_ratio.push_back(total_variance > 0 ? variance / total_variance : 0);
    }
    return model;
  }

  Gang& gang_;
  const MemberBlocks& blocks_;
  const Features::Shape& shape_;
  PcaOptions options_;
  bool centre_;
  bool by_covariance_ = false;
  Matrix moments_;
};

Projection fit_projection(const Features& features, const PcaOptions& options, const OnProgress& on_progress,
                          bool centre) {
  const std::string_view what = centre ? "pca" : "truncated_svd";
  features.require_rows(what);
  check_tolerance(what, options.tolerance);
  if (options.k == 0 || options.k > std::min(features.rows(), features.columns()))
    throw UsageError(fmt::format("{} needs a k from 1 to the lesser of the {} rows and {} columns, but k is {}", what,
                                 features.rows(), features.columns(), options.k));
  if (options.max_rounds == 0) throw UsageError(fmt::format("{} needs at least one round", what));
  const auto member = [options, centre](Gang& gang, MemberBlocks& blocks, const Features::Shape& shape) {
    return PcaMember(gang, blocks, shape, options, centre).fit();
  };
  return run_fit(features.blocks(), Members::per_slot, on_progress, member, features.shape());
}

/// The image of the mean, before it is taken off.
std::vector<double> offsets_of(const Projection& model) {
  std::vector<double> offsets(model.components.rows);
  multiply(model.components.view(), {model.mean.data(), model.columns(), 1}, {offsets.data(), offsets.size(), 1});
  return offsets;
}

Matrix project(const BlockView& rows, const Matrix& components, std::span<const double> offsets) {
  Matrix images = Matrix::zeros(rows.rows, components.rows);
  multiply_transposed(rows, components.view(), images.ref());
  for (std::size_t r = 0; r < images.rows; ++r) add_scaled(images.row(r), -1, offsets);
  return images;
}

}  // namespace

Projection fit_pca(const Features& features, const PcaOptions& options, const OnProgress& on_progress) {
  return fit_projection(features, options, on_progress, /*centre=*/true);
}

Projection fit_truncated_svd(const Features& features, const PcaOptions& options, const OnProgress& on_progress) {
  return fit_projection(features, options, on_progress, /*centre=*/false);
}

Features Projection::transform(const Features& features) const {
  features.require_columns(kKind, columns());
  const auto add = [](const FeatureBlock& block, BlockBuilder& builder, const Matrix& shipped,
                      const std::vector<double>& offsets) {
    const Matrix images = project(block.view(), shipped, offsets);
    for (std::size_t r = 0; r < block.rows; ++r) builder.add(images.row(r), block.label(r));
  };
  return Features(Features::build_blocks(features.blocks(), add, components, offsets_of(*this)), components.rows);
}

std::vector<double> Projection::transform(std::span<const double> row) const {
  check_row(kKind, row, columns());
  return project(BlockView::of({row.data(), 1, row.size()}), components, offsets_of(*this)).values;
}

void Projection::write(ModelWriter& file) const {
  file.matrix("components", components.view());
  file.numbers("mean", mean);
  file.numbers("singular_values", singular_values);
  file.numbers("explained_variance", explained_variance);
  file.numbers("explained_variance_ratio", explained_variance_ratio);
}

Projection Projection::read(const ModelReader& file) {
  Projection model{file.matrix("components"), file.numbers("mean"), file.numbers("singular_values"),
                   file.numbers("explained_variance"), file.numbers("explained_variance_ratio")};
  file.require(!model.components.values.empty() && model.mean.size() == model.columns(),
               "its components do not match its mean");
  return model;
}

}  // namespace sluice::ml
