// What a batch's plans are put together from. Throughout this folder, a null plan is one that is known to have no rows.
#pragma once
#include "sluice/sql/optimizer/rewriting.hpp"
#include "sluice/sql/sources/table.hpp"

namespace sluice::streaming {

namespace node = sql::node;
namespace plans = sql::optimizer;
using plans::Attributes;
using sql::Attribute;
using sql::ExprPtr;
using sql::Exprs;
using sql::PlanPtr;

/// All the table's fields, as `columns`.
[[nodiscard]] PlanPtr scan_as(sql::TablePtr table, Attributes columns);
/// The rows of the parts in turn, as `columns` by position. The parts may have columns in common.
[[nodiscard]] PlanPtr united(const Attributes& columns, std::vector<PlanPtr> parts);
/// Null if a side is null whose rows it needs. `right` is not null unless it is an inner, semi or anti join.
[[nodiscard]] PlanPtr join_of(sql::JoinType type, const PlanPtr& left, const PlanPtr& right, const ExprPtr& condition);
/// The semi or anti join on these `keys` of `rows` and the first columns of `others`, in which nulls are equal.
[[nodiscard]] PlanPtr match_keys(sql::JoinType type, const PlanPtr& rows, const Attributes& keys,
                                 const PlanPtr& others);
/// In one partition if it is expected to be small, so that grouping it takes no shuffle.
[[nodiscard]] PlanPtr gathered_if_small(const PlanPtr& plan);

[[nodiscard]] ExprPtr bigint(std::int64_t value);
/// "id bigint, name string"
[[nodiscard]] std::string names_and_types(std::span<const Attribute> columns);

/// `what` is a noun phrase.
[[noreturn]] void refuse_in_stream(std::string_view what, std::string_view why);

}  // namespace sluice::streaming
