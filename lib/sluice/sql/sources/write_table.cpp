// Writes a query's rows as a table's files.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sluice/base/hash.hpp"
#include "sluice/base/log.hpp"
#include "sluice/io/file_writer.hpp"
#include "sluice/io/output_names.hpp"
#include "sluice/rdd/context.hpp"
#include "sluice/scheduler/driver.hpp"
#include "sluice/scheduler/unresumed.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/sources/file_scan.hpp"
#include "sluice/sql/sources/table_folder.hpp"
#include "sluice/sql/sources/table_output.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {
namespace {
namespace fs = std::filesystem;

struct WriteJob {
  std::string format;
  SourceOptions options;
  Environment environment;
  Schema file_schema = {};
  Schema partition_schema = {};
  /// Positions in the query's output.
  std::vector<std::size_t> file_columns = {};
  std::vector<std::size_t> partition_columns = {};
  std::uint64_t most_rows = 0;  ///< of a file
  std::string attempts = {};
  bool keeps_schema = true;
};

struct WrittenFile {
  std::string attempt;
  std::string folder;
  std::uint64_t rows = 0;
};

/// One attempt at one task. Its rows come sorted by the partition columns, so one file is open at a time.
class TaskWriter {
 public:
  TaskWriter(const WriteJob& job, executor::Task& task)
      : job_(job), task_(task), format_(make_format(job.format, job.options, job.environment)) {}

  void write(const Batch& batch) {
    Batch own{{}, batch.rows};
    for (const std::size_t column : job_.file_columns) own.columns.push_back(batch.columns[column]);
    for (std::size_t first = 0; first < batch.rows;) {
      std::vector<Value> values;
      values.reserve(job_.partition_columns.size());
      for (const std::size_t column : job_.partition_columns) values.push_back(value_at(*batch.columns[column], first));
      const std::string folder = partition_folder(job_.partition_schema, values, job_.environment);
      if (!sink_ || files_.back().folder != folder || files_.back().rows == job_.most_rows) open(folder);

      std::size_t end = first + std::min<std::uint64_t>(batch.rows - first, job_.most_rows - files_.back().rows);
      for (const std::size_t column : job_.partition_columns) {
        std::size_t row = first + 1;
        while (row < end && compare_rows(*batch.columns[column], first, *batch.columns[column], row) == 0) ++row;
        end = row;
      }
      sink_->write(end - first == batch.rows ? own : slice(own, first, end - first));
      files_.back().rows += end - first;
      first = end;
    }
  }

  /// With `keep_schema` it writes a file even of no rows.
  [[nodiscard]] std::vector<WrittenFile> finish(bool keep_schema) {
    if (files_.empty() && keep_schema) open({});
    close();
    return std::move(files_);
  }

 private:
  [[nodiscard]] std::string path() const { return job_.attempts + '/' + files_.back().attempt; }

  void open(const std::string& folder) {
    close();
    files_.push_back({io::unique_suffix(), folder});
    sink_ = format_->create(path(), job_.file_schema, task_);
  }

  void close() {
    if (!sink_) return;
    std::exchange(sink_, nullptr)->finish();
    io::FileWriter::open_at(path(), 0).sync_and_close();
  }

