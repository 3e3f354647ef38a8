#include "sluice/sql/operators/frame_aggregate.hpp"

#include <array>
#include <ranges>

#include "sluice/base/units.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

using Places = std::vector<std::uint32_t>;

constexpr std::size_t kSummariesPerSummary = 8;

std::vector<VectorPtr> states_of(Aggregator& aggregator, std::size_t groups) {
  std::vector<VectorPtr> states;
  aggregator.states(0, groups, states);
  return states;
}

/// The distinct ends of the frames, in order. `runs` gets each frame as the segments between them.
RowNumbers cut_at(const RowSpans& frames, std::vector<GroupRun>& runs) {
  RowNumbers cuts(2 * runs.size());
  std::uint32_t last = 0;
  cuts[0] = frames.begin[0];
  const auto cut = [&](std::int64_t row) {
    last += row != cuts[last] ? 1 : 0;
    cuts[last] = row;
    return last;
  };
  std::size_t begun = 0;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (; begun < runs.size() && frames.begin[begun] <= frames.end[i]; ++begun)
      runs[begun].begin = cut(frames.begin[begun]);
    runs[i].end = cut(frames.end[i]);
  }
  cuts.resize(last + 1);
  return cuts;
}

/// Merges into a group for each run the few states that make it up, in order. Each level has the states of the one
/// before it, merged in pairs.
void merge_from_tree(Aggregator& into, std::span<const Batch> levels, std::vector<GroupRun> runs,
                     FunctionRef<void()> grown) {
  struct Pieces {
    const Batch* level;
    Places groups = {};
    Places places = {};
  };
  std::vector<Pieces> in_order(2 * levels.size());
  for (std::size_t level = 0; level < levels.size(); ++level) {
    Pieces& heads = in_order[level] = {&levels[level]};
    Pieces& tails = in_order[in_order.size() - 1 - level] = {&levels[level]};
    for (std::uint32_t group = 0; group < runs.size(); ++group) {
      auto& [begin, end] = runs[group];
      if (begin < end && begin % 2 == 1) {
        heads.groups.push_back(group);
        heads.places.push_back(begin++);
      }
      if (begin < end && end % 2 == 1) {
        tails.groups.push_back(group);
        tails.places.push_back(--end);
      }
      begin /= 2;
      end /= 2;
    }
  }
  for (const Pieces& pieces : in_order) {
    if (pieces.groups.empty()) continue;
    into.merge(pieces.groups.data(), take(*pieces.level, pieces.places).columns, pieces.groups.size());
    grown();
  }
}

}  // namespace

FrameAggregate::FrameAggregate(const WindowCall& call, Columns columns, const Environment& environment, HeldRows& held,
                               storage::Workspace& workspace)
    : call_(call.call),
      columns_(columns),
      environment_(environment),
      held_(held),
      reservation_(workspace),
      frames_overlap_(call.frame.start != WindowFrame::Bound::unbounded ||
                      call.frame.end != WindowFrame::Bound::unbounded),
      segments_(make_aggregator(0)) {}

std::unique_ptr<Aggregator> FrameAggregate::make_aggregator(std::size_t groups) const {
  std::unique_ptr<Aggregator> aggregator = function_of(*call_).aggregator(*call_, environment_);
  aggregator->resize(groups);
  return aggregator;
}

void FrameAggregate::cover(std::size_t more_bytes) {
  reservation_.cover(segments_->bytes() + summary_bytes_ + more_bytes);
}

VectorPtr FrameAggregate::compute(const RowSpans& frames) {
  while (!summaries_.empty() && summaries_.begin()->first.first < held_.first_block())
    summary_bytes_ -= bytes_of(Batch{summaries_.extract(summaries_.begin()).mapped(), 1});

  const std::size_t rows = frames.begin.size();
  const bool continues = last_frame_ == std::pair(frames.begin[0], frames.end[0]);
  RowSpans distinct{RowNumbers(rows), RowNumbers(rows)};
  Places places(rows);
  std::uint32_t count = 0;
  auto [begin, end] = last_frame_;
  for (std::size_t row = 0; row < rows; ++row) {
    const bool is_new = frames.begin[row] != begin || frames.end[row] != end;
    distinct.begin[count] = begin = frames.begin[row];
    distinct.end[count] = end = frames.end[row];
    count += is_new ? 1 : 0;
    places[row] = continues ? count : count - 1;
  }
  if (count == 0) return repeat(last_result_, 0, rows);
  distinct.begin.resize(count);
  distinct.end.resize(count);

  VectorPtr results = compute_distinct(distinct);
  if (continues) {
    cover(bytes_of(*results));  // lists that shared their elements are about to be copied
    results = concatenate(call_->type, std::array{last_result_, results});
  }
  last_frame_ = {begin, end};
  last_result_ = compact(slice(results, results->size - 1, 1));
  return results->size == rows ? results : take(results, places);
}

