// One member's share of the users, or of the items, in an ALS fit.
#pragma once
#include <boost/unordered/unordered_flat_map.hpp>

#include "sluice/ml/als.hpp"
#include "sluice/ml/simd/als_problems.hpp"

namespace sluice::ml {

/// Ids are dealt to members by their hashes. A member has all the ratings of its ids, in the input's order, and each
/// round is sent just those vectors of the other side that these refer to, once each.
/// Functions that take the gang are collective.
class AlsSide {
 public:
  using Id = std::int64_t Rating::*;

  AlsSide(Gang& gang, const GangRows<Rating>& ratings, Id own, Id other, std::size_t rank);
  /// Tells the members that hold the `other` side which of its vectors this one needs. Call it once, before update().
  void subscribe(Gang& gang, AlsSide& other);

  /// Each vector depends only on the seed and its id.
  void randomise(std::uint64_t seed);
  /// `all` has every id of this side.
  void assign(const Factors& all);

  /// Fits this side's vectors to the other's, and returns this member's share of the weighted squared error.
  double update(Gang& gang, const AlsSide& other, const AlsOptions& options);

  /// The vectors of all members on member 0, and none on the others.
  [[nodiscard]] Factors gather(Gang& gang) const;

 private:
  using Numbering = boost::unordered_flat_map<std::int64_t, std::uint32_t>;
  struct Routed {
    std::int64_t own;
    std::int64_t other;
    float value;
    std::uint32_t holder;  ///< the member that has `other`; set on arrival
  };

  void index(std::span<Routed> arrived);
  /// Of all members' vectors: the sum of their outer products.
  [[nodiscard]] Matrix gram(Gang& gang) const;
  [[nodiscard]] std::span<float> vector(std::size_t row) const { return vectors_.span().subspan(row * rank_, rank_); }

  std::size_t rank_;
  storage::Charge charge_;
  std::vector<std::int64_t> ids_;
  Numbering row_of_;
  std::vector<std::size_t> starts_;  ///< of each row's links
  RowVector<simd::AlsLink> links_;
  RowVector<float> vectors_;

  std::vector<std::vector<std::int64_t>> wanted_;  ///< the other side's ids, by their member
  RowVector<float> table_;                         ///< their vectors, in that order
  std::vector<std::vector<std::uint32_t>> owed_;   ///< by member, the rows that it has subscribed to
  RowVector<float> outgoing_;
};

}  // namespace sluice::ml
