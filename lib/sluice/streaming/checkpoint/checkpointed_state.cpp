#include "sluice/streaming/checkpoint/checkpointed_state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "sluice/io/file_writer.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/rdd/ops/checkpoint.hpp"
#include "sluice/rdd/ops/persist.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/planner/stages.hpp"
#include "sluice/sql/session/cached_table.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "sluice/sql/types/error.hpp"
#include "sluice/streaming/checkpoint/tally.hpp"

namespace sluice::streaming {
namespace {

/// Up to this size, a table costs less to send with its tasks than to keep in files of its own.
constexpr std::uint64_t kSmallStateBytes = 256 * kKiB;
constexpr std::string_view kStatePrefix = "table-";

std::vector<std::string> types_of(const sql::Schema& schema) {
  return schema | std::views::transform([](const sql::Field& field) { return field.type.name(); }) |
         std::ranges::to<std::vector>();
}

void keep_on_ranks(const rdd::DatasetPtr& dataset) {
  rdd::persist(dataset, Storage::memory_and_disk, rdd::recipe<rdd::Persisted<sql::Batch>>().function);
}

}  // namespace

CheckpointedState::CheckpointedState(Context& context, const sql::QueryOptions& options, CheckpointFolder& folder,
                                     StoredStates committed)
    : context_(context), options_(options), folder_(folder) {
  for (auto& [name, stored] : committed) tables_.emplace(name, Table{std::move(stored)});
  if (folder_.is_temporary()) return;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.state_folder()))
    if (const std::string name = entry.path().filename(); name.starts_with(kStatePrefix)) folders_.insert(name);
  remove_old_files();
}

StateStore::Saved CheckpointedState::get(const std::string& name, const sql::Schema& schema) {
  const auto found = tables_.find(name);
  if (found == tables_.end()) return {sql::local_table(schema, {})};
  auto& [stored, dataset] = found->second;
  if (stored.types != types_of(schema)) {
    sql::fail("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE",
              fmt::format("The checkpoint has state of the types ({}), and the query needs ({}). Give it a new "
                          "checkpointLocation.",
                          fmt::join(stored.types, ", "), fmt::join(types_of(schema), ", ")));
  }
  if (!dataset && !stored.folder.empty()) {
    dataset = context_.adopt(reader_of(name, stored, true));
    keep_on_ranks(dataset);
  }
  return {dataset ? sql::dataset_table("state " + name, schema, dataset, static_cast<double>(stored.rows))
                  : sql::local_table(schema, stored.batches),
          stored.rows, stored.bytes};
}

StateStore::Saved CheckpointedState::put(const std::string& name, const sql::PlanPtr& plan) {
  const sql::Schema schema = sql::schema_of(*plan);
  Table table{{types_of(schema)}};
  Tally made;
  sql::Query(context_, plan, options_, "state " + name).run([&](const rdd::DatasetPtr& rows) {
    keep_on_ranks(table.dataset = rows);
    made = tally(rows, {.bytes = std::min(kSmallStateBytes, 4 * kSmallStateBytes / std::max(rows->partitions, 1U))});
  });
  table.stored.rows = made.rows;
  table.stored.bytes = made.bytes;
  if (made.has_all_rows && made.bytes <= kSmallStateBytes) {
    table.dataset = nullptr;
    if (made.rows > 0) table.stored.batches = {sql::concatenate(made.first_rows)};
  }
  tables_.insert_or_assign(name, std::move(table));
  return get(name, schema);
}

scheduler::DatasetSpec CheckpointedState::reader_of(const std::string& name, const StoredState& stored,
                                                    bool packed) const {
  scheduler::DatasetSpec spec{
      .name = "state " + name, .recipe = rdd::CheckpointRows::of<sql::Batch>().reader, .draws_seed = false};
  const std::string files = folder_.state_folder() / stored.folder;
  for (std::span<const io::Stretch> left = stored.parts; !left.empty();) {
    std::size_t count = 1;
    for (std::uint64_t bytes = left[0].size; packed && count < left.size() && bytes < sql::kTaskBytes; ++count)
      bytes += left[count].size;
    spec.slices.push_back(rdd::checkpoint_slice(files, left.first(count)));
    left = left.subspan(count);
  }
  spec.partitions = static_cast<PartitionId>(spec.slices.size());
  return spec;
}

void CheckpointedState::write(const std::string& name, Table& table) {
  const std::string own = std::string(kStatePrefix) + io::unique_suffix();
  const std::filesystem::path files = folder_.state_folder() / own;
  std::filesystem::create_directory(files);
  folders_.insert(own);
  table.stored.parts = rdd::write_checkpoint_parts(table.dataset, rdd::CheckpointRows::of<sql::Batch>().encoder, files);
  table.stored.folder = own;
  if (!folder_.is_temporary()) {
    io::sync_files(files);
    io::sync_folder(files.parent_path());
  }
  // The blocks stay where they are, with the files as their lineage. But a table that is added to in every batch would
  // gain a partition each time, so one of mostly small partitions is read afresh.
  scheduler::DatasetSpec same = reader_of(name, table.stored, false);
  const bool is_scattered = same.partitions > 16 + 2 * reader_of(name, table.stored, true).partitions;
  if (is_scattered || !context_.driver()->rebase(*table.dataset, same, false)) table.dataset = nullptr;
}

StoredStates CheckpointedState::save() {
  StoredStates all;
  for (auto& [name, table] : tables_) {
    if (table.dataset && table.stored.folder.empty()) write(name, table);
    all.emplace(name, table.stored);
  }
  return all;
}

void CheckpointedState::remove_old_files() {
  std::set<std::string> used;
  for (const auto& [name, table] : tables_)
    if (!table.stored.folder.empty()) used.insert(table.stored.folder);
  std::error_code still_open;  // on NFS; the next start tries again
  for (const std::string& own : folders_)
    if (!used.contains(own)) std::filesystem::remove_all(folder_.state_folder() / own, still_open);
  folders_ = std::move(used);
}

}  // namespace sluice::streaming