  const WriteJob& job_;
  executor::Task& task_;
  const std::unique_ptr<FileFormat> format_;
  std::unique_ptr<FileSink> sink_;
  std::vector<WrittenFile> files_;
};

struct WriteFiles {
  using Row = SharedBytes;
  WriteJob job;
  void operator()(rdd::Call& call, rdd::Sink<Row> sink) const {
    TaskWriter writer(job, call.task());
    rdd::read<Batch>(call, [&writer](std::span<const Batch> batches) {
      for (const Batch& batch : batches) writer.write(batch);
    });
    sink.one(
        serial::to_bytes(writer.finish(job.keeps_schema && call.partition() == 0 && job.partition_columns.empty())));
  }
};

std::vector<std::size_t> positions_of(const std::vector<std::string>& names, const Schema& schema,
                                      std::string_view role) {
  std::vector<std::size_t> positions;
  Schema chosen;
  for (const std::string& name : names) {
    const std::optional<std::size_t> position = find_field(schema, name);
    if (!position) {
      fail("COLUMN_NOT_DEFINED_IN_TABLE",
           fmt::format("The {} column `{}` is not in {}.", role, name, Type::structure(schema).sql()));
    }
    positions.push_back(*position);
    chosen.push_back(schema[*position]);
  }
  check_distinct_names(chosen);
  return positions;
}

/// Throws if the plan reads a file at or under `path`.
void refuse_to_overwrite_input(const Plan& plan, const fs::path& path, std::set<const Plan*>& seen) {
  if (!seen.insert(&plan).second) return;
  if (const auto* scan = plan.as<node::Scan>()) {
    for (const io::InputFile& file : files_of(*scan->table)) {
      if (!(fs::weakly_canonical(file.path) / "").native().starts_with((path / "").native())) continue;
      fail("UNSUPPORTED_OVERWRITE.PATH",
           fmt::format("The query reads '{}', so it cannot overwrite it. Write elsewhere.", path.native()));
    }
  }
  for (const PlanPtr& input : plan.inputs) refuse_to_overwrite_input(*input, path, seen);
  for_each_expr(plan.node, [&](const ExprPtr& expr) {
    for_each_node(expr, [&](const ExprPtr& node) {
      if (node->query) refuse_to_overwrite_input(*node->query, path, seen);
    });
  });
}

/// The id in the names of this write's files, or nothing if an interrupted run of the program committed them.
std::optional<std::string> claim_write(scheduler::RunFolder* run, const fs::path& path, SaveMode mode) {
  std::string id = io::unique_suffix();
  if (run == nullptr || scheduler::Unresumed::applies()) return id;
  std::string name;
  for (std::size_t turn = 0; name.empty() || !run->claim(name); ++turn) {
    name = fmt::format("{}/table-{:016x}-{}", scheduler::RunFolder::kUntilFinished,
                       hash_bytes(path.c_str(), path.native().size()), turn);
  }
  if (const auto entry = run->read(name, "the table " + path.native()); entry && fs::is_directory(path)) {
    const auto earlier = serial::from_bytes<std::string>(entry->body);
    const auto is_earlier = [&earlier](const fs::directory_entry& file) {
      return file.path().filename().native().contains(earlier);
    };
    // Rows are never appended twice, whatever has changed since.
    if (std::any_of(fs::recursive_directory_iterator(path), {}, is_earlier) &&
        (mode == SaveMode::append || !run->change_since(entry->identity, scheduler::RunFolder::NewInputs::count))) {
      notify(fmt::format("resuming: {} has been written already", path.native()));
      return std::nullopt;
    }
  }
  run->store(name, serial::to_bytes(id));
  return id;
}

class TableWriter {
 public:
  TableWriter(PlanPtr plan, const WriteSpec& spec, const Environment& environment)
      : spec_(spec), plan_(std::move(plan)), job_{lower_case(spec.format), spec.options, environment} {
    for (const Attribute& column : plan_->output) schema_.push_back({column.name, column.type, column.nullable});
    check_distinct_names(schema_);
    divide_columns();
    const std::unique_ptr<FileFormat> format = make_format(job_.format, job_.options, job_.environment);
    format->check_schema(job_.file_schema, true);
    extension_ = format->extension();
    const std::int64_t most_rows = spec.options.integer("maxRecordsPerFile", 0);
    job_.most_rows = most_rows > 0 ? static_cast<std::uint64_t>(most_rows) : UINT64_MAX;
    const std::string overwrite = spec.options.text("partitionOverwriteMode", "static");
    if (!same_name(overwrite, "static") && !same_name(overwrite, "dynamic"))
      fail_option("partitionOverwriteMode", overwrite, "static or dynamic");
    dynamic_ = same_name(overwrite, "dynamic") && !job_.partition_columns.empty();
    arrange_rows();
  }

