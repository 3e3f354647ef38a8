#include "sluice/rdd/run.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "sluice/base/job_status.hpp"
#include "sluice/base/launcher.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/stop_signals.hpp"
#include "sluice/comm/mpi_library.hpp"
#include "sluice/executor/link.hpp"
#include "sluice/executor/sudden_death.hpp"
#include "sluice/monitor/monitor.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/rdd/setup.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {

using namespace std::chrono_literals;

constexpr int kUsageStatus = 2;
constexpr int kInterruptedStatus = 128 + SIGINT;
/// How long an orderly stop may take before the rank just ends.
constexpr auto kStopDeadline = 2s;
/// How long a gang gets before that to finish its round and save.
constexpr auto kSavePatience = 20s;
/// How long cancelled tasks get to leave the user's code.
constexpr auto kTaskPatience = 500ms;

/// This process's part in a running program.
class Rank {
 public:
  /// An `embedded` one is only a part of its process's life, so it leaves signals and the launcher alone.
  Rank(comm::World& world, const Setup& setup, bool embedded)
      : world_(world), setup_(setup), embedded_(embedded), link_(std::make_unique<executor::Link>(world, setup.site)) {
    if (world.rank() != kDriverRank) return;
    scheduler::SchedulerOptions options;
    options.slots = setup.slots;
    options.task_attempts = setup.settings.task_attempts;
    options.max_result_size = setup.site.max_result_size;
    options.least_memory = std::ranges::min(setup.budgets);
    options.speculates = setup.settings.speculation;
    options.times_repeats = !setup.settings.event_log.empty() || setup.settings.ui;
    options.recoverable = world.recoverable();
    options.hosts = setup.hosts;
    options.save_every = setup.settings.save_every;
    options.run = setup.run_folder.get();
    options.journal = setup.journal.get();
    driver_ = std::make_shared<scheduler::Driver>(*link_, std::move(options));
    // It shapes the order of rows.
    driver_->with_catalog([&setup](scheduler::Catalog& catalog) { catalog.absorb(setup.site.table_limit); });
    driver_->listen([monitor = monitor_](const Event& event) { monitor->record(event); });
    link_->attach(*driver_);
  }

  int run(FunctionRef<int(Context&)> program) {
    std::optional<StopSignals> signals;
    if (!embedded_)
      signals.emplace([this](int signal) { stop_early(signal == SIGINT ? kInterruptedStatus : kResumeStatus); });
    const executor::SuddenDeathGuard guard(world_, [this](int status) { end_driver(status); });
    if (!driver_) return end(serve());

    if (!embedded_) JobStatus::tell_running();
    server_ = std::thread([this] { (void)serve(); });
    int status = EXIT_FAILURE;
    try {
      monitor_->start(setup_.settings, {setup_.hosts, setup_.slots, setup_.budgets}, driver_->start());
      Context context(driver_, setup_.settings);
      status = program(context);
    } catch (...) {
      notify("error: " + current_error_message());
    }
    return end_driver(status);
  }

 private:
  /// Returns only if the program ends of its own accord.
  int serve() {
    try {
      const executor::command::Stop stop = link_->serve();
      if (stop.early) exit_early(stop.status, true);
      return stop.status;
    } catch (const executor::DriverLost& lost) {
      // Every survivor gets here, and mpirun reports failure only if they exit with it.
      if (world_.rank() == world_.survivors().front()) notify(std::string("error: ") + lost.what());
      std::_Exit(EXIT_FAILURE);
    } catch (...) {
      if (driver_) io::discard_staged_outputs();
      world_.abort_because(fmt::format("rank {} cannot go on: {}", world_.rank(), current_error_message()));
    }
  }

  void stop_early(int status) {
    if (status == kResumeStatus) link_->executor().let_gang_save(kSavePatience);
    std::thread([this, status] { link_->ask_to_stop(status); }).detach();  // a task may be keeping MPI to itself
    std::this_thread::sleep_for(kStopDeadline);
    exit_early(status, false);
  }

  /// The user's function may be anywhere, so nothing is unwound.
  [[noreturn]] void exit_early(int status, bool with_the_others) {
    static std::mutex only_once;
    only_once.lock();
    if (driver_) {
      monitor_->finish(status);
      io::discard_staged_outputs();
      if (status == kResumeStatus)
        notify(setup_.journal
                   ? "stopped early by a signal; run the program again to resume it"
                   : "stopped early by a signal; with --checkpoint-dir, a second run would resume from here");
      JobStatus::tell_driver_status(status);
    }
    (void)std::fflush(stdout);
    if (!with_the_others && world_.recoverable()) world_.abort();
    // A shell breaks out of its loop only if the command died of the signal itself.
    if (status == kInterruptedStatus && !world_.launched() && std::signal(SIGINT, SIG_DFL) != SIG_ERR)
      (void)std::raise(SIGINT);
    std::_Exit(status);
  }

  int end_driver(int status) {
    std::cout.flush();
    (void)std::fflush(stdout);
    monitor_->finish(status);
    if (!embedded_) JobStatus::tell_driver_status(status);
    driver_->stop(status);
    server_.join();
    if (status == 0 && setup_.journal) {
      setup_.journal->discard();
      setup_.run_folder->finish();
    }
    return end(status);
  }

  int end(int status) {
    if (link_->executor().stop(kTaskPatience))
      executor::broadcasts().clear();
    else
      (void)link_.release();  // NOLINT(*-unused-return-value): a task is stuck in the user's code, and still uses it
    scheduler::accumulators().clear();
    world_.finish();
    return status;
  }

  comm::World& world_;
  const Setup& setup_;
  const bool embedded_;
  const std::shared_ptr<monitor::Monitor> monitor_ = std::make_shared<monitor::Monitor>();
  std::shared_ptr<scheduler::Driver> driver_;
  std::unique_ptr<executor::Link> link_;
  std::thread server_;
};

int run_in(comm::World& world, bool embedded, FunctionRef<int(Context&)> driver) {
  const serial::FrozenRegistry frozen;
  Setup setup;
  try {
    setup = agree_on_setup(world);
  } catch (const UsageError& error) {
    if (world.rank() == kDriverRank) {
      notify(std::string("error: ") + error.what());
      if (!embedded) JobStatus::tell_driver_status(kUsageStatus);
    }
    world.finish();
    return kUsageStatus;
  } catch (...) {
    world.abort_because(fmt::format("rank {} could not start: {}", world.rank(), current_error_message()));
  }
  return Rank(world, setup, embedded).run(driver);
}

/// The processes cannot reach each other, so the first speaks, and the others wait, lest their end cut it short.
int refuse_launch(comm::World& world, const std::string& why) {
  if (is_first_of_launcher()) {
    notify("error: " + why);
    JobStatus::tell_driver_status(kUsageStatus);
  } else {
    std::this_thread::sleep_for(1s);
  }
  world.finish();
  return kUsageStatus;
}

}  // namespace

int run_program(int argc, char** argv, FunctionRef<int(Context&)> driver) {
  (void)std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error with a message, as a full disk is
  JobStatus::tell_starting();
  comm::World world(argc, argv);
  if (const auto why = launcher_mismatch(comm::is_open_mpi()); why && world.size() == 1)
    return refuse_launch(world, *why);
  return run_in(world, false, driver);
}

int run_embedded(comm::Handle communicator, FunctionRef<int(Context&)> driver) {
  comm::World world(communicator);
  return run_in(world, true, driver);
}

}  // namespace sluice::rdd
