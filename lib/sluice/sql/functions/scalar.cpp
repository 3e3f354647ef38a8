#include "sluice/sql/functions/scalar.hpp"

#include <fmt/format.h>

#include <forward_list>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

std::string_view name_in(std::string_view usage) { return usage.substr(0, usage.find('(')); }

/// For texts of the registry, which is built once.
std::string_view kept(std::string text) {
  static std::forward_list<std::string> texts;
  return texts.emplace_front(std::move(text));
}

ExprPtr bind_scalar(const Scalar& scalar, CallSite& site) {
  if (scalar.prepare)
    if (ExprPtr replacement = scalar.prepare(site)) return replacement;
  const std::size_t required = scalar.parameters.size() - scalar.defaults.size();
  for (std::size_t i = 0; i < scalar.parameters.size(); ++i) {
    const Type& wanted = scalar.parameters[i];
    if (i == site.args.size())
      site.args.push_back(literal(wanted, scalar.defaults[i - required]));
    else if (!wanted.is(TypeId::null))
      coerce_argument(site, i, wanted);
  }
  Type type = scalar.result.is(TypeId::null) ? site.args[0]->type : scalar.result;
  return make_call(site.name, std::move(type), site.args, scalar.outcome != Outcome::value);
}

}  // namespace

void define(Functions& functions, Scalar scalar) {
  const auto shared = std::make_shared<const Scalar>(std::move(scalar));
  Function function{.name = name_in(shared->usage),
                    .aliases = shared->aliases,
                    .usage = shared->summary.empty() ? "" : shared->usage,
                    .summary = shared->summary,
                    .least_args = shared->parameters.size() - shared->defaults.size(),
                    .most_args = shared->parameters.size(),
                    .bind = [shared](CallSite& site) { return bind_scalar(*shared, site); },
                    .compile =
                        [shared](const Expr& call, const Compiler& compiler) {
                          Kernel kernel = shared->kernel(call, compiler.environment());
                          if (is_try(call.name)) kernel = tolerating_errors(std::move(kernel), call.type);
                          return compiler.apply(call, std::move(kernel));
                        },
                    .strict = true,
                    .infallible = shared->outcome <= Outcome::value_or_null};
  if (!shared->prepare && std::ranges::count(shared->parameters, TypeId::null, &Type::id) > 0) function.bind = nullptr;
  functions.push_back(function);
  if (shared->outcome != Outcome::value_or_tried) return;
  if (!function.usage.empty()) {
    function.usage = kept(fmt::format("try_{}", function.usage));
    function.summary = kept(fmt::format("As `{}`, with null instead of an error.", function.name));
  }
  function.name = kept(fmt::format("try_{}", function.name));
  function.aliases.clear();
  functions.push_back(std::move(function));
}

Function rewritten(std::string_view usage, std::string_view summary, std::size_t least_args, std::size_t most_args,
                   Binding bind, std::vector<std::string_view> aliases) {
  return {.name = name_in(usage),
          .aliases = std::move(aliases),
          .usage = usage,
          .summary = summary,
          .least_args = least_args,
          .most_args = most_args,
          .bind = std::move(bind)};
}

KernelMaker slicing(KernelMaker maker) {
  return [maker = std::move(maker)](const Expr& call, const Environment& environment) -> Kernel {
    return [kernel = maker(call, environment)](Arguments args, std::size_t rows) {
      NewVector out = alias(kernel(args, rows));
      out->share_heaps(*args[0]);
      return out;
    };
  };
}

Kernel tolerating_errors(Kernel kernel, Type type) {
  return [kernel = std::move(kernel), type = std::move(type)](Arguments args, std::size_t rows) -> VectorPtr {
    const auto attempt = [&kernel](Arguments some, std::size_t count) -> VectorPtr {
      try {
        return kernel(some, count);
      } catch (const SqlError& error) {
        if (error.error_class() == "UNSUPPORTED_FEATURE") throw;
        return nullptr;
      }
    };
    if (VectorPtr all = attempt(args, rows)) return all;
    VectorBuilder out(type, rows);
    std::vector<VectorPtr> one(args.size());
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < args.size(); ++i) one[i] = slice(args[i], row, 1);
      if (const VectorPtr result = attempt(one, 1))
        out.add_row(*result, 0);
      else
        out.add_null();
    }
    return out.finish();
  };
}

ExprPtr bind_other(const CallSite& site, std::string name, Exprs args) {
  return bind_call(std::move(name), std::move(args), site.environment);
}

Value constant_argument(const CallSite& site, std::size_t index) {
  if (!is_foldable(site.args[index]))
    fail("DATATYPE_MISMATCH.NON_FOLDABLE_INPUT",
         fmt::format("argument {} of `{}` must be a constant", index + 1, site.name));
  return evaluate_constant(site.args[index], site.environment);
}

}  // namespace sluice::sql
