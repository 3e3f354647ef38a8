// What a rank does on each of the driver's commands.
#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "sluice/comm/world.hpp"
#include "sluice/executor/protocol.hpp"
#include "sluice/executor/site.hpp"
#include "sluice/executor/slots.hpp"

namespace sluice::executor {

class GangSite;

/// Obeys one command at a time. Collective ones block until every rank has obeyed them, and throw comm::PeerLost.
class Executor {
 public:
  /// `deliver` takes reports to the driver, from any thread.
  Executor(comm::World& world, const SiteOptions& options, std::function<void(Report)> deliver);

  /// Whether obeying `command` returns at once and delivers no report, so that the driver's own threads may do it.
  [[nodiscard]] static bool is_immediate(const Command& command);
  /// Any but Relay and Stop, which concern the link.
  void obey(Command command);

  void end_all_stages();
  /// After a loss: delivers the reports that are due, and forgets the tasks that have not started, and any stage that
  /// is left with none.
  [[nodiscard]] std::vector<SurvivingTask> keep_only_running_tasks();
  /// After a loss, before the world is repaired: members on other ranks may be inside MPI, and must come out to help.
  void give_up_gang();
  /// Before an early stop, from any thread.
  void let_gang_save(Clock::duration patience);
  /// Cancels all tasks. False if some are still in users' code after `patience`.
  [[nodiscard]] bool stop(Clock::duration patience);

 private:
  void on(command::StartStage start);
  void on(command::Launch launch);
  void on(command::Recall recall);
  void on(command::EndStage end);
  void on(const command::Exchange& exchange);
  void on(command::Seal seal);
  void on(command::Release release);
  void on(command::Publish publish);
  void on(command::Retract retract);
  void answer_for_all(Report report);
  [[nodiscard]] std::shared_ptr<GangSite> gang();

  comm::World& world_;
  std::function<void(Report)> deliver_;
  Site site_;
  std::map<StageId, std::shared_ptr<Stage>> stages_;
  std::mutex gang_mutex_;
  std::weak_ptr<GangSite> gang_;  // the latest
  Slots slots_;
};

}  // namespace sluice::executor
