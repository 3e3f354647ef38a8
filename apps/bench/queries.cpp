// The workloads of DataFrames and SQL.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sluice/base/variables.hpp>
#include <sluice/sql.hpp>
#include <sstream>

#include "workload.hpp"

namespace {

using sluice::sql::col;
using sluice::sql::DataFrame;
using sluice::sql::Session;

std::int64_t scaled(const Bench& bench, double count) {
  return std::max<std::int64_t>(1, static_cast<std::int64_t>(count * bench.scale));
}

/// A scattered key `k`, and the row's number.
DataFrame pairs(const Session& session, const Bench& bench, double rows, const std::string& value) {
  return session.range(scaled(bench, rows))
      .select({(col("id") * 2654435761 % scaled(bench, 5e6)).alias("k"), col("id").alias(value)});
}

DataFrame wordcount(const Session& session, const Bench& bench) {
  const DataFrame words =
      session.read().text(bench.folder + "/words.txt").select_expr({"explode(split(value, ' ')) AS word"});
  return words.group_by({"word"}).count().select_expr({"count(*)", "sum(count)"});
}

DataFrame reduce(const Session& session, const Bench& bench) {
  return pairs(session, bench, 50e6, "v")
      .group_by({"k"})
      .agg({sum(col("v")).alias("total")})
      .select_expr({"max(total)"});
}

DataFrame join_with_keys(const DataFrame& facts, const DataFrame& keys) {
  return facts.join(keys, "k").select_expr({"sum(a ^ b)"});
}

DataFrame join(const Session& session, const Bench& bench) {
  return join_with_keys(pairs(session, bench, 20e6, "a"), pairs(session, bench, 5e6, "b"));
}

DataFrame shuffled_join(const Session& session, const Bench& bench) {
  return join_with_keys(pairs(session, bench, 20e6, "a"), pairs(session, bench, 5e6, "b").hint("shuffle_hash"));
}

DataFrame skewed_join(const Session& session, const Bench& bench) {
  return join_with_keys(pairs(session, bench, 20e6, "a").select_expr({"k * (a % 2) AS k", "a"}),
                        pairs(session, bench, 5e6, "b").hint("shuffle_hash"));
}

/// Only the last row is fetched, but every row has to be put in its place.
DataFrame sort(const Session& session, const Bench& bench) {
  const auto last = static_cast<std::int32_t>(scaled(bench, 20e6) - 1);
  return pairs(session, bench, 20e6, "v").order_by({"k", "v"}).offset(last).select({"v"});
}

DataFrame window(const Session& session, const Bench& bench) {
  return pairs(session, bench, 20e6, "v")
      .select_expr({"sum(v) OVER (PARTITION BY k % 100000 ORDER BY v) AS running"})
      .select_expr({"sum(running % 1000)"});
}

DataFrame csv(const Session& session, const Bench& bench) {
  const DataFrame sales = session.read()
                              .option("header", true)
                              .schema("id BIGINT, day DATE, price DOUBLE, note STRING")
                              .csv(bench.folder + "/sales.csv");
  return sales.select_expr({"sum(id + day(day) + CAST(floor(price) AS BIGINT) + length(note))"});
}

/// The result is the query's first value.
Workload::Prepare first_value(DataFrame (*query)(const Session&, const Bench&)) {
  return [query](const Bench& bench) -> Timed {
    return [query, &bench] {
      return query(Session(bench.context), bench).collect_batches().front().columns.front()->at<std::int64_t>(0);
    };
  };
}

/// Each query gets a line of its own too. The result is the number of their rows.
Timed tpch(const Bench& bench) {
  namespace fs = std::filesystem;
  const Session session(bench.context);
  for (const char* table : {"customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"})
    session.read().parquet(fmt::format("{}/{}.parquet", bench.folder, table)).create_temp_view(table);
  const auto folder = sluice::variable("TPCH_QUERIES");
  if (!folder) throw sluice::UsageError("set TPCH_QUERIES to the folder of the queries' .sql files");
  std::map<std::string, std::string> queries;
  for (const fs::path& file : fs::directory_iterator(*folder))
    if (file.extension() == ".sql")
      queries.emplace(file.stem(), (std::ostringstream() << std::ifstream(file).rdbuf()).str());
  return [session, queries, &bench] {
    std::int64_t all_rows = 0;
    for (const auto& [name, text] : queries) {
      all_rows += std::get<std::int64_t>(bench.time(name, [&] {
        std::int64_t rows = 0;
        for (const sluice::sql::Batch& batch : session.sql(text).collect_batches())
          rows += static_cast<std::int64_t>(batch.rows);
        return rows;
      }));
    }
    return all_rows;
  };
}

const std::array kQueries{Workload("wordcount-df", first_value(wordcount)),
                          Workload("reduce-df", first_value(reduce)),
                          Workload("join-df", first_value(join)),
                          Workload("shuffled-join-df", first_value(shuffled_join)),
                          Workload("skewed-join-df", first_value(skewed_join)),
                          Workload("sort-df", first_value(sort)),
                          Workload("window-df", first_value(window)),
                          Workload("csv-df", first_value(csv)),
                          Workload("tpch", tpch)};

}  // namespace
