// The area under the ROC curve is the share of (positive, negative) pairs that the scores put in the right order.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "sluice/ml/metrics.hpp"

namespace sluice::ml {
namespace {

/// Rows that are neighbours by score.
struct ScoreRun {
  double score = Prediction::kNone;  ///< if they all have the same
  double positives = 0;
  double negatives = 0;
  double pairs_in_order = 0;

  void append(const ScoreRun& next) {
    const bool tie = score == next.score;
    pairs_in_order += next.pairs_in_order + (tie ? (negatives * next.positives + positives * next.negatives) / 2
                                                 : negatives * next.positives);
    positives += next.positives;
    negatives += next.negatives;
  }
};

/// Boils sorted runs down to three. The least and the greatest score stay apart, as other partitions may share them.
class Ranking {
 public:
  void add(const ScoreRun& run) {
    if (run.score == last_.score) return last_.append(run);
    if (first_.positives + first_.negatives == 0)
      first_ = last_;
    else
      middle_.append(last_);
    last_ = run;
  }

  [[nodiscard]] std::vector<ScoreRun> runs() const {
    std::vector<ScoreRun> runs{first_, middle_, last_};
    std::erase_if(runs, [](const ScoreRun& run) { return run.positives + run.negatives == 0; });
    return runs;
  }

 private:
  ScoreRun first_;
  ScoreRun middle_;
  ScoreRun last_;
};

double positive_label(const Rdd<Prediction>& predictions) {
  using Labels = std::set<double>;
  const auto note = [](Labels& labels, const Prediction& row) {
    if (std::isnan(row.label) || std::isnan(row.score))
      throw UsageError("roc_auc needs a classifier's predictions for rows with labels");
    if (labels.size() < 3) labels.insert(row.label);
  };
  const Labels labels = predictions.aggregate(Labels(), note, [](Labels& all, const Labels& part) {
    if (all.size() < 3) all.insert(part.begin(), part.end());
  });
  if (labels.size() != 2)
    throw UsageError(fmt::format("roc_auc needs just two labels, but found [{}]", fmt::join(labels, ", ")));
  return *labels.rbegin();
}

}  // namespace

double roc_auc(const Rdd<Prediction>& predictions, Caller caller) {
  const CallScope scope(caller);
  using Scored = std::pair<double, bool>;
  const double positive = positive_label(predictions);
  const auto summarise = [](Rows<Scored>& rows, Emit<ScoreRun> emit) {
    Ranking ranking;
    for (const auto& [score, is_positive] : rows)
      ranking.add({score, is_positive ? 1.0 : 0.0, is_positive ? 0.0 : 1.0});
    for (const ScoreRun& run : ranking.runs()) emit(run);
  };
  const auto sorted =
      predictions.map([positive](const Prediction& row) { return Scored(row.score, row.label == positive); })
          .sort_by_key();

  Ranking ranking;
  for (const ScoreRun& run : sorted.map_partitions<ScoreRun>(summarise).collect()) ranking.add(run);
  ScoreRun all;
  for (const ScoreRun& run : ranking.runs()) all.append(run);
  return all.pairs_in_order / (all.positives * all.negatives);
}

}  // namespace sluice::ml
