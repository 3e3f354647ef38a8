#include "sluice/rdd/ops/resumable_output.hpp"

#include <fmt/format.h>

#include "sluice/base/hash.hpp"
#include "sluice/base/log.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/scheduler/unresumed.hpp"

namespace sluice::rdd {
namespace {
using io::StagedOutput;
using scheduler::RunFolder;

/// Stored before the output is staged, and again just before it is renamed into place. So whenever the program is
/// killed, the next run can tell its own work from anything else at the destination.
struct OutputRecord {
  std::uint64_t digest = 0;
  std::string tag;
  std::optional<std::uint64_t> stamp;
  scheduler::Updates updates;
};

/// Whether the output that an earlier run committed is the one that this run would write.
bool still_holds(const RunFolder& run, scheduler::Identity earlier, const std::string& path, bool same_lineage,
                 IfExists if_exists) {
  // An output that replaced its own input must not be made again from the new one.
  const bool was_input = std::erase_if(earlier.inputs, [&path](const io::InputFile& file) {
                           return file.path == path || file.path.starts_with(path + '/');
                         }) > 0;
  const auto change = run.change_since(earlier, was_input ? RunFolder::NewInputs::ignore : RunFolder::NewInputs::count);
  if (change) scheduler::say_not_reused("the output " + path, *change);
  // A loop may replace one output many times.
  return !change && (if_exists == IfExists::fail || was_input || same_lineage);
}

}  // namespace

void write_output(const scheduler::Driver& driver, std::uint64_t digest, const std::string& destination,
                  StagedOutput::Kind kind, IfExists if_exists, FunctionRef<void(StagedOutput&)> write) {
  RunFolder* const run = scheduler::Unresumed::applies() ? nullptr : driver.run_folder();
  if (run == nullptr) {
    StagedOutput output(destination, kind, if_exists);
    write(output);
    return output.commit();
  }

  const std::string path = StagedOutput::resolve(destination, kind);
  const std::string name =
      fmt::format("{}/{:016x}", if_exists == IfExists::replace ? RunFolder::kUntilFinished : "outputs",
                  hash_bytes(path.data(), path.size()));
  OutputRecord record{digest, io::unique_suffix(), std::nullopt, {}};
  if (const auto entry = run->claim(name) ? run->read(name, "the output " + path) : std::nullopt) {
    const auto earlier = serial::from_bytes<OutputRecord>(entry->body);
    const bool same_lineage = earlier.digest == record.digest;
    if (!earlier.stamp && same_lineage && StagedOutput::was_interrupted(path, earlier.tag))
      record.tag = earlier.tag;
    else
      StagedOutput::remove_interrupted(path, earlier.tag);
    if (earlier.stamp && earlier.stamp == io::stamp_of(path) &&
        still_holds(*run, entry->identity, path, same_lineage, if_exists)) {
      notify(fmt::format("resuming: {} has been written already", path));
      return scheduler::replay(earlier.updates);
    }
  }

  StagedOutput::check_destination(path, kind, if_exists);  // a refusal must leave the record as it is
  run->store(name, serial::to_bytes(record));
  StagedOutput output(path, kind, if_exists, record.tag);
  const scheduler::UpdateRecorder recorder(record.updates);
  write(output);
  output.commit([&](std::uint64_t stamp) {
    record.stamp = stamp;
    run->store(name, serial::to_bytes(record));
  });
}

}  // namespace sluice::rdd
