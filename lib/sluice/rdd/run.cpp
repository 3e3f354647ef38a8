#include "sluice/rdd/run.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "sluice/base/job_status.hpp"
#include "sluice/base/log.hpp"
#include "sluice/base/stop_signals.hpp"
#include "sluice/executor/link.hpp"
#include "sluice/executor/sudden_death.hpp"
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
/// How long cancelled tasks get to leave the user's code.
constexpr auto kTaskPatience = 500ms;

/// This process's part in a running program.
class Rank {
 public:
  Rank(comm::World& world, const Setup& setup)
      : world_(world), setup_(setup), link_(std::make_unique<executor::Link>(world, setup.site)) {
    if (world.rank() != kDriverRank) return;
    scheduler::SchedulerOptions options;
    options.slots = setup.slots;
    options.task_attempts = setup.settings.task_attempts;
    options.max_result_size = setup.site.max_result_size;
    options.speculates = setup.settings.speculation;
    options.journal = setup.journal.get();
    driver_ = std::make_shared<scheduler::Driver>(*link_, std::move(options), setup.run_folder.get());
    // It shapes the order of rows.
    driver_->with_catalog([&setup](scheduler::Catalog& catalog) { catalog.absorb(setup.site.table_limit); });
    link_->attach(*driver_);
  }

  int run(FunctionRef<int(Context&)> program) {
    const StopSignals signals(
        [this](int signal) { stop_early(signal == SIGINT ? kInterruptedStatus : kResumeStatus); });
    const executor::SuddenDeathGuard guard(world_, [this](int status) { end_driver(status); });
    if (!driver_) return end(serve());

    JobStatus::tell_running();
    server_ = std::thread([this] { (void)serve(); });
    int status = EXIT_FAILURE;
    try {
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
      notify(fmt::format("error: rank {} cannot go on: {}", world_.rank(), current_error_message()));
      if (driver_) io::discard_staged_outputs();
      world_.abort();
    }
  }

  void stop_early(int status) {
    link_->ask_to_stop(status);
    std::this_thread::sleep_for(kStopDeadline);
    exit_early(status, false);
  }

  /// The user's function may be anywhere, so nothing is unwound.
  [[noreturn]] void exit_early(int status, bool with_the_others) {
    static std::mutex only_once;
    only_once.lock();
    if (driver_) {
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
    JobStatus::tell_driver_status(status);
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
  std::shared_ptr<scheduler::Driver> driver_;
  std::unique_ptr<executor::Link> link_;
  std::thread server_;
};

}  // namespace

int run_program(int argc, char** argv, FunctionRef<int(Context&)> driver) {
  const serial::FrozenRegistry frozen;
  (void)std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is then an error with a message, as a full disk is
  JobStatus::tell_starting();
  comm::World world(argc, argv);
  Setup setup;
  try {
    setup = agree_on_setup(world, {argv, static_cast<std::size_t>(argc)});
  } catch (const UsageError& error) {
    if (world.rank() == kDriverRank) {
      notify(std::string("error: ") + error.what());
      JobStatus::tell_driver_status(kUsageStatus);
    }
    world.finish();
    return kUsageStatus;
  } catch (...) {
    notify(fmt::format("error: rank {} could not start: {}", world.rank(), current_error_message()));
    world.abort();
  }
  return Rank(world, setup).run(driver);
}

}  // namespace sluice::rdd
