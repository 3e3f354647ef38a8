// The rules of the grammar that one file defines and another calls. Each takes its tokens from the cursor.
#pragma once
#include "sluice/sql/parser/cursor.hpp"

namespace sluice::sql::parser {

using syntax::ExpressionPtr;
using syntax::Expressions;
using syntax::RelationPtr;

// types.cpp
Type data_type(Cursor& in);
/// `name [:] type [NOT NULL] [COMMENT '...']`
Field struct_field(Cursor& in);

// literals.cpp
/// Null if no literal comes next.
ExpressionPtr literal_if_any(Cursor& in);
/// With a sign, if it has one.
double real_number(Cursor& in);

// expressions.cpp
ExpressionPtr expression(Cursor& in);
/// No NOT, AND, OR or predicate, except in brackets.
ExpressionPtr value_expression(Cursor& in);
ExpressionPtr primary_expression(Cursor& in);
/// With an alias, if it has one.
ExpressionPtr named_expression(Cursor& in);
syntax::SortOrder sort_order(Cursor& in);

// calls.cpp
/// The bracket that follows the function's name comes next.
ExpressionPtr function_call(Cursor& in, const syntax::Name& name, std::size_t start);
/// In brackets; they may be named.
Expressions arguments(Cursor& in);
[[nodiscard]] bool at_window_clause(const Cursor& in, std::size_t ahead = 0);
Cursor::Windows window_clause(Cursor& in);

// queries.cpp
[[nodiscard]] bool at_query(const Cursor& in, std::size_t ahead = 0);
/// Whether what comes next ends a column or a table, and so is not its alias.
[[nodiscard]] bool at_clause(const Cursor& in);
RelationPtr query(Cursor& in);
RelationPtr bracketed_query(Cursor& in);
syntax::rel::With common_tables(Cursor& in);

// relations.cpp
/// What follows FROM.
RelationPtr from_clause(Cursor& in);
/// What follows VALUES.
RelationPtr inline_table(Cursor& in);
RelationPtr lateral_views(Cursor& in, RelationPtr input);
/// A join, PIVOT or UNPIVOT on top of `input`, or null if none comes next.
RelationPtr extension_if_any(Cursor& in, const RelationPtr& input);
/// `input`, under a TABLESAMPLE if one comes next.
RelationPtr sampled(Cursor& in, RelationPtr input);

}  // namespace sluice::sql::parser
