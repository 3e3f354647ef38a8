// The Context's share of checkpointing: the driver's own state, and inputs that Sluice does not read.
#include <fmt/format.h>

#include "sluice/base/log.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice {
namespace {

/// With the value goes how far the program had got in naming things, so that the rounds after a restore draw the
/// random streams, and find the saved tasks, of those rounds in the run that was interrupted.
struct SavedState {
  std::uint64_t type = 0;
  SharedBytes value;
  scheduler::Catalog::Position position{};
  std::uint64_t broadcasts = 0;
  std::uint64_t accumulators = 0;
};

std::filesystem::path file_for(const std::string& name) {
  return std::filesystem::path("state") / scheduler::as_file_name(name);
}

}  // namespace

void Context::save_encoded(const std::string& name, std::uint64_t type, const SharedBytes& value) {
  const std::filesystem::path file = file_for(name);
  if (driver_->run_folder() == nullptr) return rdd::mention_no_checkpoint_folder();
  SavedState state{type, value, {}, broadcasts_, scheduler::accumulators().last_id()};
  driver_->with_catalog([&](scheduler::Catalog& catalog) {
    catalog.absorb(scheduler::hash_of(value));
    state.position = catalog.position();
  });
  driver_->run_folder()->store(file, serial::to_bytes(state));
}

std::optional<SharedBytes> Context::restore_encoded(const std::string& name, std::uint64_t type) {
  const std::filesystem::path file = file_for(name);
  scheduler::RunFolder* const run = driver_->run_folder();
  const std::string title = fmt::format("state '{}'", name);
  const auto entry = run == nullptr ? std::nullopt : run->reuse(file, title, scheduler::RunFolder::NewInputs::count);
  if (!entry) return std::nullopt;
  const auto state = serial::from_bytes<SavedState>(entry->body);
  if (state.type != type) throw UsageError(title + " was saved as another type than it is being restored as");

  run->inherit_inputs(entry->identity.inputs);
  driver_->with_catalog([&state](scheduler::Catalog& catalog) { catalog.go_to(state.position); });
  broadcasts_ = std::max(broadcasts_.load(), state.broadcasts);
  scheduler::accumulators().skip_to(state.accumulators);
  notify("resuming: reusing " + title);
  return state.value;
}

void Context::depend_on(const std::string& pattern) {
  const std::vector<io::InputFile> files = io::list_files({&pattern, 1});
  if (driver_->run_folder() != nullptr) driver_->run_folder()->add_inputs(files);
}

}  // namespace sluice
