// The analysis of one statement: what it knows on its way down the tree, and a function for each kind of relation.
#pragma once
#include <unordered_set>
#include <utility>

#include "sluice/sql/analyzer/plans.hpp"
#include "sluice/sql/analyzer/scope.hpp"
#include "sluice/sql/plan/renew.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql::analyzer {

namespace rel = syntax::rel;
namespace expr = syntax::expr;

class Binder;

struct Lineage {
  struct Source {
    std::shared_ptr<const Lineage> lineage;
    /// Empty unless the DataFrame was used twice.
    RenewedIds ids = {};
  };

  std::vector<Source> sources = {};
  unsigned steps = 0;
  /// Whether any source at any depth was renewed.
  bool renews = false;
};

struct CommonTable {
  enum class State : std::uint8_t { defined, in_anchor, in_recursion };

  std::string name;
  std::uint64_t id = 0;
  State state = State::defined;
  /// Its anchor's, until it is defined.
  PlanPtr plan = {};
  unsigned uses = 0;
  /// Its rows differ from one evaluation to the next, as it reads an outer query or a recursion's last level.
  bool varies = false;
};

struct NamedHint {
  syntax::Name relation;
  JoinHint hint;
};

struct Analysis {
  Catalog& catalog;
  const Environment& environment;
  /// Of the clause that holds the subquery being analyzed. As in Spark, a subquery sees one level out and no further.
  Binder* outer = nullptr;
  /// Those in sight, the innermost last.
  std::vector<CommonTable*> common_tables = {};
  std::vector<NamedHint> hints = {};
  Lineage lineage = {};
  /// The DataFrames that are part of the plan so far.
  std::vector<Analyzed> frames = {};
  std::uint64_t version = 0;
  std::size_t copied_nodes = 0;
  unsigned failed_readings = 0;
};

