#include "sluice/rdd/pieces.hpp"

#include <limits>
#include <numeric>

namespace sluice::rdd {
namespace {

/// One row of lanes for each input.
using LaneGrid = std::vector<std::vector<Lane>>;

struct Cutter {
  executor::Task& task;
  std::span<const LaneType> types;
  Holds holds;
  FunctionRef<void(std::span<const Lane>)> process;

  [[nodiscard]] std::size_t held_weight(std::span<const Lane> lanes) const {
    std::vector<std::size_t> weights(lanes.size());
    for (std::size_t input = 0; input < lanes.size(); ++input) weights[input] = types[input].weight(lanes[input]);
    if (holds == Holds::all) return std::reduce(weights.begin(), weights.end());
    return holds == Holds::lighter ? std::ranges::min(weights) : weights.back();
  }

  void visit(const LaneGrid& grid, std::size_t whole_weight, unsigned depth) const {
    std::vector<Lane> lanes(grid.size());
    for (std::size_t index = 0; index < grid.front().size(); ++index) {
      task.check_cancelled();
      for (std::size_t input = 0; input < grid.size(); ++input) lanes[input] = grid[input][index];
      if (std::ranges::all_of(lanes, [](const Lane& lane) { return lane.totals.rows == 0; })) continue;
      const std::size_t weight = held_weight(lanes);
      // A piece that kept most of the whole is one key, and no cut will make it smaller.
      if (weight <= task.site().options.table_limit || weight > whole_weight / 4 * 3) {
        task.workspace().take_turn_for(weight, task.site().options.slots);
        process(lanes);
      } else {
        visit(cut(lanes, pieces_for(task, weight), depth + 1), weight, depth + 1);
      }
    }
  }

  [[nodiscard]] LaneGrid cut(std::span<const Lane> lanes, BucketId pieces, unsigned depth) const {
    LaneGrid grid;
    for (std::size_t input = 0; input < lanes.size(); ++input) {
      shuffle::LaneBuilder builder(task.site().space, task.workspace(), pieces);
      types[input].cut(lanes[input], builder.writer(), pieces, depth);
      grid.push_back(builder.finish());
    }
    return grid;
  }
};

}  // namespace

BucketId pieces_for(const executor::Task& task, std::size_t weight) {
  // Once the rows have to be copied anyway, pieces that fit the cache cost no more than ones that just fit the limit.
  return static_cast<BucketId>(std::clamp<std::size_t>(16 * (weight / task.site().options.table_limit), 16, 256));
}

void for_each_piece(Call& call, std::initializer_list<LaneType> inputs, Holds holds,
                    FunctionRef<void(std::span<const Lane>)> process) {
  LaneGrid grid;
  for (std::size_t input = 0; input < inputs.size(); ++input) grid.push_back(lanes_of(call, input));
  Cutter{call.task(), inputs, holds, process}.visit(grid, std::numeric_limits<std::size_t>::max(), 0);
}

}  // namespace sluice::rdd
