// A stage's work as the planner sends it: a chain of operators, each of which streams batches to the next.
#pragma once
#include <optional>
#include <variant>

#include "sluice/base/buffer.hpp"
#include "sluice/serial/registry.hpp"
#include "sluice/sql/plan/plan.hpp"
#include "sluice/sql/types/environment.hpp"

namespace sluice::sql {

using Attributes = std::vector<Attribute>;
using ColumnIds = std::vector<ColumnId>;

struct SortColumn {
  ColumnId id = 0;
  bool descending = false;
  bool nulls_first = true;
};

using SortColumns = std::vector<SortColumn>;

namespace op {

/// One of the inputs of the stage's dataset.
struct Input {
  enum class Kind : std::uint8_t {
    batches,   ///< a dataset of Batches
    exchange,  ///< the task's partitions of a shuffle
    shared,    ///< all of a shuffle; its index counts among the shared inputs alone
  };

  Kind kind = Kind::batches;
  std::uint32_t index = 0;
  Attributes columns;
};

/// Rows may be dropped unless their `column` is among the `key`s of a shared input. A join further on drops the rest.
struct KeyTest {
  ColumnId column = 0;
  Input source;
  ColumnId key = 0;
};

struct Conditions {
  Exprs terms = {};
  std::vector<KeyTest> key_tests = {};
};

// The first operator of a chain is one of these four.

struct Scan {
  serial::FunctionId open = serial::kNoFunction;
  SharedBytes arguments;
  Attributes fields;
  Conditions conditions;
};

struct Values {
  std::vector<Exprs> rows;
};

struct Read {
  Input input;
};

struct JoinRule {
  JoinType type = JoinType::inner;
  ColumnIds left_keys = {};
  ColumnIds right_keys = {};
  std::vector<std::uint8_t> null_safe = {};  ///< for each key, whether nulls match
  ExprPtr residual = {};
  ColumnId exists = 0;
};

/// Of two inputs that are partitioned alike.
struct PartitionedJoin {
  JoinRule rule;
  Input left;
  Input right;
  bool by_merging = false;
};

/// Each rank builds one table for all its tasks, so the shared side's unmatched rows must be of no interest.
struct BroadcastJoin {
  JoinRule rule;
  Input shared;
  bool shared_is_left = false;
};

struct Filter {
  Conditions conditions;
};

/// Each row once for each projection.
struct Project {
  std::vector<Exprs> projections;
};

/// Its output is the keys, and then each aggregation's states or result.
struct Aggregate {
  ColumnIds keys;
  std::vector<Aggregation> aggregations;
  bool takes_states = false;  ///< as a partial aggregation's output has them
  bool gives_states = false;
};

struct Sort {
  SortColumns keys;
  std::optional<std::uint64_t> limit = {};
};

struct Limit {
  std::optional<std::uint64_t> count;
  std::uint64_t offset = 0;
};

/// Keeps evenly spaced rows.
struct Thin {
  std::uint64_t most = 0;
};

/// Ends a chain that is the map side of a shuffle.
struct Exchange {
  enum class Kind : std::uint8_t {
    even,
    hash,
    range,  ///< by the splitters that the dataset's survey found
  };

  Kind kind = Kind::even;
  std::uint32_t partitions = 1;
  SortColumns keys = {};
  /// Each partition is that many of the shuffle's, each filled by a run of the maps. So a large one can be split, and
  /// an exchange with one partition keeps the rows in order.
  std::uint32_t spread = 1;
};

}  // namespace op

struct Operator {
  std::variant<op::Scan, op::Values, op::Read, op::PartitionedJoin, op::BroadcastJoin, op::Filter, op::Project,
               op::Aggregate, op::Sort, op::Limit, op::Thin, node::Window, node::Generate, node::Sample, op::Exchange>
      step;
  /// A scan, filter, join or generator gives just these of the columns that it could.
  Attributes output;
  std::uint32_t gauge = 0;  ///< names it in the query's measurements
};

struct Chain {
  std::vector<Operator> operators;
  Environment environment;
  std::uint64_t accumulator = 0;
  std::uint64_t query = 0;
};

[[nodiscard]] ColumnIds ids_of(std::span<const Attribute> columns);
[[nodiscard]] std::vector<Type> types_of(std::span<const Attribute> columns);
[[nodiscard]] SortColumns ascending(const ColumnIds& ids);
[[nodiscard]] bool has_column(std::span<const Attribute> columns, ColumnId id);
[[nodiscard]] std::size_t position_in(std::span<const Attribute> columns, ColumnId id);
[[nodiscard]] std::vector<std::size_t> positions_in(std::span<const Attribute> columns, const ColumnIds& ids);

}  // namespace sluice::sql
