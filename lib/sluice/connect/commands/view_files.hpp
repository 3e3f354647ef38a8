// A view of a DataFrame is a plan, which has the files that there were when it was made. These list them again, when
// Spark would.
#pragma once
#include "sluice/connect/client_session.hpp"
#include "sluice/sql/sources/formats.hpp"

namespace sluice::connect {

/// As sql::open_table(), and the session remembers how, for as long as the table lives.
[[nodiscard]] sql::TablePtr open_refreshable(ClientSession& session, const sql::TableSpec& spec);

/// After a write to a table: the views see the catalog's tables as they are now.
void refresh_tables_in_views(ClientSession& session);

/// After a refresh: they see the paths that they read as they are, too. A view whose files have gone or have other
/// columns stays as it is, which is an error if it is the one `named`.
void refresh_views(ClientSession& session, const std::string& named = {});

}  // namespace sluice::connect
