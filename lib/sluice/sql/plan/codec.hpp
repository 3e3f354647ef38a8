// Expressions as bytes, so that any struct that holds them can be sent to tasks.
#pragma once
#include "sluice/sql/columns/codec.hpp"
#include "sluice/sql/plan/expr.hpp"

namespace sluice {

/// The pointer may be null, and the expression must hold no subquery.
template <>
struct Codec<sql::ExprPtr> {
  static void encode(serial::Writer& writer, const sql::ExprPtr& expr);
  static void decode(serial::Reader& reader, sql::ExprPtr& expr);
};

}  // namespace sluice
