// Sorting within a task, past the size of memory.
#pragma once
#include "sluice/sql/operators/row_order.hpp"
#include "sluice/sql/operators/run.hpp"

namespace sluice::sql {

void sort_rows(const Run& run, const Attributes& columns, const op::Sort& sort, BatchSource source, BatchSink sink);

}  // namespace sluice::sql
