// A query that is built a step at a time, by Spark's methods.
#pragma once
#include <iosfwd>

#include "sluice/rdd/partitions.hpp"
#include "sluice/sql/api/column.hpp"
#include "sluice/storage/level.hpp"

namespace arrow {
class Table;
}

namespace sluice {
template <class T>
class Rdd;
}

namespace sluice::ml {
class Features;
}

namespace sluice::scheduler {
struct Dataset;
}

namespace sluice::streaming {
class DataStreamWriter;
}

namespace sluice::sql {

namespace syntax {
struct Relation;
}

struct Analyzed;
class DataFrameWriter;
class GroupedData;
class MissingValues;
class Query;
class SessionState;

/// A cheap handle; copies are the same DataFrame. A transformation resolves its names and types at once, and throws
/// SqlError if they are wrong; only an action runs anything. One thread at a time uses a session and its DataFrames.
class DataFrame {
 public:
  using Names = std::vector<std::string>;

  DataFrame(std::shared_ptr<SessionState> session, std::shared_ptr<const Analyzed> analyzed,
            std::string title = "DataFrame");

  [[nodiscard]] Schema schema() const;
  [[nodiscard]] Names columns() const;
  /// This DataFrame's column, as against one of the same name on the other side of a join.
  [[nodiscard]] Column operator[](const std::string& name) const;
  /// Counted from 0.
  [[nodiscard]] Column column_at(std::size_t position) const;

  // Columns.

  [[nodiscard]] DataFrame select(const Columns& columns) const;
  [[nodiscard]] DataFrame select_expr(const Names& expressions) const;
  [[nodiscard]] DataFrame with_column(const std::string& name, const Column& value) const;
  [[nodiscard]] DataFrame with_columns(const std::vector<std::pair<std::string, Column>>& values) const;
  [[nodiscard]] DataFrame with_column_renamed(const std::string& from, const std::string& to) const;
  [[nodiscard]] DataFrame drop(const Columns& columns) const;
  /// Renames all the columns.
  [[nodiscard]] DataFrame to_df(const Names& names) const;
  /// Qualifies them.
  [[nodiscard]] DataFrame alias(const std::string& name) const;

  // Rows.

  [[nodiscard]] DataFrame filter(const Column& condition) const;
  /// SQL text, as "price > 10".
  [[nodiscard]] DataFrame filter(const std::string& condition) const;
  [[nodiscard]] DataFrame filter(const char* condition) const { return filter(std::string(condition)); }
  template <class Condition>
  [[nodiscard]] DataFrame where(const Condition& condition) const {
    return filter(condition);
  }
  [[nodiscard]] DataFrame distinct() const { return drop_duplicates(); }
  [[nodiscard]] DataFrame drop_duplicates(const Names& columns = {}) const;
  [[nodiscard]] DataFrame order_by(const Columns& keys) const;
  [[nodiscard]] DataFrame sort(const Columns& keys) const { return order_by(keys); }
  [[nodiscard]] DataFrame sort_within_partitions(const Columns& keys) const;
  [[nodiscard]] DataFrame limit(std::int32_t rows) const;
  [[nodiscard]] DataFrame offset(std::int32_t rows) const;
  [[nodiscard]] DataFrame sample(double fraction, std::optional<std::uint64_t> seed = {},
                                 bool with_replacement = false) const;
  [[nodiscard]] std::vector<DataFrame> random_split(const std::vector<double>& weights, std::uint64_t seed) const;
  [[nodiscard]] MissingValues na() const;

  // Aggregation.

  [[nodiscard]] GroupedData group_by(Columns keys) const;
  [[nodiscard]] GroupedData rollup(Columns keys) const;
  [[nodiscard]] GroupedData cube(Columns keys) const;
  [[nodiscard]] DataFrame agg(const Columns& aggregates) const;
  /// With no `values`, they are all the columns but `ids`.
  [[nodiscard]] DataFrame unpivot(const Columns& ids, const Columns& values, const std::string& name_column,
                                  const std::string& value_column) const;
  /// The count, mean, stddev, min and max of these columns, or of all that are numbers or strings.
  [[nodiscard]] DataFrame describe(const Names& columns = {}) const;
  /// Any of those statistics, "count_distinct", "approx_count_distinct", and approximate percentiles such as "75%".
  /// By default they are those of describe(), and the quartiles.
  [[nodiscard]] DataFrame summary(Names statistics = {}) const;

