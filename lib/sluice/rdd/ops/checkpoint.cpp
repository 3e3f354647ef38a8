#include "sluice/rdd/ops/checkpoint.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "sluice/base/log.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/io/record_file.hpp"
#include "sluice/rdd/ops/collect.hpp"
#include "sluice/rdd/ops/persist.hpp"
#include "sluice/scheduler/driver.hpp"

namespace sluice::rdd {
namespace {
namespace fs = std::filesystem;
using scheduler::RunFolder;

/// Writing it commits the checkpoint.
struct Manifest {
  std::uint64_t type = 0;
  std::vector<io::Stretch> parts;
  std::optional<Partitioning> partitioning;
  /// What the job added to accumulators, which a run that skips it must add too.
  scheduler::Updates updates;
  /// How many seeds the program had drawn.
  std::uint64_t seeds = 0;
  /// Of the dataset, before its lineage was cut.
  std::uint64_t ancestry = 0;
};

/// A partition's slice.
struct Part {
  std::string folder;
  std::vector<io::Stretch> stretches;
};

struct WritePart {
  using Row = SharedBytes;
  std::string folder;
  std::string salt;

  void operator()(Call& call, Sink<Row> sink) const {
    io::FrameFileWriter file(folder, call.task().slot());
    read<Frame>(call, [&file](std::span<const Frame> frames) {
      for (const Frame& frame : frames) file.write(frame);
    });
    sink.one(serial::to_bytes(file.finish()));
  }
};

/// Its result says what is wrong, if anything is.
struct VerifyPart {
  using Row = SharedBytes;
  std::string salt;

  void operator()(Call& call, Sink<Row> sink) const {
    try {
      read_checkpoint_part(call, [&call](const Frame& /*frame*/) { call.task().check_cancelled(); });
    } catch (const io::DamagedFile& damage) {
      sink.one(serial::to_bytes(std::string(damage.what())));
    }
  }
};

class Checkpoint {
 public:
  Checkpoint(scheduler::Driver& driver, const std::string& name)
      : driver_(driver),
        run_(*driver.run_folder()),
        title_(fmt::format("checkpoint '{}'", name)),
        home_(fs::path("datasets") / scheduler::as_file_name(name)),
        data_(run_.path() / home_ / "data") {}

  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] bool claim() const { return run_.claim(home_); }
  void unclaim() const { run_.unclaim(home_); }

  /// Of a checkpoint that is committed, whole and of this run's identity.
  [[nodiscard]] std::optional<Manifest> find(std::uint64_t type, const scheduler::Dataset* lineage) const {
    const auto entry = run_.reuse(home_ / "manifest", title_,
                                  lineage != nullptr ? RunFolder::NewInputs::count : RunFolder::NewInputs::ignore);
    if (!entry) return std::nullopt;
    auto manifest = serial::from_bytes<Manifest>(entry->body);
    if (manifest.type != type) scheduler::say_not_reused(title_, "its rows are of another type");
    const bool orphaned = lineage != nullptr && manifest.ancestry != lineage->ancestry;
    if (orphaned) scheduler::say_not_reused(title_, "a checkpoint that it was made from has been made again");
    if (manifest.type != type || orphaned || !is_whole(manifest)) return std::nullopt;
    run_.inherit_inputs(entry->identity.inputs);
    notify("resuming: reusing " + title_);
    return manifest;
  }

  [[nodiscard]] Manifest write(const DatasetPtr& dataset, const CheckpointRows& rows) const {
    fs::create_directories(data_);
    Manifest manifest{rows.type, {}, dataset->partitioning, {}, 0, dataset->ancestry};
    driver_.with_catalog([&manifest](scheduler::Catalog& catalog) { manifest.seeds = catalog.position().seeds; });
    const auto write_parts = [&](const std::string& salt) {
      const scheduler::UpdateRecorder recorder(manifest.updates);
      manifest.parts = write_checkpoint_parts(dataset, rows.encoder, data_, salt);
    };
    write_parts("");
    // Some parts may be an interrupted run's.
    if (run_.existed() && !is_whole(manifest)) write_parts(io::unique_suffix());

    io::sync_files(data_);
    run_.store(home_ / "manifest", serial::to_bytes(manifest));
    remove_files_not_in(manifest);
    return manifest;
  }

  [[nodiscard]] DatasetSpec source(const Manifest& manifest, Recipe reader) const {
    DatasetSpec spec{
        .name = title_, .partitions = static_cast<PartitionId>(manifest.parts.size()), .recipe = std::move(reader)};
    for (const io::Stretch& stretch : manifest.parts) spec.slices.push_back(checkpoint_slice(data_, {&stretch, 1}));
    spec.ancestry = scheduler::hash_of(serial::to_bytes(manifest.parts));
    // A custom rule may refer to broadcasts of the run that wrote it.
    if (manifest.partitioning && manifest.partitioning->rule.function == serial::kNoFunction)
      spec.partitioning = manifest.partitioning;
    return spec;
  }

