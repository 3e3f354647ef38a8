// The `sluice` command.
#include <exception>
#include <span>

#include "../arguments.hpp"
#include "commands.hpp"
#include "rank_start.hpp"
#include "sluice/base/error.hpp"
#include "sluice/base/log.hpp"
#include "system.hpp"

namespace sluice::command {
namespace {

constexpr int kUsageStatus = 2;

int dispatch(int argc, char** argv) {
  become_rank_if_asked(std::span(argv, static_cast<std::size_t>(argc)));

  CLI::App app("Sluice: Spark's model as one native MPI program.", "sluice");
  app.footer(
      "Examples:\n"
      "  sluice run -n 4 sluice-wordcount book.txt\n"
      "  sluice run -n 4 pyspark_script.py\n"
      "  sluice submit -N 4 -c 32 --time 30 sluice-wordcount book.txt\n"
      "  sluice run --help");
  int status = 0;
  add_run(app, status);
  add_submit(app, status);
  add_sql(app, status);
  add_connect(app, status);
  add_doctor(app, status);
  add_report(app);
  app.require_subcommand(0, 1);
  app.callback([&app] {
    if (app.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  });
  const auto refusal = parse_arguments(app, argc, argv);
  return refusal.value_or(status);
}

}  // namespace
}  // namespace sluice::command

int main(int argc, char** argv) {
  try {
    return sluice::command::dispatch(argc, argv);
  } catch (const sluice::command::CannotRun& error) {
    sluice::notify(error.what());
    return error.status();
  } catch (const sluice::UsageError& error) {
    sluice::notify(std::string("error: ") + error.what());
    return sluice::command::kUsageStatus;
  } catch (const std::exception& error) {
    sluice::notify(error.what());
    return 1;
  }
}
