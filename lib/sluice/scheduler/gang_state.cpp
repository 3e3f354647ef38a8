#include "sluice/scheduler/gang_state.hpp"

#include <fmt/format.h>

#include "sluice/base/log.hpp"

namespace sluice::scheduler {
namespace {

constexpr const char* kPrevious = ".previous";

std::string file_for(const Dataset& members) {
  return fmt::format("{}/gangs/{}-{}", RunFolder::kUntilFinished, members.seed, members.recipe.function);
}

}  // namespace

void store_gang_state(const RunFolder& run, const Dataset& members, const SharedBytes& state) {
  const std::string file = file_for(members);
  std::error_code none_yet;
  std::filesystem::rename(run.path() / file, run.path() / (file + kPrevious), none_yet);
  run.store(file, state);
}

std::optional<SharedBytes> load_gang_state(const RunFolder& run, const Dataset& members) {
  const std::string what = "a gang's saved state";
  auto entry = run.read(file_for(members), what);
  if (!entry) entry = run.read(file_for(members) + kPrevious, what);
  if (!entry) return std::nullopt;
  if (const auto change = run.change_since(entry->identity, RunFolder::NewInputs::count)) {
    say_not_reused(what, *change);
    return std::nullopt;
  }
  notify("resuming: reusing " + what);
  return entry->body;
}

}  // namespace sluice::scheduler
