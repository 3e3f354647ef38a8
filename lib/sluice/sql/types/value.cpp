#include "sluice/sql/types/value.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice::sql {
namespace {

template <class T>
int order(const T& a, const T& b) {
  return a < b ? -1 : b < a ? 1 : 0;
}

int order(std::monostate /*a*/, std::monostate /*b*/) { return 0; }

int order(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? order<bool>(std::isnan(a), std::isnan(b)) : order<double>(a, b);
}

int order(const Value::List& a, const Value::List& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    if (const int result = compare(a[i], b[i]); result != 0) return result;
  return order(a.size(), b.size());
}

}  // namespace

int compare(const Value& a, const Value& b) {
  if (a.held().index() != b.held().index()) return order(a.held().index(), b.held().index());
  return std::visit([&b]<class T>(const T& held) { return order(held, std::get<T>(b.held())); }, a.held());
}

bool identical(const Value& a, const Value& b) {
  if (a.held().index() != b.held().index()) return false;
  if (std::holds_alternative<double>(a.held()))
    return std::bit_cast<std::uint64_t>(a.real()) == std::bit_cast<std::uint64_t>(b.real());
  if (std::holds_alternative<Value::List>(a.held())) return std::ranges::equal(a.list(), b.list(), identical);
  return compare(a, b) == 0;
}

}  // namespace sluice::sql