  // Two DataFrames. `how` is "inner", "cross", "left", "right", "full", "semi" or "anti", or Spark's other spellings.

  [[nodiscard]] DataFrame join(const DataFrame& right, const Column& condition, std::string_view how = "inner") const;
  /// On columns of the same names, which the result has only once.
  [[nodiscard]] DataFrame join(const DataFrame& right, const Names& columns, std::string_view how = "inner") const;
  [[nodiscard]] DataFrame join(const DataFrame& right, std::initializer_list<std::string> columns,
                               std::string_view how = "inner") const {
    return join(right, Names(columns), how);
  }
  [[nodiscard]] DataFrame join(const DataFrame& right, const char* column, std::string_view how = "inner") const {
    return join(right, Names{column}, how);
  }
  [[nodiscard]] DataFrame join(const DataFrame& right, const std::string& column,
                               std::string_view how = "inner") const {
    return join(right, Names{column}, how);
  }
  [[nodiscard]] DataFrame cross_join(const DataFrame& right) const { return join(right, Names()); }
  /// For a later join: "broadcast", "shuffle_hash", "merge" or "shuffle_replicate_nl".
  [[nodiscard]] DataFrame hint(std::string_view name) const;
  /// Spark's union: by position, duplicates and all.
  [[nodiscard]] DataFrame union_all(const DataFrame& other) const;
  [[nodiscard]] DataFrame union_by_name(const DataFrame& other, bool allow_missing_columns = false) const;
  [[nodiscard]] DataFrame intersect(const DataFrame& other) const;
  [[nodiscard]] DataFrame intersect_all(const DataFrame& other) const;
  [[nodiscard]] DataFrame except(const DataFrame& other) const;
  [[nodiscard]] DataFrame except_all(const DataFrame& other) const;

  // Partitions.

  /// By the keys' hash, or evenly if there are none.
  [[nodiscard]] DataFrame repartition(Partitions partitions, const Columns& keys = {}) const;
  [[nodiscard]] DataFrame repartition(const Columns& keys) const;
  [[nodiscard]] DataFrame repartition_by_range(Partitions partitions, const Columns& keys) const;
  [[nodiscard]] DataFrame coalesce(Partitions partitions) const;

  // Keeping rows.

  /// Its rows are kept when they are first computed, for it and for what is made of it from now on.
  DataFrame persist(Storage level = Storage::memory_and_disk) const;  // NOLINT(*-nodiscard)
  DataFrame cache() const { return persist(); }                       // NOLINT(*-nodiscard)
  void unpersist() const;
  /// Computes the rows now and saves them as Rdd::checkpoint does. The result's plan starts from there.
  [[nodiscard]] DataFrame checkpoint(const std::string& name) const;
  /// The same, but into the ranks' caches.
  [[nodiscard]] DataFrame local_checkpoint() const;
  void create_temp_view(const std::string& name) const;
  void create_or_replace_temp_view(const std::string& name) const;

  // Streams.

  [[nodiscard]] bool is_streaming() const;
  /// A row is late once the column `time` is more than `delay`, as "10 minutes", behind the greatest so far.
  [[nodiscard]] DataFrame with_watermark(const std::string& time, std::string_view delay) const;
  [[nodiscard]] DataFrame drop_duplicates_within_watermark(const Names& columns = {}) const;
  [[nodiscard]] streaming::DataStreamWriter write_stream() const;

  // Actions. A row type T is a tuple or pair, filled by position, a struct, filled by name, or the one column's type.

  template <class T>
  [[nodiscard]] std::vector<T> collect() const;
  template <class T>
  [[nodiscard]] std::vector<T> take(std::int32_t rows) const {
    return limit(rows).collect<T>();
  }
  [[nodiscard]] std::vector<Batch> collect_batches() const;
  [[nodiscard]] std::shared_ptr<arrow::Table> to_arrow() const;
  // NOLINTNEXTLINE(*-nodiscard): it is also the usual way to fill a cache
  std::int64_t count() const;
  [[nodiscard]] bool is_empty() const { return limit(1).count() == 0; }
  [[nodiscard]] DataFrameWriter write() const;
  /// It runs all but the query's last stage at once.
  template <class T>
  [[nodiscard]] Rdd<T> to_rdd() const;
  /// Each column is a number or an array of them. A null is an error.
  [[nodiscard]] ml::Features to_features(const Columns& features, const std::optional<Column>& label = {}) const;

