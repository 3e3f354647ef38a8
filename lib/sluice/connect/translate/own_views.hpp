// A DataFrame that replaces a view which it reads: df = spark.sql("… FROM t"); df.createOrReplaceTempView("t").
#pragma once
#include "sluice/base/function_ref.hpp"
#include "sluice/connect/translate/translate.hpp"

namespace sluice::connect {

/// Calls `define` with the relation's DataFrame, to make the session's view of that name, in lower case. The relation
/// goes on reading what the name meant before, as in classic PySpark, or else it would be applied to its own result.
void define_view_of(ClientSession& session, Message relation, const std::string& name,
                    FunctionRef<void(const sql::DataFrame&)> define);

}  // namespace sluice::connect
