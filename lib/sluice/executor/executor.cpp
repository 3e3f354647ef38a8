#include "sluice/executor/executor.hpp"

#include <algorithm>

#include "sluice/base/overloaded.hpp"
#include "sluice/executor/broadcasts.hpp"
#include "sluice/executor/gang_site.hpp"
#include "sluice/executor/input_exchange.hpp"
#include "sluice/executor/stage.hpp"

namespace sluice::executor {

Executor::Executor(comm::World& world, const SiteOptions& options, std::function<void(Report)> deliver)
    : world_(world), deliver_(deliver), site_(options), slots_(site_, std::move(deliver)) {}

bool Executor::is_immediate(const Command& command) {
  if (const auto* start = std::get_if<command::StartStage>(&command)) return !start->plan.gang;
  return std::holds_alternative<command::Launch>(command) || std::holds_alternative<command::EndStage>(command) ||
         std::holds_alternative<command::Release>(command) || std::holds_alternative<command::Retract>(command);
}

void Executor::obey(Command command) {
  std::visit(Overloaded{[](command::Relay&) { throw InternalError("an executor was told to relay"); },
                        [](command::Stop&) { throw InternalError("an executor was told to stop"); },
                        [this](auto& own) { on(std::move(own)); }},
             command);
}

void Executor::on(command::StartStage start) {
  const StageId id = start.plan.id;
  const auto stage = std::make_shared<Stage>(std::move(start.plan));
  if (stage->plan().gang) {
    stage->gang = std::make_shared<GangSite>(world_, *stage->plan().gang, deliver_);
    const std::scoped_lock lock(gang_mutex_);
    gang_ = stage->gang;
  }
  stages_.emplace(id, stage);
}

void Executor::on(command::Launch launch) { slots_.launch(stages_.at(launch.stage), std::move(launch.tasks)); }

void Executor::on(command::Recall recall) {
  const Stage& stage = *stages_.at(recall.stage);
  deliver_(report::Recalled{recall.stage, stage.plan().cores, slots_.recall(stage, recall.count)});
}

void Executor::on(command::EndStage end) {
  if (const auto node = stages_.extract(end.stage)) node.mapped()->end();
}

void Executor::on(const command::Exchange& exchange) {
  answer_for_all(exchange.replicas ? exchange_replicas(world_, site_, exchange)
                                   : exchange_inputs(world_, site_, *stages_.at(exchange.stage), exchange));
}

void Executor::on(command::Seal seal) {
  storage::FrameSet frames;
  std::optional<std::string> error;
  try {
    frames = site_.map_outputs.seal(seal.shuffle, std::move(seal.kept));
  } catch (...) {
    error = current_error_message();
  }
  report::Sealed sealed{seal.stage, {}, comm::agree_on_error(world_, error)};
  if (!sealed.error) sealed.sizes = shuffle::total_sizes(world_, frames, seal.partitions, seal.lanes);
  answer_for_all(std::move(sealed));
}

void Executor::on(command::Release release) {
  site_.cache.erase(release.dataset);
  site_.map_outputs.erase(release.dataset);
}

void Executor::on(command::Publish publish) {
  broadcasts().add_encoded(publish.broadcast, std::move(publish.value));
  (void)comm::agree_on_error(world_, std::nullopt);  // so that the driver knows that every rank has it
  answer_for_all(report::Published{publish.broadcast});
}

void Executor::on(command::Retract retract) {
  broadcasts().retract(retract.broadcast);
  slots_.free_retracted_when_idle();
}

void Executor::answer_for_all(Report report) {
  if (world_.rank() == kDriverRank) deliver_(std::move(report));
}

void Executor::end_all_stages() {
  for (const auto& [id, stage] : std::exchange(stages_, {})) stage->end();
}

std::shared_ptr<GangSite> Executor::gang() {
  const std::scoped_lock lock(gang_mutex_);
  return gang_.lock();
}

void Executor::give_up_gang() {
  if (const auto site = gang()) {
    site->link().revoke();
    site->break_up();
  }
}

void Executor::let_gang_save(Clock::duration patience) {
  if (const auto site = gang()) site->stop_after_saving(patience);
}

std::vector<SurvivingTask> Executor::keep_only_running_tasks() {
  std::vector<SurvivingTask> running = slots_.drop_queue();
  std::erase_if(stages_, [&running](const auto& entry) {
    return !std::ranges::contains(running, entry.first, &SurvivingTask::stage);
  });
  return running;
}

bool Executor::stop(Clock::duration patience) {
  end_all_stages();
  return slots_.stop(patience);
}

}  // namespace sluice::executor