  /// Values are cut to `width`, unless that is 0.
  [[nodiscard]] std::string show_string(std::int32_t rows = 20, std::size_t width = 20) const;
  void show(std::int32_t rows = 20, std::size_t width = 20) const;
  [[nodiscard]] std::string schema_string() const;
  void print_schema() const;
  /// "simple", "extended", "cost", "formatted", "codegen", or "analyze", which runs it. After collecting, it has the
  /// final plan too.
  [[nodiscard]] std::string explain(std::string_view mode = "simple") const;

  // For code that builds on DataFrames.

  [[nodiscard]] const std::shared_ptr<SessionState>& session() const;
  [[nodiscard]] const std::shared_ptr<const Analyzed>& analyzed() const;
  /// This DataFrame, as the input of a new node.
  [[nodiscard]] std::shared_ptr<const syntax::Relation> relation() const;
  /// Analyzes a relation in the same session.
  [[nodiscard]] DataFrame derive(const std::shared_ptr<const syntax::Relation>& relation) const;

 private:
  struct State;

  /// With just the fields of the struct `row`, in their types. It is this very DataFrame if that has them already.
  [[nodiscard]] DataFrame fitted(const Type& row, bool by_name) const;
  [[nodiscard]] Query& new_query() const;
  /// Its rows are Batches.
  [[nodiscard]] std::shared_ptr<scheduler::Dataset> dataset() const;
  /// `fitted` runs in its place, and explain() tells of that.
  [[nodiscard]] std::vector<Batch> collect_as(const DataFrame& fitted) const;

  std::shared_ptr<State> state_;
};

[[nodiscard]] inline DataFrame broadcast(const DataFrame& frame) { return frame.hint("broadcast"); }

class GroupedData {
 public:
  enum class Kind : std::uint8_t { plain, rollup, cube };

  GroupedData(DataFrame frame, Columns keys, Kind kind)
      : frame_(std::move(frame)), keys_(std::move(keys)), kind_(kind) {}

  /// The keys, then the aggregates.
  [[nodiscard]] DataFrame agg(const Columns& aggregates) const;
  [[nodiscard]] DataFrame count() const;
  // Of these columns, or of all numeric ones.
  [[nodiscard]] DataFrame sum(const DataFrame::Names& columns = {}) const { return of_each("sum", columns); }
  [[nodiscard]] DataFrame avg(const DataFrame::Names& columns = {}) const { return of_each("avg", columns); }
  [[nodiscard]] DataFrame min(const DataFrame::Names& columns = {}) const { return of_each("min", columns); }
  [[nodiscard]] DataFrame max(const DataFrame::Names& columns = {}) const { return of_each("max", columns); }
  /// Each aggregate becomes a column for each value. With no values, a job finds the column's, up to 10,000.
  [[nodiscard]] GroupedData pivot(const Column& column, const std::vector<Operand>& values = {}) const;

 private:
  [[nodiscard]] DataFrame of_each(std::string_view function, const DataFrame::Names& columns) const;

  DataFrame frame_;
  Columns keys_;
  Kind kind_;
  std::optional<Column> pivot_;
  Columns pivot_values_;
};

/// Nulls and NaNs are missing. With no `columns`, these look at all of them.
class MissingValues {
 public:
  explicit MissingValues(DataFrame frame) : frame_(std::move(frame)) {}

  /// `how` is "any" or "all".
  [[nodiscard]] DataFrame drop(std::string_view how = "any", const DataFrame::Names& columns = {}) const;
  /// Keeps the rows with at least so many values.
  [[nodiscard]] DataFrame drop(int least_present, const DataFrame::Names& columns = {}) const;
  /// In the columns of the value's kind: numbers, strings, booleans, or its own type.
  [[nodiscard]] DataFrame fill(const Operand& value, const DataFrame::Names& columns = {}) const;
  /// A value for each of these columns, which is cast to its type.
  [[nodiscard]] DataFrame fill_each(const std::vector<std::pair<std::string, Operand>>& values) const;
  [[nodiscard]] DataFrame replace(const Operand& from, const Operand& to, const DataFrame::Names& columns = {}) const;
  /// All at once, so two values may be swapped. The old values are of one kind.
  [[nodiscard]] DataFrame replace_each(const std::vector<std::pair<Operand, Operand>>& replacements,
                                       const DataFrame::Names& columns = {}) const;

 private:
  DataFrame frame_;
};

}  // namespace sluice::sql
