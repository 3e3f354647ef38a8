// What every fit shares: it is one barrier stage, reports each round, and saves and resumes.
#pragma once
#include <utility>

#include "sluice/ml/progress.hpp"
#include "sluice/rdd/context.hpp"

namespace sluice::ml {

/// Holds a member's `State`: the model, optimiser, random state and data position. That is any type that can be a
/// row, and is the same on all members after each round, as the gang may resume with another number of them.
///
///   FitLoop<State> loop(gang, [&] { return first_state(); });
///   for (State& state = loop.state(); !state.done;) {
///     advance(state);
///     loop.end_round({state.round, state.loss});
///   }
///   loop.finish();
template <class State>
class FitLoop {
 public:
  /// Takes the state that was last saved or, if there is none, start(), which may make collective calls.
  template <class Start>
  FitLoop(Gang& gang, Start start) : gang_(gang), state_(restored_or(gang, start)) {}

  [[nodiscard]] State& state() { return state_; }

  // All members make these calls together, when the state is one to resume from.

  void end_round(Progress progress) {
    if (gang_.rank() == 0) gang_.tell_driver(progress);
    save_if_due();
  }
  /// For the steps within a long round.
  void save_if_due() {
    if (gang_.save_is_due()) gang_.save(state_);
  }
  /// Saves if there is a checkpoint folder, so that a program that is resumed later does not fit again.
  void finish() {
    if (gang_.saves_are_durable()) gang_.save(state_);
  }

 private:
  template <class Start>
  static State restored_or(Gang& gang, Start& start) {
    std::optional<State> saved = gang.restore<State>();
    return saved ? std::move(*saved) : start();
  }

  Gang& gang_;
  State state_;
};

/// Calls fit(Gang&, GangRows<T>&, extra...) on every member of a gang, and returns what member 0's call returns.
template <class T, class Fit, class... Extra>
[[nodiscard]] auto run_fit(const Rdd<T>& rows, Members members, const OnProgress& on_progress, Fit fit,
                           const Extra&... extra) {
  using Result = std::invoke_result_t<const Fit&, Gang&, GangRows<T>&, const Extra&...>;
  const auto member = [fit](Gang& gang, GangRows<T>& own, Emit<Result> emit, const Extra&... shipped) {
    Result result = fit(gang, own, shipped...);
    if (gang.rank() == 0) emit(std::move(result));
  };
  return std::move(rows.barrier(members)
                       .template on_message<Progress>(on_progress)
                       .template map_partitions<Result>(member, extra...)
                       .collect()
                       .front());
}

}  // namespace sluice::ml
