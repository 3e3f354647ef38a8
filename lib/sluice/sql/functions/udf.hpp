// How a call of the program's own C++ function finds its code in a task.
#pragma once
#include "sluice/base/buffer.hpp"
#include "sluice/serial/registry.hpp"
#include "sluice/sql/functions/evaluator.hpp"

namespace sluice::sql {

/// Makes the kernel of an encoded closure.
using MakeUdfKernel = Kernel(ByteSpan closure);

/// The value of a call of "udf". `make` is a MakeUdfKernel.
[[nodiscard]] Value udf_payload(serial::FunctionId make, ByteSpan closure);

}  // namespace sluice::sql
