// A short way to define a scalar function whose result is null wherever an argument is.
#pragma once
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/functions/row_kernel.hpp"
#include "sluice/sql/types/error.hpp"

namespace sluice::sql {

using Binding = std::function<ExprPtr(CallSite&)>;
/// Called once in each task.
using KernelMaker = std::function<Kernel(const Expr& call, const Environment&)>;

enum class Outcome : std::uint8_t {
  value,
  value_or_null,
  value_or_error,
  /// As value_or_error, and a function whose name has "try_" before it gives null for the error.
  value_or_tried,
};

struct Scalar {
  /// It starts with the name. Without a summary, only bindings can call the function.
  std::string_view usage;
  std::string_view summary = {};
  std::vector<std::string_view> aliases = {};
  /// Arguments are coerced to these. One that is TypeId::null is for `prepare` to check; without that the function has
  /// no binding, and its calls come from make_call().
  std::vector<Type> parameters;
  /// For the last parameters.
  std::vector<Value> defaults = {};
  /// TypeId::null stands for the first argument's type.
  Type result = {};
  Outcome outcome = Outcome::value;
  /// Sees the arguments as they were written, and may change them. What it returns, unless null, replaces the call.
  Binding prepare = {};
  KernelMaker kernel;
};

void define(Functions& functions, Scalar scalar);

/// A function that is always bound to an expression of others.
[[nodiscard]] Function rewritten(std::string_view usage, std::string_view summary, std::size_t least_args,
                                 std::size_t most_args, Binding bind, std::vector<std::string_view> aliases = {});

/// As row_kernel(), with a fresh copy of `body` for each task.
template <class... In, class Body>
[[nodiscard]] KernelMaker each_row(Body&& body) {
  return [body = std::forward<Body>(body)](const Expr& call, const Environment&) {
    return row_kernel<In...>(call.type, body);
  };
}

/// For a `body` that appends its result to a string, which it gets before the arguments.
template <class... In, class Body>
[[nodiscard]] KernelMaker each_row_writing(Body&& body) {
  return each_row<In...>(
      [body = std::forward<Body>(body), out = std::string()](In... in) mutable -> const std::string& {
        out.clear();
        body(out, in...);
        return out;
      });
}

/// For a kernel that returns Texts which point into its first argument.
[[nodiscard]] KernelMaker slicing(KernelMaker maker);
/// Gives null for the rows on which `kernel` throws SqlError.
[[nodiscard]] Kernel tolerating_errors(Kernel kernel, Type type);

[[nodiscard]] inline bool is_try(std::string_view name) { return name.starts_with("try_"); }
/// Binds another function in the same query.
[[nodiscard]] ExprPtr bind_other(const CallSite& site, std::string name, Exprs args);
/// Throws DATATYPE_MISMATCH.NON_FOLDABLE_INPUT unless the argument is constant.
[[nodiscard]] Value constant_argument(const CallSite& site, std::size_t index);

/// Keeps what was last compiled from a text, such as a pattern, since that is seldom different in the next row.
template <class T>
class LastCompiled {
 public:
  LastCompiled() = default;
  LastCompiled(const LastCompiled& /*other*/) {}
  LastCompiled& operator=(const LastCompiled&) = delete;
  ~LastCompiled() = default;

  template <class... More>
  T& operator()(std::string_view text, const More&... more) {
    if (!compiled_ || text != text_) {
      compiled_.emplace(text, more...);
      text_ = text;
    }
    return *compiled_;
  }

 private:
  std::string text_;
  std::optional<T> compiled_;
};

}  // namespace sluice::sql