  void run(Context& context, const QueryOptions& options) {
    const fs::path path = io::StagedOutput::resolve(local_path(spec_.path), io::StagedOutput::Kind::folder);
    const std::optional<std::string> id = claim_write(context.driver()->run_folder(), path, spec_.mode);
    if (!id || !may_write(path)) return;
    TableOutput output(path);
    std::set<std::string> folders;
    const bool has_files = spec_.mode == SaveMode::append && fs::exists(path);
    for (const StagedFile& file : stage(context, options, output.attempts(), *id, !has_files)) {
      output.accept(file.attempt, file.name);
      folders.insert(file.name.substr(0, file.name.rfind('/') + 1));
    }
    if (!tag_.empty()) output.add_file(std::string(kBucketsName), describe_buckets(spec_.bucketing));

    if (spec_.mode == SaveMode::append) return output.commit_beside();
    if (spec_.mode == SaveMode::overwrite) {
      const std::string fixed = partition_folder(job_.partition_schema, spec_.static_partition, job_.environment);
      return output.commit_over(job_.format, [&](const std::string& folder) {
        return dynamic_ ? folders.contains(folder) : folder == fixed;
      });
    }
    if (!output.commit_new() && spec_.mode == SaveMode::error_if_exists) fail_existing();
  }

  /// A file of no rows is kept only if nothing else would tell the schema.
  std::vector<StagedFile> stage(Context& context, const QueryOptions& options, const std::string& attempts,
                                const std::string& id, bool keep_schema) {
    job_.attempts = attempts;
    job_.keeps_schema = keep_schema;
    std::vector<SharedBytes> results;
    Query(context, plan_, options, "write " + spec_.path).run([&](const rdd::DatasetPtr& rows) {
      if (!tag_.empty() && rows->partitions != spec_.bucketing.buckets && rows->partitions > 1)
        throw InternalError("a table's buckets were not planned as one task each");
      results = rdd::run_action(rdd::derive(rows, "write_files", rdd::recipe<WriteFiles>(job_), {.internal = true}));
    });
    std::vector<StagedFile> files;
    for (std::uint32_t task = 0; task < results.size(); ++task) {
      std::size_t index = 0;
      for (const WrittenFile& file : serial::from_bytes<std::vector<WrittenFile>>(results[task]))
        files.push_back({file.attempt, file.folder + part_file_name(task, id, index++, tag_, extension_), file.rows});
    }
    if (files.size() > 1) std::erase_if(files, [](const StagedFile& file) { return file.rows == 0; });
    return files;
  }

