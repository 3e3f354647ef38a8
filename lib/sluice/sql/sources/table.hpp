// What a scan reads: files, a range of numbers, an RDD. A Table lives on the driver, and its readers in tasks.
#pragma once
#include <functional>
#include <optional>

#include "sluice/base/buffer.hpp"
#include "sluice/io/file_list.hpp"
#include "sluice/serial/registry.hpp"
#include "sluice/sql/columns/vector.hpp"
#include "sluice/sql/plan/expr.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::scheduler {
struct Dataset;
}

namespace sluice::executor {
class Task;
}

namespace sluice::sql {

struct ColumnStatistics {
  /// Bounds on the values that are not null, or null if unknown. A float column may have NaNs besides.
  Value least = {};
  Value greatest = {};
  std::optional<double> distinct = {};  ///< an estimate
  std::optional<std::uint64_t> nulls = {};
  bool all_null = false;
  std::optional<double> mean_bytes = {};  ///< of a string
};

/// For planning only: any of it may be an estimate.
struct TableStatistics {
  double rows = 0;
  std::vector<ColumnStatistics> columns = {};  ///< one for each field, or none
};

/// Gives a split's rows a batch at a time, and decodes only what it is asked for. So a scan reads a filter's columns
/// first, and the others only where rows pass.
class Reader {
 public:
  virtual ~Reader() = default;
  /// Moves on to the next batch, and returns its rows: 0 at the end.
  [[nodiscard]] virtual std::size_t next() = 0;
  /// A column of the batch, by its position among the scan's fields, in any encoding. It is asked for at most once a
  /// batch. `rows` ascend and are never empty; if they are as many as the batch has, they are all of it.
  [[nodiscard]] virtual VectorPtr column(std::size_t position, Selection rows) = 0;
};

/// A reader of whole batches from `next`, which gives nothing at the end.
[[nodiscard]] std::unique_ptr<Reader> batch_reader(std::function<std::optional<Batch>()> next);

/// False if no row with these statistics, one for each of the scan's fields, can pass the scan's filters.
using Pruner = std::function<bool(std::span<const ColumnStatistics>)>;

/// It all outlives the reader.
struct ReaderContext {
  const SharedBytes& arguments;
  const SharedBytes& split;
  const Environment& environment;
  const Pruner& may_match;
  executor::Task& task;  ///< for its workspace, its input_bytes, and check_cancelled()
};

using OpenReader = std::unique_ptr<Reader>(const ReaderContext&);

struct ScanRequest {
  std::vector<std::size_t> fields;  ///< there may be none, and then only the rows are counted
  /// One for each of `fields`. The filters read these.
  std::vector<Attribute> attributes;
  /// The scan applies them itself. A table may leave out what cannot pass.
  Exprs filters;
  const Environment& environment;
  /// The `partitions` setting. The number of splits depends on it and on the data, never on the ranks.
  unsigned usual_splits = 64;
};

struct ScanPlan {
  serial::FunctionId open = serial::kNoFunction;  ///< an OpenReader
  SharedBytes arguments = {};
  std::vector<SharedBytes> splits = {};  ///< a task for each; there may be none
  std::vector<io::InputFile> files = {};
  /// Instead of all those: a dataset whose rows are Batches with every field of the schema.
  std::shared_ptr<scheduler::Dataset> dataset = {};
  /// If there are any, split i holds just the rows whose values of these fields are in bucket i, by bucket_of_rows().
  std::vector<std::size_t> bucket_fields = {};
  std::string note = {};  ///< for `explain`, as "12 of 40 files"
};

class Table {
 public:
  virtual ~Table() = default;
  /// For `explain`, as "parquet data/orders".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual const Schema& schema() const = 0;
  /// Cheap after the first call.
  [[nodiscard]] virtual const TableStatistics& statistics() const = 0;
  [[nodiscard]] virtual ScanPlan plan_scan(const ScanRequest& request) const = 0;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace sluice::sql
