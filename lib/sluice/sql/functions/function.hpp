// The registry of functions. A function is a binding, which types a call on the driver, and code that tasks run.
#pragma once
#include <functional>
#include <optional>

#include "sluice/sql/functions/evaluator.hpp"
#include "sluice/sql/plan/plan.hpp"

namespace sluice::sql {

class Aggregator;
class WindowFunction;

/// A call as it was written, with its arguments resolved.
struct CallSite {
  std::string name;  ///< in lower case; it may be an alias
  Exprs args;
  const Environment& environment;
  std::optional<bool> ignore_nulls = {};
  std::vector<SortKey> within_group = {};
  /// The ORDER BY of its window, if it has one.
  std::vector<SortKey> window_order = {};
};

inline constexpr std::size_t kAnyNumber = ~std::size_t{0};

struct Function {
  enum class Kind : std::uint8_t { scalar, aggregate, window, generator };

  std::string_view name;
  std::vector<std::string_view> aliases = {};
  /// For the reference page: "lpad(text, length[, padding])", and one sentence. Without them SQL cannot name it.
  std::string_view usage = {};
  std::string_view summary = {};
  std::size_t least_args = 0;
  std::size_t most_args = 0;
  Kind kind = Kind::scalar;

  /// Checks and casts the arguments, and returns the typed call, or any other expression that means the same.
  std::function<ExprPtr(CallSite&)> bind = {};

  /// A scalar function's code, unless `bind` always rewrites it.
  std::function<Evaluator(const Expr& call, const Compiler&)> compile = {};
  /// An aggregate function's.
  std::function<std::unique_ptr<Aggregator>(const Expr& call, const Environment&)> aggregator = {};
  /// A window function's.
  std::function<std::unique_ptr<WindowFunction>(const Expr& call)> window = {};
  /// A generator's, instead of `bind`. The attributes that it makes have Spark's default names.
  std::function<node::Generate(CallSite&)> generate = {};
  /// The types of the `count` parameters of the lambda that follows the arguments `before`.
  std::function<std::vector<Type>(const Exprs& before, std::size_t count)> lambda_parameters = {};

  bool deterministic = true;
  /// A null argument always makes a null result.
  bool strict = false;
  /// No value makes it throw, so it may be evaluated for rows that would have been passed over.
  bool infallible = false;
  bool takes_ignore_nulls = false;
  bool takes_within_group = false;

  /// Its heading on the reference page. The registry fills it in.
  std::string_view group = {};
};

/// Each file of functions has one that adds its own, which functions/registry.cpp lists.
using Functions = std::vector<Function>;

[[nodiscard]] std::span<const Function> all_functions();
/// By its name or an alias, in lower case. Null if there is none.
[[nodiscard]] const Function* find_function(std::string_view name);
[[nodiscard]] const Function& function_of(const Expr& call);

/// Checks the number of arguments, and binds. Throws SqlError.
[[nodiscard]] ExprPtr bind_call(CallSite site);
[[nodiscard]] ExprPtr bind_call(std::string name, Exprs args, const Environment& environment);
void check_argument_count(const Function& function, const CallSite& site);

// Of all the calls in an expression.
[[nodiscard]] bool is_deterministic(const ExprPtr& expr);
[[nodiscard]] bool is_infallible(const ExprPtr& expr);
/// It is deterministic, and has no column, subquery, aggregate or window function.
[[nodiscard]] bool is_foldable(const ExprPtr& expr);

}  // namespace sluice::sql
