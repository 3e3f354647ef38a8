// Applying, saving and loading a fitted ALS model.
#include <cmath>

#include "sluice/ml/als.hpp"
#include "sluice/ml/kernels.hpp"

namespace sluice::ml {
namespace {

void write_factors(ModelWriter& file, const std::string& side, const Factors& factors) {
  file.integers(side + "_ids", factors.ids);
  file.matrix(side + "_factors", factors.vectors.view());
}

Factors read_factors(const ModelReader& file, const std::string& side) {
  Factors factors{file.integers(side + "_ids"), file.matrix(side + "_factors")};
  file.require(factors.ids.size() == factors.vectors.rows, "it does not have a vector for each " + side);
  file.require(std::ranges::is_sorted(factors.ids), "its " + side + " ids are out of order");
  return factors;
}

}  // namespace

std::span<const double> Factors::find(std::int64_t id) const {
  const auto at = std::ranges::lower_bound(ids, id);
  return at != ids.end() && *at == id ? vectors.row(at - ids.begin()) : std::span<const double>();
}

double AlsModel::predict(std::int64_t user, std::int64_t item) const {
  const auto taste = users.find(user);
  const auto traits = items.find(item);
  return taste.empty() || traits.empty() ? Prediction::kNone : dot(taste, traits);
}

std::vector<Rating> AlsModel::recommend(std::int64_t user, std::size_t count,
                                        std::vector<std::int64_t> excluded) const {
  const auto taste = users.find(user);
  if (taste.empty() || count == 0) return {};
  std::ranges::sort(excluded);
  const auto better = [](const Rating& a, const Rating& b) {
    return std::tie(b.value, a.item) < std::tie(a.value, b.item);
  };
  std::vector<Rating> best;  // a heap with the worst on top
  for (std::size_t i = 0; i < items.ids.size(); ++i) {
    const Rating candidate{user, items.ids[i], dot(taste, items.vectors.row(i))};
    if (best.size() == count && !better(candidate, best.front())) continue;
    if (std::ranges::binary_search(excluded, candidate.item)) continue;
    best.push_back(candidate);
    std::ranges::push_heap(best, better);
    if (best.size() <= count) continue;
    std::ranges::pop_heap(best, better);
    best.pop_back();
  }
  std::ranges::sort_heap(best, better);
  return best;
}

void AlsModel::write(ModelWriter& file) const {
  write_factors(file, "user", users);
  write_factors(file, "item", items);
  file.integer("implicit", implicit ? 1 : 0);
}

AlsModel AlsModel::read(const ModelReader& file) {
  AlsModel model{read_factors(file, "user"), read_factors(file, "item"), file.integer("implicit") != 0};
  file.require(model.users.vectors.columns == model.items.vectors.columns, "its users and items differ in rank");
  return model;
}

Rdd<Rating> rate(const AlsModel& model, const Rdd<Rating>& pairs) {
  return pairs.map(
      [](const Rating& pair, const AlsModel& shipped) {
        return Rating{pair.user, pair.item, shipped.predict(pair.user, pair.item)};
      },
      model);
}

Rdd<Prediction> predict(const AlsModel& model, const Rdd<Rating>& ratings) {
  return ratings.flat_map<Prediction>(
      [](const Rating& rating, Emit<Prediction> emit, const AlsModel& shipped) {
        const double value = shipped.predict(rating.user, rating.item);
        const double preference = rating.value > 0 ? 1 : 0;
        if (!std::isnan(value)) emit(Prediction{.value = value, .label = shipped.implicit ? preference : rating.value});
      },
      model);
}

Rdd<Rating> recommend(const AlsModel& model, const Rdd<Rating>& rated, std::size_t count) {
  return rated.map([](const Rating& rating) { return std::pair(rating.user, rating.item); })
      .group_by_key()
      .sort_by_key()
      .flat_map<Rating>(
          [count](const auto& seen, Emit<Rating> emit, const AlsModel& shipped) {
            for (const Rating& rating : shipped.recommend(seen.first, count, seen.second)) emit(rating);
          },
          model);
}

}  // namespace sluice::ml
