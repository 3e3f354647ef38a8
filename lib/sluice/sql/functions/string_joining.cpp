// Functions of any number of strings.
#include <fmt/format.h>

#include "sluice/sql/functions/strings.hpp"

namespace sluice::sql {
namespace {

using std::string_view;

/// Makes the arguments from `first` on all binary or all strings, and says which.
Type unify_texts(CallSite& site, std::size_t first) {
  const auto is_binary = [](const ExprPtr& arg) { return arg->type.is(TypeId::binary); };
  if (site.args.size() > first && std::ranges::all_of(std::span(site.args).subspan(first), is_binary))
    return TypeId::binary;
  for (std::size_t i = first; i < site.args.size(); ++i) coerce_argument(site, i, TypeId::string);
  return TypeId::string;
}

ExprPtr bind_concat(CallSite& site) {
  if (std::ranges::any_of(site.args, [](const ExprPtr& arg) { return arg->type.is(TypeId::array); }))
    return bind_other(site, "array_concat", site.args);
  const Type type = unify_texts(site, 0);
  Exprs parts;
  for (const ExprPtr& arg : site.args) {
    const std::span<const ExprPtr> more = arg->is_call("concat") ? std::span(arg->args) : std::span(&arg, 1);
    parts.insert(parts.end(), more.begin(), more.end());
  }
  return parts.empty() ? string_literal("") : make_call("concat", type, std::move(parts));
}

Evaluator compile_concat(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [type = call.type](Arguments args, std::size_t rows) {
    NewVector out = strict_result(type, args, rows);
    TextHeap heap(*out);
    std::array<char, Text::kInline> short_text{};
    for (std::size_t row = 0; row < rows; ++row) {
      if (out->is_null(row)) continue;
      std::size_t size = 0;
      for (const VectorPtr& arg : args) size += text_at(arg, row).size();
      char* const first = size <= Text::kInline ? short_text.data() : heap.claim(size);
      char* next = first;
      for (const VectorPtr& arg : args) next = std::ranges::copy(text_at(arg, row), next).out;
      out->values<Text>()[row] = Text({first, size});
    }
    return out;
  });
}

ExprPtr bind_concat_ws(CallSite& site) {
  for (std::size_t i = 0; i < site.args.size(); ++i) {
    const bool is_list = i > 0 && site.args[i]->type.is(TypeId::array);
    coerce_argument(site, i, is_list ? Type::array(TypeId::string) : TypeId::string);
  }
  return make_call("concat_ws", TypeId::string, site.args);
}

Evaluator compile_concat_ws(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [joined = std::string()](Arguments args, std::size_t rows) mutable {
    NewVector out = strict_result(TypeId::string, args.first(1), rows);
    TextHeap heap(*out);
    for (std::size_t row = 0; row < rows; ++row) {
      if (out->is_null(row)) continue;
      joined.clear();
      string_view separator;
      const auto add = [&](const VectorPtr& from, std::size_t place) {
        if (!from->is_null(place))
          joined.append(std::exchange(separator, text_at(args[0], row))).append(text_at(from, place));
      };
      for (const VectorPtr& arg : args.subspan(1)) {
        if (!arg->type.is(TypeId::array)) {
          add(arg, row);
        } else if (!arg->is_null(row)) {
          const auto [first, count] = arg->at<ListEntry>(row);
          for (std::size_t i = 0; i < count; ++i) add(arg->children[0], first + i);
        }
      }
      out->values<Text>()[row] = heap.add(joined);
    }
    return out;
  });
}

ExprPtr bind_elt(CallSite& site) {
  coerce_argument(site, 0, TypeId::int32);
  const Type type = unify_texts(site, 1);
  return make_call("elt", type, site.args);
}

Evaluator compile_elt(const Expr& call, const Compiler& compiler) {
  return compiler.apply(call, [type = call.type](Arguments args, std::size_t rows) {
    NewVector out = strict_result(type, args.first(1), rows);
    for (const VectorPtr& arg : args) out->share_heaps(*arg);
    for (std::size_t row = 0; row < rows; ++row) {
      if (out->is_null(row)) continue;
      const std::int32_t index = args[0]->at<std::int32_t>(row);
      if (index < 1 || index >= std::ssize(args))
        fail("INVALID_ARRAY_INDEX",
             fmt::format("`elt` has {} texts, and was asked for number {}", args.size() - 1, index));
      const Vector& chosen = *args[static_cast<std::size_t>(index)];
      out->values<Text>()[row] = chosen.at<Text>(row);
      if (chosen.is_null(row)) out->set_null(row);
    }
    return out;
  });
}

}  // namespace

void add_string_joining_functions(Functions& functions) {
  functions.push_back({.name = "concat",
                       .aliases = {"||"},
                       .usage = "concat(a, b, ...)",
                       .summary = "Joins strings, binary values or arrays end to end.",
                       .most_args = kAnyNumber,
                       .bind = bind_concat,
                       .compile = compile_concat,
                       .strict = true,
                       .infallible = true});
  functions.push_back({.name = "concat_ws",
                       .usage = "concat_ws(separator, a, b, ...)",
                       .summary = "Joins strings and arrays of strings with a separator, and leaves out nulls.",
                       .least_args = 1,
                       .most_args = kAnyNumber,
                       .bind = bind_concat_ws,
                       .compile = compile_concat_ws,
                       .infallible = true});
  functions.push_back({.name = "elt",
                       .usage = "elt(number, a, b, ...)",
                       .summary = "One of the texts, counted from 1.",
                       .least_args = 2,
                       .most_args = kAnyNumber,
                       .bind = bind_elt,
                       .compile = compile_elt});
}

}  // namespace sluice::sql