  void remove() const {
    fs::remove(run_.path() / home_ / "manifest");
    fs::remove_all(run_.path() / home_);
  }

 private:
  [[nodiscard]] bool is_whole(const Manifest& manifest) const {
    DatasetSpec spec = source(manifest, recipe<VerifyPart>(io::unique_suffix()));
    spec.name = "verify " + title_;
    spec.internal = true;
    for (const SharedBytes& damage : run_action(driver_.adopt(std::move(spec)))) {
      if (damage.size() == 0) continue;
      scheduler::say_not_reused(title_, serial::from_bytes<std::string>(damage));
      return false;
    }
    return true;
  }

  void remove_files_not_in(const Manifest& manifest) const {
    std::set<fs::path> used;
    for (const io::Stretch& stretch : manifest.parts) used.insert(stretch.file);
    for (const auto& entry : fs::directory_iterator(data_))
      if (!used.contains(entry.path().filename())) fs::remove(entry.path());
  }

  scheduler::Driver& driver_;
  RunFolder& run_;
  std::string title_;
  fs::path home_;  // within the run's folder
  fs::path data_;
};

}  // namespace

void read_checkpoint_part(Call& call, FunctionRef<void(const Frame&)> consume) {
  const auto part = serial::from_bytes<Part>(call.task().slice(call.step().dataset, call.partition()));
  for (const io::Stretch& stretch : part.stretches) {
    io::read_frames(part.folder, stretch, consume);
    call.task().metrics().input_bytes += stretch.size;
  }
}

std::vector<io::Stretch> write_checkpoint_parts(const DatasetPtr& dataset, const Recipe& encoder,
                                                const std::string& folder, const std::string& salt) {
  const DatasetPtr frames = derive(dataset, "checkpoint", encoder, {.internal = true});
  std::vector<io::Stretch> parts;
  for (const SharedBytes& result :
       run_action(derive(frames, "checkpoint", recipe<WritePart>(folder, salt), {.internal = true})))
    parts.push_back(serial::from_bytes<io::Stretch>(result));
  return parts;
}

SharedBytes checkpoint_slice(const std::string& folder, std::span<const io::Stretch> stretches) {
  return serial::to_bytes(Part{folder, {stretches.begin(), stretches.end()}});
}

DatasetPtr checkpoint(const DatasetPtr& dataset, const std::string& name, const CheckpointRows& rows,
                      serial::FunctionId persist_kernel) {
  const auto driver = scheduler::driver_of(*dataset);
  (void)scheduler::as_file_name(name);
  if (driver->run_folder() == nullptr) {
    mention_no_checkpoint_folder();
    if (!dataset->cache) persist(dataset, Storage::disk, persist_kernel);
    (void)run_action(counter(dataset, "checkpoint"));
    return dataset;
  }
  const Checkpoint stored(*driver, name);
  if (dataset->name == stored.title()) return dataset;
  if (!stored.claim())
    throw UsageError(stored.title() +
                     " has been made already in this run; in a loop, put the round's number in the name");
  try {
    std::optional<Manifest> manifest = stored.find(rows.type, dataset.get());
    const bool reused = manifest.has_value();
    if (reused)
      scheduler::replay(manifest->updates);
    else
      manifest = stored.write(dataset, rows);
    DatasetSpec spec = stored.source(*manifest, rows.reader);
    if (manifest->partitioning == dataset->partitioning) spec.partitioning = dataset->partitioning;
    return driver->rebase(*dataset, spec, reused) ? dataset : driver->adopt(std::move(spec));
  } catch (...) {
    stored.unclaim();
    throw;
  }
}

DatasetPtr restore_checkpoint(scheduler::Driver& driver, const std::string& name, const CheckpointRows& rows) {
  if (driver.run_folder() == nullptr) return nullptr;
  const Checkpoint stored(driver, name);
  const auto manifest = stored.find(rows.type, nullptr);
  if (!manifest) return nullptr;
  // The program goes on as the run that wrote it did, which made no dataset here.
  driver.with_catalog([&manifest](scheduler::Catalog& catalog) {
    const auto [seeds, epoch] = catalog.position();
    if (manifest->seeds > seeds) catalog.go_to({manifest->seeds, epoch});
  });
  DatasetSpec spec = stored.source(*manifest, rows.reader);
  spec.draws_seed = false;
  return driver.adopt(std::move(spec));
}

void remove_checkpoint(scheduler::Driver& driver, const std::string& name) {
  if (driver.run_folder() != nullptr) Checkpoint(driver, name).remove();
}

void mention_no_checkpoint_folder() {
  static std::atomic<bool> told{false};
  if (!told.exchange(true))
    notify(
        "no checkpoint folder is set, so checkpoints last only for this run; set --checkpoint-dir or "
        "SLUICE_CHECKPOINT_DIR to resume from them");
}

}  // namespace sluice::rdd