VectorPtr FrameAggregate::compute_distinct(const RowSpans& frames) {
  std::vector<GroupRun> runs(frames.begin.size());
  const RowNumbers cuts = cut_at(frames, runs);
  const std::size_t segments = cuts.size() - 1;
  segments_->resize(0);
  segments_->resize(segments);
  add_segments(cuts);
  if (frames_overlap_) {
    auto* const sliding = dynamic_cast<SlidingAggregator*>(segments_.get());
    if (sliding == nullptr || !sliding->can_slide()) return merge_runs(segments, runs);
    sliding->slide(runs);
  }
  return segments_->results(0, runs.size());
}

void FrameAggregate::add_segments(const RowNumbers& cuts) {
  Places groups;
  std::uint32_t segment = 0;
  for (std::int64_t row = cuts.front(); row < cuts.back();) {
    const std::size_t block = held_.block_of(row);
    const std::int64_t first = held_.first_row(block);
    if (row == cuts[segment + 1]) ++segment;
    if (frames_overlap_ && row == first && held_.block_of(cuts[segment + 1]) > block) {
      row = held_.first_row(block + add_summary(segment, block, held_.block_of(cuts[segment + 1])));
    } else {
      const std::int64_t skipped = row - first;
      groups.resize(std::min(cuts.back(), held_.first_row(block + 1)) - row);
      for (std::uint32_t& group : groups) {
        segment += row == cuts[segment + 1] ? 1 : 0;
        group = segment;
        ++row;
      }
      add_rows(*segments_, block, skipped, groups);
    }
    cover();
  }
}

void FrameAggregate::add_rows(Aggregator& aggregator, std::size_t block, std::size_t first, Selection groups) {
  const std::shared_ptr<const Batch> batch = held_.load(block);
  const auto all = std::span(batch->columns).subspan(columns_.first_argument, call_->args.size());
  Batch args = slice(Batch{{all.begin(), all.end()}, batch->rows}, first, groups.size());
  Places kept;
  if (columns_.filter) {
    kept.resize(args.rows);
    kept.resize(select_true(*slice(batch->columns[*columns_.filter], first, args.rows), kept.data()));
    args = take(args, kept);
    for (std::uint32_t& row : kept) row = groups[row];
    groups = kept;
  }
  if (args.rows > 0) aggregator.add(groups.back() == 0 ? nullptr : groups.data(), args.columns, args.rows);
}

std::size_t FrameAggregate::add_summary(std::uint32_t group, std::size_t block, std::size_t end) {
  std::size_t count = 1;
  while (block % (count * kSummariesPerSummary) == 0 && block + count * kSummariesPerSummary <= end)
    count *= kSummariesPerSummary;
  segments_->merge(&group, summary(block, count), 1);
  return count;
}

const FrameAggregate::States& FrameAggregate::summary(std::size_t block, std::size_t count) {
  States& states = summaries_[{block, count}];
  if (!states.empty()) return states;
  const std::unique_ptr<Aggregator> aggregator = make_aggregator(1);
  const std::size_t part = count / kSummariesPerSummary;
  if (count == 1) add_rows(*aggregator, block, 0, Places(held_.first_row(block + 1) - held_.first_row(block)));
  for (std::size_t i = 0; count > 1 && i < count; i += part) aggregator->merge(nullptr, summary(block + i, part), 1);
  states = states_of(*aggregator, 1);
  summary_bytes_ += bytes_of(Batch{states, 1});
  cover(aggregator->bytes());
  return states;
}

VectorPtr FrameAggregate::merge_runs(std::size_t segments, std::span<const GroupRun> runs) {
  std::uint32_t longest = 0;
  for (const GroupRun run : runs) longest = std::max(longest, run.end - run.begin);
  std::vector<Batch> levels{{states_of(*segments_, segments), segments}};
  std::size_t bytes = bytes_of(levels.back());
  for (; longest > 1; longest /= 2) {
    Places pairs(levels.back().rows);
    for (std::uint32_t i = 0; i < pairs.size(); ++i) pairs[i] = i / 2;
    const std::size_t count = pairs.back() + 1;
    const std::unique_ptr<Aggregator> paired = make_aggregator(count);
    paired->merge(pairs.data(), levels.back().columns, pairs.size());
    bytes += bytes_of(levels.emplace_back(Batch{states_of(*paired, count), count}));
    cover(bytes);
  }

  // A state may be as large as its frame, so only so many are made at a time as fit in a few megabytes.
  std::vector<VectorPtr> parts;
  for (std::size_t count = 1; !runs.empty();) {
    count = std::min(count, runs.size());
    const std::unique_ptr<Aggregator> merged = make_aggregator(count);
    merge_from_tree(*merged, levels, {runs.data(), runs.data() + count}, [&] { cover(bytes + merged->bytes()); });
    bytes += 2 * bytes_of(*parts.emplace_back(merged->results(0, count)));
    runs = runs.subspan(count);
    count = merged->bytes() < 2 * kMiB ? 2 * count : (count + 1) / 2;
  }
  cover(bytes);
  return concatenate(call_->type, parts);
}

}  // namespace sluice::sql
