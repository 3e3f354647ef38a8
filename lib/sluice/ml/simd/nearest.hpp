// The nearest centre of each row. A lane holds a row, so choosing among centres never looks across a vector, and
// few centres or few columns waste no lanes.
#pragma once
#include "sluice/ml/simd/vector.hpp"

namespace sluice::ml::simd {
namespace {

// Three vectors of rows against four centres, with their operands, fill sixteen registers.
inline constexpr std::size_t kRowVectors = 3;
inline constexpr std::size_t kCentresAtOnce = 4;
inline constexpr std::size_t kRowsAtOnce = kRowVectors * kLanes;

/// Transposes rows, less the origin, and adds up their squares. It repeats the last row if there are too few.
inline void pack_rows(MatrixView rows, std::span<const double> origin, double* packed, Vector* norms) {
  for (std::size_t v = 0; v < kRowVectors; ++v) {
    const double* from[kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) from[lane] = &rows(std::min(v * kLanes + lane, rows.rows - 1), 0);
    Vector norm = {};
    for (std::size_t c = 0; c < rows.columns; ++c) {
      Vector column;
      for (std::size_t lane = 0; lane < kLanes; ++lane) column[lane] = from[lane][c];
      column -= origin[c];
      norm += column * column;
      store(packed + c * kRowsAtOnce + v * kLanes, column);
    }
    norms[v] = norm;
  }
}

/// The greatest x·c - |c|²/2 so far, which is that of the nearest centre.
struct Leaders {
  Vector scores[kRowVectors];
  Vector indices[kRowVectors];
};

/// Meets kCentresAtOnce centres from `first` on, and meanwhile fetches `fetch_step` rows from `upcoming` on.
inline void meet_centres(const double* packed, const CentreSet& set, std::size_t first, Leaders& leaders,
                         const double* upcoming, std::size_t fetch_step) {
  const double* centres[kCentresAtOnce];
  Vector scores[kCentresAtOnce][kRowVectors];
  for (std::size_t i = 0; i < kCentresAtOnce; ++i) {
    const std::size_t centre = std::min(first + i, set.centres.rows - 1);  // a repeat never takes the lead
    centres[i] = &set.centres(centre, 0);
    for (Vector& score : scores[i]) score = splat(-set.half_norms[centre]);
  }
  for (std::size_t c = 0; c < set.centres.columns; ++c, packed += kRowsAtOnce) {
    prefetch(upcoming, c * fetch_step);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kCentresAtOnce; ++i)
      for (std::size_t v = 0; v < kRowVectors; ++v) scores[i][v] += centres[i][c] * load(packed + v * kLanes);
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kCentresAtOnce; ++i)
#pragma GCC unroll 3
    for (std::size_t v = 0; v < kRowVectors; ++v) {
      const Vector index = splat(static_cast<double>(static_cast<std::int64_t>(first + i)));
      leaders.indices[v] = scores[i][v] > leaders.scores[v] ? index : leaders.indices[v];
      leaders.scores[v] = greater_of(scores[i][v], leaders.scores[v]);
    }
}

inline void find_nearest(MatrixView rows, const CentreSet& set, std::uint32_t* nearest, double* distances) {
  std::vector<double> space(rows.columns * kRowsAtOnce + kPerCacheLine);
  double* const packed =
      space.data() + (-reinterpret_cast<std::uintptr_t>(space.data()) / sizeof(double)) % kPerCacheLine;
  // The next rows come in from memory bit by bit while these meet the centres.
  const std::size_t groups = (set.centres.rows + kCentresAtOnce - 1) / kCentresAtOnce;
  const std::size_t fetch_step = (kRowsAtOnce + groups - 1) / groups;

  for (std::size_t r = 0; r < rows.rows; r += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, rows.rows - r);
    Vector norms[kRowVectors];
    pack_rows(rows.slice(r, count), set.origin, packed, norms);
    Leaders leaders = {};
    for (Vector& score : leaders.scores) score = splat(-std::numeric_limits<double>::infinity());
    for (std::size_t group = 0; group < groups; ++group) {
      const std::size_t upcoming = std::min(r + kRowsAtOnce + std::min(group * fetch_step, kRowsAtOnce), rows.rows);
      meet_centres(packed, set, group * kCentresAtOnce, leaders, rows.data + upcoming * rows.columns, fetch_step);
    }
    for (std::size_t v = 0; v * kLanes < count; ++v)
      store_first(distances + r + v * kLanes, count - v * kLanes,
                  greater_of(norms[v] - 2 * leaders.scores[v], Vector{}));
    for (std::size_t i = 0; i < count; ++i)
      nearest[r + i] = static_cast<std::uint32_t>(leaders.indices[i / kLanes][i % kLanes]);
  }
}

}  // namespace
}  // namespace sluice::ml::simd
