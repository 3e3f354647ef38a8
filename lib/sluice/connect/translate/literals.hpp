// The protocol's literals, to and from values.
#pragma once
#include "sluice/connect/protocol/message.hpp"
#include "sluice/sql/plan/syntax.hpp"

namespace sluice::connect {

/// An Expression.Literal.
[[nodiscard]] sql::syntax::expr::Literal literal_of(Message literal);
void write_literal(const sql::Type& type, const sql::Value& value, Draft into);

}  // namespace sluice::connect
