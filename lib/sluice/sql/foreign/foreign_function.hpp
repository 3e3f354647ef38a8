// Functions whose code runs outside the process, as a Python function's does.
//
// Such code wants large batches, and may read ahead of its results. So the optimizer takes scalar calls out of their
// expressions and into steps of their own. They are never folded, and are called for every row.
#pragma once
#include <optional>

#include "sluice/serial/registry.hpp"
#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

struct ForeignCall {
  std::string closure;
  Type result;
  /// Positions among the columns of arguments, which are followed by the results of earlier calls.
  std::vector<std::size_t> arguments;
  /// The names of the last arguments.
  std::vector<std::string> keywords;
};

/// Gives `results` a column for each call, and a row for each row of `arguments`, in batches of any size.
using RunForeign = void(std::span<const ForeignCall> calls, std::span<const Type> types, const Environment& environment,
                        FunctionRef<void(BatchSink)> arguments, BatchSink results);

struct ForeignFunction {
  std::string name;
  serial::FunctionId run = serial::kNoFunction;  ///< a RunForeign
  std::string closure;
  /// Functions with the same one can be run together, unless it is 0.
  std::uint64_t family = 0;
  bool deterministic = true;
  /// Its one argument is then an array of structs: a group's values of the arguments that were written.
  bool aggregates = false;
  /// Of one call.
  std::vector<std::string> keywords = {};

  /// For a syntax::expr::Udf, whose `parameters` are then of no account, and the value of a call.
  [[nodiscard]] Value payload() const;
  /// Nothing if that is the payload of a C++ function.
  [[nodiscard]] static std::optional<ForeignFunction> of(const Value& payload);
  /// Of one that does not aggregate.
  [[nodiscard]] ExprPtr call(Type result, Exprs args) const;
};

[[nodiscard]] bool is_foreign_call(const Expr& expr);

/// As a syntax::expr::Call, its one argument is the call of a foreign aggregate, to which it adds a window, FILTER or
/// DISTINCT. Its binding takes a struct of the arguments, and a literal of the result's type that holds the payload.
inline constexpr std::string_view kForeignAggregate = "foreign aggregate";

void add_foreign_functions(Functions& functions);

}  // namespace sluice::sql
