#include "sluice/sql/api/udf.hpp"

#include <algorithm>

#include "sluice/sql/columns/rearrange.hpp"
#include "sluice/sql/plan/syntax.hpp"

namespace sluice::sql {

Udf::Udf(std::vector<Type> parameters, Type result, serial::FunctionId make, const SharedBytes& closure)
    : definition_(std::make_shared<const syntax::expr::Udf>(
          syntax::expr::Udf{std::move(parameters), std::move(result), udf_payload(make, closure.bytes())})) {}

Column Udf::apply(const Columns& args) const {
  return Column(syntax::make_expression(*definition_, call_function("udf", args).expression()->args));
}

Kernel detail::skipping_nulls(Type result, Kernel kernel) {
  return [result = std::move(result), kernel = std::move(kernel)](Arguments args, std::size_t rows) {
    std::vector<VectorPtr> flat(args.size());
    std::ranges::transform(args, flat.begin(), flatten);
    if (std::ranges::none_of(flat, [](const VectorPtr& arg) { return arg->nulls != nullptr; }))
      return kernel(flat, rows);

    std::vector<std::uint32_t> present;
    std::vector<std::uint32_t> places(rows, kNoRow);
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (std::ranges::any_of(flat, [row](const VectorPtr& arg) { return arg->is_null(row); })) continue;
      places[row] = static_cast<std::uint32_t>(present.size());
      present.push_back(row);
    }
    if (present.empty()) return make_constant(result, {}, rows);
    for (VectorPtr& arg : flat) arg = take(arg, present);
    return take_or_null(kernel(flat, present.size()), places);
  };
}

}  // namespace sluice::sql
