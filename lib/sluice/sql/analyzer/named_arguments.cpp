#include "sluice/sql/analyzer/named_arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sluice/sql/types/error.hpp"

namespace sluice::sql::analyzer {
namespace {

struct Parameters {
  syntax::Names names;
  /// Null for one that is required.
  syntax::Expressions defaults;
};

Parameters parameters_of(std::string_view function) {
  using syntax::text_constant;
  if (function.starts_with("explode") || function.starts_with("posexplode")) return {{"collection"}, {nullptr}};
  if (function.starts_with("inline")) return {{"input"}, {nullptr}};
  if (function != "mask")
    fail("NAMED_PARAMETERS_NOT_SUPPORTED", fmt::format("`{}` takes no named arguments", function));
  return {{"str", "upperChar", "lowerChar", "digitChar", "otherChar"},
          {nullptr, text_constant("X"), text_constant("x"), text_constant("n"), syntax::constant(TypeId::string, {})}};
}

bool is_named(const syntax::ExpressionPtr& arg) { return arg->as<syntax::expr::NamedArgument>() != nullptr; }

}  // namespace

syntax::Expressions by_position(std::string_view function, const syntax::Expressions& args) {
  const auto first_named = std::ranges::find_if(args, is_named);
  if (first_named == args.end()) return args;
  const Parameters parameters = parameters_of(function);
  syntax::Expressions placed(args.begin(), first_named);
  placed.resize(std::max(placed.size(), parameters.names.size()));
  for (const syntax::ExpressionPtr& arg : std::span(first_named, args.end())) {
    if (!is_named(arg)) fail("UNEXPECTED_POSITIONAL_ARGUMENT", "an argument after a named one must be named too");
    const std::string& name = arg->as<syntax::expr::NamedArgument>()->name;
    const auto found =
        std::ranges::find_if(parameters.names, [&name](const std::string& each) { return same_name(each, name); });
    if (found == parameters.names.end())
      fail("UNRECOGNIZED_PARAMETER_NAME",
           fmt::format("`{}` has no parameter `{}`, but {}", function, name, fmt::join(parameters.names, ", ")));
    syntax::ExpressionPtr& place = placed[static_cast<std::size_t>(found - parameters.names.begin())];
    if (place) fail("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", fmt::format("`{}` is given twice", name));
    place = arg->args[0];
  }
  for (std::size_t i = 0; i < parameters.names.size(); ++i) {
    if (!placed[i]) placed[i] = parameters.defaults[i];
    if (!placed[i]) fail("REQUIRED_PARAMETER_NOT_FOUND", fmt::format("`{}` needs `{}`", function, parameters.names[i]));
  }
  return placed;
}

}  // namespace sluice::sql::analyzer
