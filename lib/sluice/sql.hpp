// Everything that a program needs for DataFrames, SQL and streams. Link it with Sluice::sql.
#pragma once
#include "sluice/sluice.hpp"                       // IWYU pragma: export
#include "sluice/sql/api/functions.hpp"            // IWYU pragma: export
#include "sluice/sql/api/session.hpp"              // IWYU pragma: export
#include "sluice/sql/api/typed_rows.hpp"           // IWYU pragma: export
#include "sluice/sql/api/udf.hpp"                  // IWYU pragma: export
#include "sluice/sql/types/error.hpp"              // IWYU pragma: export
#include "sluice/streaming/query/data_stream.hpp"  // IWYU pragma: export
