#include "sluice/ml/als_side.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "sluice/ml/kernels.hpp"
#include "sluice/ml/simd/kernel_table.hpp"

namespace sluice::ml {
namespace {

constexpr std::string_view kWhat = "ALS's ratings and factors";

std::size_t owner_of(std::int64_t id, std::size_t members) {
  return scale_hash(mix(static_cast<std::uint64_t>(id)), static_cast<std::uint32_t>(members));
}

template <class T>
std::size_t total_size(const std::vector<std::vector<T>>& parts) {
  return std::transform_reduce(parts.begin(), parts.end(), std::size_t{0}, std::plus(), std::ranges::size);
}

template <class T>
std::vector<std::uint64_t> lengths(const std::vector<std::vector<T>>& parts, std::size_t width) {
  std::vector<std::uint64_t> all(parts.size());
  std::ranges::transform(parts, all.begin(), [width](const auto& part) { return part.size() * width; });
  return all;
}

/// Into consecutive runs.
template <class T>
std::vector<std::span<T>> cut(std::span<T> all, std::span<const std::uint64_t> lengths) {
  std::vector<std::span<T>> runs;
  for (const std::uint64_t length : lengths) {
    runs.push_back(all.first(length));
    all = all.subspan(length);
  }
  return runs;
}

}  // namespace

AlsSide::AlsSide(Gang& gang, const GangRows<Rating>& ratings, Id own, Id other, std::size_t rank) : rank_(rank) {
  const auto members = static_cast<std::size_t>(gang.size());
  std::vector<std::uint64_t> counts(members);
  for (const Rating& rating : ratings) ++counts[owner_of(rating.*own, members)];
  const std::vector<std::uint64_t> coming = gang.all_to_all(counts);
  const std::size_t arriving = std::reduce(coming.begin(), coming.end());

  const storage::Charge in_transit = gang.reserve((ratings.size() + arriving) * sizeof(Routed), kWhat);
  RowVector<Routed> sent;
  RowVector<Routed> arrived;
  sent.resize_for_overwrite(ratings.size());
  arrived.resize_for_overwrite(arriving);
  std::vector<Routed*> next;
  for (const std::span<Routed> run : cut(sent.span(), counts)) next.push_back(run.data());
  for (const Rating& rating : ratings) {
    const auto value = static_cast<float>(rating.value);
    if (!std::isfinite(value))
      throw UsageError(fmt::format("ALS: user {} rates item {} as {}", rating.user, rating.item, rating.value));
    *next[owner_of(rating.*own, members)]++ = {rating.*own, rating.*other, value, 0};
  }
  gang.all_to_all<Routed>(cut<const Routed>(sent.span(), counts), cut(arrived.span(), coming));
  sent = {};

  charge_ = gang.reserve(arriving * sizeof(simd::AlsLink), kWhat);
  wanted_.resize(members);
  index(arrived.span());
  const std::size_t wanted = total_size(wanted_);
  constexpr std::size_t kBytesToNameARow = 48;
  charge_.absorb(gang.reserve((ids_.size() + wanted) * (rank * sizeof(float) + kBytesToNameARow), kWhat));
  vectors_.resize_for_overwrite(ids_.size() * rank);
  table_.resize_for_overwrite(wanted * rank + simd::AlsProblems::kTableSlack);
  std::ranges::fill(table_.span().last(simd::AlsProblems::kTableSlack), 0.0F);
}

void AlsSide::index(std::span<Routed> arrived) {
  // Ids give way to numbers in place: an own id to its row, and another to its place among those wanted of its member.
  Numbering place_of;
  starts_.assign(1, 0);
  for (Routed& rating : arrived) {
    const auto [row, is_new_row] = row_of_.try_emplace(rating.own, ids_.size());
    if (is_new_row) {
      ids_.push_back(rating.own);
      starts_.push_back(0);
    }
    rating.own = row->second;
    ++starts_[row->second + 1];

    rating.holder = static_cast<std::uint32_t>(owner_of(rating.other, wanted_.size()));
    const auto [place, is_new_place] = place_of.try_emplace(rating.other, wanted_[rating.holder].size());
    if (is_new_place) wanted_[rating.holder].push_back(rating.other);
    rating.other = place->second;
  }
  if (std::max(ids_.size(), place_of.size()) > std::numeric_limits<std::uint32_t>::max())
    throw UsageError("ALS: a slot has more than 2^32 users or items; run with more slots");

  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::size_t> first_place(wanted_.size());
  std::transform_exclusive_scan(wanted_.begin(), wanted_.end(), first_place.begin(), std::size_t{0}, std::plus(),
                                std::ranges::size);
  std::vector<std::size_t> next = starts_;
  links_.resize_for_overwrite(arrived.size());
  for (const Routed& rating : arrived)
    links_[next[rating.own]++] = {static_cast<std::uint32_t>(first_place[rating.holder] + rating.other), rating.value};
}

void AlsSide::subscribe(Gang& gang, AlsSide& other) {
  for (const std::vector<std::int64_t>& ids : gang.all_to_all(wanted_)) {
    std::vector<std::uint32_t>& rows = other.owed_.emplace_back();
    rows.reserve(ids.size());
    for (const std::int64_t id : ids) rows.push_back(other.row_of_.at(id));
  }
  other.row_of_ = Numbering();
  const std::size_t numbers = total_size(other.owed_) * rank_;
  other.charge_.absorb(gang.reserve(numbers * sizeof(float), kWhat));
  other.outgoing_.resize_for_overwrite(numbers);
}

void AlsSide::randomise(std::uint64_t seed) {
  // Ratings have a mean that is far from 0, which positive vectors explain from the first round.
  const double scale = std::sqrt(3 / static_cast<double>(rank_));
  for (std::size_t row = 0; row < ids_.size(); ++row) {
    Random random(seed, static_cast<std::uint64_t>(ids_[row]));
    for (float& number : vector(row)) number = static_cast<float>(scale * random.uniform());
  }
}

void AlsSide::assign(const Factors& all) {
  for (std::size_t row = 0; row < ids_.size(); ++row) {
    const std::span<const double> saved = all.find(ids_[row]);
    if (saved.empty()) throw UsageError("ALS: the ratings differ from those that the saved fit was made from");
    std::ranges::copy(saved, vector(row).begin());
  }
}

double AlsSide::update(Gang& gang, const AlsSide& other, const AlsOptions& options) {
  float* packed = other.outgoing_.data();
  for (const std::vector<std::uint32_t>& rows : other.owed_)
    for (const std::uint32_t row : rows) packed = std::ranges::copy(other.vector(row), packed).out;
  gang.all_to_all<float>(cut<const float>(other.outgoing_.span(), lengths(other.owed_, rank_)),
                         cut(table_.span(), lengths(wanted_, rank_)));

  const Matrix unrated = options.implicit ? other.gram(gang) : Matrix::zeros(rank_, rank_);
  const double error = simd::widest().solve_als(
      {starts_, links_.span(), table_.data(), unrated.view(), options.penalty, options.implicit ? options.alpha : 0},
      vectors_.data());
  if (!std::isfinite(error))
    throw UsageError(fmt::format(
        "ALS: the ratings of some user or item do not determine {} factors; raise the penalty, or lower the rank",
        rank_));
  return error;
}

Matrix AlsSide::gram(Gang& gang) const {
  constexpr std::size_t kRowsAtOnce = 256;
  Matrix total = Matrix::zeros(rank_, rank_);
  Matrix panel;
  for (std::size_t first = 0; first < ids_.size(); first += kRowsAtOnce) {
    panel.reshape(std::min(kRowsAtOnce, ids_.size() - first), rank_);
    std::copy_n(vector(first).data(), panel.values.size(), panel.values.begin());
    add_gram(panel.view(), total.ref());
  }
  gang.all_reduce(std::span(total.values), Reduce::sum);
  return total;
}

Factors AlsSide::gather(Gang& gang) const {
  struct Share {
    std::vector<std::int64_t> ids;
    std::vector<float> vectors;
  };
  std::vector<Share> shares(gang.size());
  shares.front() = {ids_, {vectors_.begin(), vectors_.end()}};
  shares = gang.all_to_all(shares);

  std::vector<std::pair<std::int64_t, const float*>> sorted;
  for (const Share& share : shares)
    for (std::size_t row = 0; row < share.ids.size(); ++row)
      sorted.emplace_back(share.ids[row], &share.vectors[row * rank_]);
  std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });

  const storage::Charge charge = gang.reserve(sorted.size() * rank_ * sizeof(double), "the ALS model");
  Factors all{{}, Matrix::zeros(sorted.size(), rank_)};
  all.ids.reserve(sorted.size());
  for (const auto& [id, numbers] : sorted) {
    std::copy_n(numbers, rank_, all.vectors.row(all.ids.size()).begin());
    all.ids.push_back(id);
  }
  return all;
}

}  // namespace sluice::ml
