// What the functions of strings share.
#pragma once
#include "sluice/sql/functions/scalar.hpp"
#include "sluice/sql/functions/utf8.hpp"

namespace sluice::sql {

/// A Scalar's `prepare` that leaves the arguments at `positions` binary if they all are, and else makes them strings.
[[nodiscard]] inline Binding takes_text_or_bytes(std::vector<std::size_t> positions) {
  return [positions = std::move(positions)](CallSite& site) -> ExprPtr {
    const auto is_binary = [&site](std::size_t i) {
      return i >= site.args.size() || site.args[i]->type.is(TypeId::binary);
    };
    if (std::ranges::all_of(positions, is_binary)) return nullptr;
    for (const std::size_t i : positions)
      if (i < site.args.size()) coerce_argument(site, i, TypeId::string);
    return nullptr;
  };
}

/// Whether lengths and positions count characters or, for binary values, bytes.
struct TextUnits {
  bool bytes = false;

  [[nodiscard]] std::size_t count(std::string_view text) const { return bytes ? text.size() : count_characters(text); }
  [[nodiscard]] std::string_view first(std::string_view text, std::int64_t count) const {
    const auto wanted = static_cast<std::size_t>(std::max<std::int64_t>(count, 0));
    return bytes ? text.substr(0, wanted) : first_characters(text, wanted);
  }
  /// `position` is from 1, or from the end if it is negative.
  [[nodiscard]] std::string_view substring(std::string_view text, std::int64_t position, std::int64_t length) const {
    const std::int64_t start = position > 0   ? position - 1
                               : position < 0 ? position + static_cast<std::int64_t>(count(text))
                                              : 0;
    if (start > 0) text.remove_prefix(first(text, start).size());
    return first(text, length + std::min<std::int64_t>(start, 0));
  }
};

/// Calls make(TextUnits) for the type of the call's first argument.
template <class Make>
[[nodiscard]] KernelMaker by_units(Make make) {
  return [make](const Expr& call, const Environment& environment) {
    return make(TextUnits{call.args[0]->type.is(TypeId::binary)})(call, environment);
  };
}

/// A kernel for arrays of strings. body(row, add) calls add(part) with pieces of the first argument, and is not called
/// where an argument is null.
[[nodiscard]] Kernel pieces_kernel(
    Type type, std::function<void(Arguments, std::size_t row, FunctionRef<void(std::string_view)> add)> body);

[[nodiscard]] inline std::string_view text_at(const VectorPtr& vector, std::size_t row) {
  return vector->at<Text>(row).view();
}

}  // namespace sluice::sql
