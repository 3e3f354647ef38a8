#include "sluice/streaming/query/micro_batches.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/base/clock.hpp"
#include "sluice/base/log.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/input/durations.hpp"

namespace sluice::streaming {

std::string random_uuid() {
  const std::string digits = io::unique_suffix() + io::unique_suffix();
  return fmt::format("{}-{}-4{}-8{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(13, 3),
                     digits.substr(17, 3), digits.substr(20));
}

MicroBatches::MicroBatches(Context& context, std::unique_ptr<IncrementalPlan> plan, std::unique_ptr<Sink> sink,
                           sql::QueryOptions options, const std::optional<std::string>& location)
    : context_(context),
      plan_(std::move(plan)),
      options_(std::move(options)),
      folder_(context, location),
      sink_(std::move(sink)),
      commit_(recover()),
      state_(context, options_, folder_, std::exchange(commit_.state, {})) {
  for (const StreamTablePtr& table : plan_->sources()) {
    sources_.push_back(dynamic_cast<const SourceTable&>(*table).follow());
    if (!commit_.positions.empty()) sources_.back()->restore(commit_.positions.at(sources_.size() - 1));
  }
  if (commit_.positions.empty()) store_commit();
  commit_.output.publish();
  sink_->open(commit_.query_id);
  if (interrupted_ = folder_.last_intent(); interrupted_ && interrupted_->batch != commit_.next_batch)
    interrupted_.reset();
  if (commit_.next_batch > 0)
    notify(
        fmt::format("resuming: the stream of {} goes on from batch {}", folder_.path().native(), commit_.next_batch));
}

Commit MicroBatches::recover() {
  Commit fresh{random_uuid(), plan_->signature()};
  for (const StreamTablePtr& table : plan_->sources()) fresh.sources.push_back(table->name());
  std::optional<Commit> last = folder_.last_commit();
  if (last && last->signature == fresh.signature && last->sources == fresh.sources) return std::move(*last);
  if (!last || last->next_batch == 0) {
    if (!folder_.is_temporary()) std::filesystem::remove(folder_.path() / "intent");
    return fresh;
  }
  const std::string change =
      last->sources != fresh.sources
          ? fmt::format("reads {}, and this one reads {}", fmt::join(last->sources, " and "),
                        fmt::join(fresh.sources, " and "))
          : "keeps other state than this one: its aggregates, keys, windows, joins or output mode differ";
  sql::fail("STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA",
            fmt::format("The checkpoint '{}' is of a query that {}. Run that query, or give this one a new "
                        "checkpointLocation.",
                        folder_.path().native(), change));
}

void MicroBatches::store_commit() {
  commit_.positions.clear();
  if (!folder_.is_temporary())
    for (const auto& source : sources_) commit_.positions.push_back(source->position());
  folder_.store(commit_);
}

std::optional<Intent> MicroBatches::next(Demand demand) {
  if (interrupted_) {
    for (std::size_t index = 0; index < sources_.size(); ++index)
      if (auto& offer = interrupted_->offers.at(index)) offer = sources_[index]->renew(*offer);
    return std::exchange(interrupted_, std::nullopt);
  }
  Intent intent{commit_.next_batch, microseconds_now()};
  for (const auto& source : sources_) intent.offers.push_back(source->offer(demand));
  const bool has_rows = std::ranges::any_of(intent.offers, [](const auto& offer) { return offer.has_value(); });
  return has_rows || plan_->has_work_without_rows(commit_.marks) ? std::optional(std::move(intent)) : std::nullopt;
}

Progress MicroBatches::run(const Intent& intent, const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  Progress progress{.batch_id = intent.batch, .timestamp = intent.now, .sink = sink_->description()};
  options_.environment.now = intent.now;
  options_.cancelled = [stop] { return stop.stop_requested(); };
  if (sink_->needs_same_batches()) folder_.store(intent);
  std::vector<sql::TablePtr> inputs;
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    Source& source = *sources_[index];
    std::string before = intent.batch == 0 ? "null" : source.offset();
    inputs.push_back(intent.offers[index] ? source.take(*intent.offers[index], options_.environment) : nullptr);
    progress.sources.push_back({commit_.sources[index], std::move(before), source.offset()});
  }

  Receipt receipt;
  BatchOutcome outcome = plan_->run(inputs, state_, commit_.marks, options_, [&](const sql::PlanPtr& rows) {
    receipt = sink_->write({context_, rows, options_, commit_.query_id, intent.batch, stop});
  });
  progress.running_seconds = seconds_since(start);

  commit_.next_batch = intent.batch + 1;
  commit_.state = state_.save();
  commit_.output = std::move(receipt.files);
  store_commit();
  commit_.output.publish();
  state_.remove_old_files();
  progress.committing_seconds = seconds_since(start) - progress.running_seconds;

  for (std::size_t index = 0; index < sources_.size(); ++index)
    progress.input_rows += progress.sources[index].rows = outcome.input_rows.at(index);
  progress.output_rows = receipt.rows;
  progress.watermark = outcome.watermark;
  progress.earliest_event = outcome.earliest_event;
  progress.latest_event = outcome.latest_event;
  progress.state_operators = std::move(outcome.operators);
  return progress;
}

}  // namespace sluice::streaming
