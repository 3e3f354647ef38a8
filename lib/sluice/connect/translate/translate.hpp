// From the protocol's relations, expressions and types to Sluice's. What Sluice lacks is refused by name, as a
// SqlError.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/connect/protocol/message.hpp"

namespace sluice::connect {

/// A Relation, analyzed. The session's mutex is held.
[[nodiscard]] sql::DataFrame frame_of(ClientSession& session, Message relation);
/// An Expression. It may name the columns of relations that frame_of() has just been given, or has given back.
[[nodiscard]] sql::syntax::ExpressionPtr expression_of(ClientSession& session, Message expression);

/// A DataType.
[[nodiscard]] sql::Type type_of(Message type);
void write_type(const sql::Type& type, Draft into);
/// As write_type() of a struct of its columns, with their metadata.
void write_schema(const sql::DataFrame& frame, Draft into);
/// A schema as the client spells it, in DDL or in JSON.
[[nodiscard]] sql::Schema schema_of_text(std::string_view text);

}  // namespace sluice::connect