/// Gives a variable a value until the end of a block.
template <class T>
class Override {
 public:
  Override(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  Override(const Override&) = delete;
  Override& operator=(const Override&) = delete;
  ~Override() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

/// Places at `offset` a fault of `work` that has no place yet.
template <class Work>
auto at(syntax::Offset offset, const Work& work) {
  if (!offset) return work();
  try {
    return work();
  } catch (const SqlError& error) {
    if (error.offset()) throw;
    throw SqlError(error.error_class(), error.message(), offset);
  }
}

/// For names whose meaning depends on which reading is valid. If neither is, the fault is the second's.
template <class First, class Second>
auto first_to_succeed(Analysis& analysis, const First& first, const Second& second) {
  constexpr unsigned kMostFailures = 32;  // else nested clauses with one fault would take exponential time
  try {
    return first();
  } catch (const SqlError&) {
    if (analysis.failed_readings >= kMostFailures) throw;
  }
  ++analysis.failed_readings;
  auto result = second();
  --analysis.failed_readings;
  return result;
}

/// Before a view, CTE or DataFrame is made part of the plan. A few lines can nest or double those past any bounds.
void check_size(Analysis& analysis, const PlanPtr& plan, bool is_copied);

[[nodiscard]] Analyzed analyze_relation(Analysis& analysis, const syntax::Relation& relation);

// relations.cpp
[[nodiscard]] Analyzed analyze_table(Analysis& analysis, const rel::Table& table);
[[nodiscard]] Analyzed analyze_values(Analysis& analysis, const rel::Values& values);
[[nodiscard]] Analyzed analyze_table_function(Analysis& analysis, const rel::TableFunction& function);
[[nodiscard]] Analyzed analyze_alias(Analysis& analysis, const rel::Alias& alias, const syntax::Relation& input);
[[nodiscard]] Analyzed analyze_lateral_view(Analysis& analysis, const rel::LateralView& view, const Analyzed& input);
/// Throws ASSIGNMENT_ARITY_MISMATCH unless there is a name for each column.
[[nodiscard]] PlanPtr rename_columns(const PlanPtr& plan, const syntax::Names& names);

// frames.cpp
[[nodiscard]] Analyzed analyze_frame(Analysis& analysis, const Analyzed& frame);
/// What a DataFrame's column has become on one way up to the statement.
struct TracedOrigin {
  /// The DataFrame was not itself an input of a join, but only one that was made from it.
  bool indirect = false;
  ColumnId origin = 0;

  auto operator<=>(const TracedOrigin&) const = default;
};

/// The direct ones first.
[[nodiscard]] std::vector<TracedOrigin> trace_origin(const Lineage& lineage, const Analyzed& frame, ColumnId origin);
[[nodiscard]] Analyzed analyze_with_columns(Analysis& analysis, const rel::WithColumns& with, const Analyzed& input);
[[nodiscard]] Analyzed analyze_drop(Analysis& analysis, const rel::Drop& drop, const Analyzed& input);
[[nodiscard]] Analyzed analyze_rename(Analysis& analysis, const rel::Rename& rename, const Analyzed& input);

// clauses.cpp
[[nodiscard]] Analyzed analyze_filter(Analysis& analysis, const rel::Filter& filter, const Analyzed& input);
[[nodiscard]] Analyzed analyze_sort(Analysis& analysis, const rel::Sort& sort, const Analyzed& input);
[[nodiscard]] Analyzed analyze_limit(Analysis& analysis, const rel::Limit& limit, Analyzed input);
[[nodiscard]] Analyzed analyze_sample(Analysis& analysis, const rel::Sample& sample, Analyzed input);
[[nodiscard]] Analyzed analyze_repartition(Analysis& analysis, const rel::Repartition& repartition, Analyzed input);
[[nodiscard]] Analyzed analyze_hint(Analysis& analysis, const rel::Hint& hint, const syntax::Relation& input);
/// What the enclosing hints say of the relation with that name.
[[nodiscard]] JoinHint hint_for(const Analysis& analysis, const syntax::Name& name);

// joins.cpp
[[nodiscard]] Analyzed analyze_join(Analysis& analysis, const rel::Join& join, const syntax::Relation& left_relation,
                                    const syntax::Relation& right_relation);

// set_operations.cpp
[[nodiscard]] Analyzed analyze_set_operation(Analysis& analysis, const rel::SetOperation& operation,
                                             std::span<const syntax::RelationPtr> inputs);
[[nodiscard]] Analyzed combine(Analysis& analysis, const rel::SetOperation& operation, const Analyzed& left,
                               const Analyzed& right);
[[nodiscard]] Analyzed distinct(const Analyzed& input,
                                node::Aggregate::Purpose purpose = node::Aggregate::Purpose::deduplication);
[[nodiscard]] Analyzed analyze_drop_duplicates(Analysis& analysis, const rel::DropDuplicates& drop,
                                               const Analyzed& input);
/// As common_type(), but a string goes with nothing else.
[[nodiscard]] std::optional<Type> common_type_without_strings(const Type& a, const Type& b);

// common_tables.cpp
[[nodiscard]] Analyzed analyze_with(Analysis& analysis, const rel::With& with, const syntax::Relation& body);
[[nodiscard]] PlanPtr use_common_table(Analysis& analysis, CommonTable& table);

// pivots.cpp
[[nodiscard]] Analyzed analyze_pivot(Analysis& analysis, const rel::Pivot& pivot, const Analyzed& input);
[[nodiscard]] Analyzed analyze_unpivot(Analysis& analysis, const rel::Unpivot& unpivot, const Analyzed& input);

// subqueries.cpp
/// Throws UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.
[[noreturn]] void fail_subquery(std::string_view kind, const std::string& message);
/// Where Spark allows no column of an outer query. `place` is as "a sample".
void require_uncorrelated(const Analysis& analysis, const PlanPtr& plan, std::string_view place);

}  // namespace sluice::sql::analyzer
