// Everything that a Sluice program needs.
#pragma once
#include "sluice/base/words.hpp"     // IWYU pragma: export
#include "sluice/rdd/context.hpp"    // IWYU pragma: export
#include "sluice/rdd/run.hpp"        // IWYU pragma: export
#include "sluice/rdd/this_task.hpp"  // IWYU pragma: export
