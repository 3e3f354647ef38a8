#include "sluice/sql/operators/operator.hpp"

#include <algorithm>

#include "sluice/base/error.hpp"

namespace sluice::sql {

ColumnIds ids_of(std::span<const Attribute> columns) {
  ColumnIds ids(columns.size());
  std::ranges::transform(columns, ids.begin(), &Attribute::id);
  return ids;
}

std::vector<Type> types_of(std::span<const Attribute> columns) {
  std::vector<Type> types(columns.size());
  std::ranges::transform(columns, types.begin(), &Attribute::type);
  return types;
}

SortColumns ascending(const ColumnIds& ids) {
  SortColumns columns(ids.size());
  std::ranges::transform(ids, columns.begin(), [](ColumnId id) { return SortColumn{id}; });
  return columns;
}

bool has_column(std::span<const Attribute> columns, ColumnId id) {
  return std::ranges::contains(columns, id, &Attribute::id);
}

std::size_t position_in(std::span<const Attribute> columns, ColumnId id) {
  const auto found = std::ranges::find(columns, id, &Attribute::id);
  if (found == columns.end()) throw InternalError("an operator's input lacks column #" + std::to_string(id));
  return static_cast<std::size_t>(found - columns.begin());
}

std::vector<std::size_t> positions_in(std::span<const Attribute> columns, const ColumnIds& ids) {
  std::vector<std::size_t> positions(ids.size());
  std::ranges::transform(ids, positions.begin(), [columns](ColumnId id) { return position_in(columns, id); });
  return positions;
}

}  // namespace sluice::sql