 private:
  void divide_columns() {
    job_.partition_columns = positions_of(spec_.partition_columns, schema_, "partition");
    for (const std::size_t column : job_.partition_columns) {
      const Field& field = job_.partition_schema.emplace_back(schema_[column]);
      if (field.type.is_nested() || field.type.is(TypeId::null) || field.type.is(TypeId::interval)) {
        fail("INVALID_PARTITION_COLUMN_DATA_TYPE",
             fmt::format("The column `{}` is {}, which cannot name folders.", field.name, field.type.sql()));
      }
    }
    for (std::size_t column = 0; column < schema_.size(); ++column) {
      if (std::ranges::count(job_.partition_columns, column) > 0) continue;
      job_.file_columns.push_back(column);
      job_.file_schema.push_back(schema_[column]);
    }
    if (schema_.empty()) fail("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", "There are no columns to write.");
    if (job_.file_schema.empty())
      fail("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "Every column is a partition column, so the files would have none.");
  }

  /// Shuffles the rows into their buckets, and sorts each task's by partition.
  void arrange_rows() {
    const auto key_of = [this](std::size_t column) { return SortKey{reference(plan_->output[column])}; };
    const auto own_columns = [this](const std::vector<std::string>& names, std::string_view role) {
      std::vector<std::size_t> columns = positions_of(names, job_.file_schema, role);
      for (std::size_t& column : columns) {
        column = job_.file_columns[column];
        if (!schema_[column].type.is_orderable())
          fail("INVALID_BUCKET_COLUMN_DATA_TYPE",
               fmt::format("`{}` cannot be a {} column.", schema_[column].name, role));
      }
      return columns;
    };
    node::Sort sort{{}, false};
    for (const std::size_t column : job_.partition_columns) sort.keys.push_back(key_of(column));

    const Bucketing& bucketing = spec_.bucketing;
    if (bucketing.buckets > 0 || !bucketing.columns.empty()) {
      if (bucketing.buckets == 0 || bucketing.buckets > kMostBuckets || bucketing.columns.empty())
        fail("INVALID_BUCKET_COUNT", fmt::format("A table has 1 to {} buckets, by at least one column.", kMostBuckets));
      node::Repartition shuffle{node::Repartition::Kind::hash, bucketing.buckets};
      Schema keys;
      for (const std::size_t column : own_columns(bucketing.columns, "bucket")) {
        shuffle.keys.push_back(key_of(column));
        keys.push_back(schema_[column]);
      }
      for (const std::size_t column : own_columns(bucketing.sort_columns, "sort")) sort.keys.push_back(key_of(column));
      tag_ = bucket_tag(bucketing.buckets, keys);
      plan_ = make_plan(std::move(shuffle), {plan_});
    } else if (!bucketing.sort_columns.empty()) {
      fail("SORT_BY_WITHOUT_BUCKETING", "Files are sorted only within buckets. Sort the query instead.");
    } else if (const auto* order = plan_->as<node::Sort>(); order != nullptr && !sort.keys.empty()) {
      sort.keys.insert(sort.keys.end(), order->keys.begin(), order->keys.end());
    }
    if (!sort.keys.empty()) plan_ = make_plan(std::move(sort), {plan_});
  }

  [[noreturn]] void fail_existing() const {
    fail("PATH_ALREADY_EXISTS",
         fmt::format("'{}' exists already. Set the mode to \"overwrite\" or \"append\".", spec_.path));
  }

  /// Refuses now what the commit would.
  [[nodiscard]] bool may_write(const fs::path& path) const {
    if (!fs::exists(fs::symlink_status(path))) return true;
    if (spec_.mode == SaveMode::error_if_exists) fail_existing();
    if (spec_.mode == SaveMode::append && !fs::is_directory(path))
      io::throw_file_error("append to", spec_.path, "it is not a folder");
    if (spec_.mode == SaveMode::overwrite) {
      std::set<const Plan*> seen;
      if (!dynamic_ && spec_.static_partition.empty()) refuse_to_overwrite_input(*plan_, path, seen);
      check_replaceable(path, job_.format);
    }
    return spec_.mode != SaveMode::ignore;
  }

  const WriteSpec& spec_;
  PlanPtr plan_;
  WriteJob job_;
  Schema schema_;
  std::string extension_;
  std::string tag_;
  bool dynamic_ = false;
};

}  // namespace

SaveMode parse_save_mode(std::string_view name) {
  const std::string mode = lower_case(name);
  if (mode == "error" || mode == "errorifexists" || mode == "default") return SaveMode::error_if_exists;
  if (mode == "append") return SaveMode::append;
  if (mode == "overwrite") return SaveMode::overwrite;
  if (mode == "ignore") return SaveMode::ignore;
  fail("INVALID_SAVE_MODE", fmt::format("There is no save mode '{}'. Use error, append, overwrite or ignore.", name));
}

void check_writable(const PlanPtr& analyzed, const WriteSpec& spec, const Environment& environment) {
  const TableWriter checked(analyzed, spec, environment);
}

std::vector<StagedFile> stage_table(Context& context, const PlanPtr& analyzed, const WriteSpec& spec,
                                    const QueryOptions& options, const std::string& attempts, const std::string& id,
                                    bool keep_schema) {
  return TableWriter(analyzed, spec, options.environment).stage(context, options, attempts, id, keep_schema);
}

void write_table(Context& context, const PlanPtr& analyzed, const WriteSpec& spec, const QueryOptions& options) {
  try {
    TableWriter(analyzed, spec, options.environment).run(context, options);
  } catch (const fs::filesystem_error& error) {
    io::throw_file_error("write", error.path1().empty() ? spec.path : error.path1().native(), error.code().value());
  }
}

}  // namespace sluice::sql
