// The DataFrame API, against answers that are worked out by hand.
#include <sluice/ml/features.hpp>
#include <sluice/sql.hpp>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

using namespace sql;
using Names = DataFrame::Names;
using Total = std::pair<std::string, std::int64_t>;
using Totals = std::vector<Total>;

struct Sale {
  std::string shop;
  std::int32_t year;
  std::optional<std::int64_t> cents;

  auto operator<=>(const Sale&) const = default;
};

std::vector<Sale> sale_rows() { return {{"ash", 2020, 10}, {"ash", 2021, 30}, {"elm", 2020, 5}, {"elm", 2021, {}}}; }
DataFrame sales() { return Session(context()).create_data_frame(sale_rows()); }
Numbers ids(const DataFrame& frame) { return sorted(frame.collect<std::int64_t>()); }

TEST_CASE("columns are selected, added, renamed and dropped, and a slip fails at once") {
  const DataFrame frame =
      sales()
          .with_column("size", when(col("cents") > 20, "big").when(!col("cents").is_null(), "small").otherwise("none"))
          .with_column("year", col("year") - 2000)
          .with_column_renamed("year", "y")
          .drop({"cents", "absent"});
  CHECK(frame.columns() == Names{"shop", "y", "size"});
  CHECK(sorted(frame.filter("y = 21").select({"size", "y"}).collect<Total>()) == Totals{{"big", 21}, {"none", 21}});
  CHECK(sales().where(col("shop").isin({"elm", "oak"}) && 6 > col("cents")).count() == 1);
  CHECK_THROWS_WITH(frame.select({"shopp"}), ContainsSubstring("UNRESOLVED_COLUMN") && ContainsSubstring("`shop`"));
  CHECK_THROWS_AS(frame["cents"], SqlError);
}

TEST_CASE("a thousand chained columns give the right answer") {
  DataFrame frame = Session(context()).range(3).with_column("c0", "id");
  for (int i = 1; i <= 1000; ++i)
    frame = frame.with_column("c" + std::to_string(i), col("c" + std::to_string(i - 1)) + 1);
  CHECK(ids(frame.select({"c1000"})) == Numbers{1000, 1001, 1002});
}

TEST_CASE("groups, rollups, pivots and windows") {
  CHECK(sales().group_by({"shop"}).agg({sum("cents")}).order_by({desc("shop")}).collect<Total>() ==
        Totals{{"elm", 5}, {"ash", 40}});
  CHECK(ids(sales().rollup({"shop", "year"}).count().select({"count"})) == Numbers{1, 1, 1, 1, 2, 2, 4});
  CHECK(sales().cube({"shop", "year"}).count().count() == 9);
  const DataFrame wide = sales().group_by({"shop"}).pivot("year").sum({"cents"});
  CHECK(wide.columns() == Names{"shop", "2020", "2021"});
  CHECK(sorted(
            wide.unpivot({"shop"}, {}, "year", "cents").with_column("year", col("year").cast("int")).collect<Sale>()) ==
        sale_rows());
  const Window so_far = Window().partition_by({"shop"}).order_by({"year"}).rows_between(-1, Window::kCurrentRow);
  CHECK(ids(sales().select({sum("cents").over(so_far)})) == Numbers{5, 5, 10, 40});
  CHECK(ids(sales().agg({count_distinct("shop")})) == Numbers{2});
}

TEST_CASE("joins and set operations, with a DataFrame on both sides") {
  const Session session(context());
  const DataFrame all = session.range(6);
  const DataFrame even = all.filter(all["id"] % 2 == 0);
  CHECK(ids(all.join(broadcast(even), "id", "left_anti")) == Numbers{1, 3, 5});
  const DataFrame next = all.select({(col("id") + 1).alias("id")});
  CHECK(ids(all.join(next, all["id"] == next["id"] * 2).select({all["id"]})) == Numbers{2, 4});
  CHECK(all.alias("a").join(all.alias("b"), col("a.id") < col("b.id")).count() == 15);
  CHECK(all.cross_join(even).count() == 18);
  CHECK(ids(all.union_all(even).except_all(all)) == Numbers{0, 2, 4});
  CHECK(ids(next.intersect(even)) == Numbers{2, 4});
  CHECK(sales().union_by_name(all, true).columns() == Names{"shop", "year", "cents", "id"});
  CHECK_THROWS_WITH(all.join(even, "id", "sideways"), ContainsSubstring("UNSUPPORTED_JOIN_TYPE"));
}

TEST_CASE("missing values, samples and descriptions") {
  CHECK(sales().na().drop().count() == 3);
  CHECK(sales().na().drop("all").count() == 4);
  CHECK(ids(sales().na().fill(7).na().replace(10, 1, {"cents"}).select({"cents"})) == Numbers{1, 5, 7, 30});
  CHECK(sales().drop_duplicates({"shop"}).count() == 2);
  const auto splits = Session(context()).range(1000).random_split({1, 3}, 5);
  CHECK(ids(splits[0].union_all(splits[1])) == numbers(0, 1000));
  CHECK(splits[0].count() < splits[1].count());
  CHECK(sales().describe({"cents"}).filter(col("summary") != "stddev").show_string(3) ==
        "+-------+-----+\n|summary|cents|\n+-------+-----+\n|  count|    3|\n|   mean| 15.0|\n|    min|    5|\n"
        "+-------+-----+\nonly showing top 3 rows\n");
  CHECK(sales().select({"cents"}).schema_string() == "root\n |-- cents: long (nullable = true)\n");
}

TEST_CASE("a cached DataFrame joins the one that it was made from") {
  const DataFrame all = Session(context()).range(4);
  const DataFrame low = all.filter(col("id") < 2).cache();
  CHECK(ids(low.join(all, low["id"] < all["id"]).select({low["*"]})) == Numbers{0, 0, 0, 1, 1});
}

TEST_CASE("rows are never read into a type that would damage them") {
  const Session session(context());
  CHECK_THROWS_WITH(sales().select({"cents"}).collect<std::int64_t>(), ContainsSubstring("null in cents"));
  CHECK_THROWS_WITH(session.sql("SELECT 1.5").collect<std::int64_t>(), ContainsSubstring("CANNOT_UP_CAST_DATATYPE"));
  CHECK_THROWS_WITH(session.sql("SELECT 300").collect<std::int8_t>(), ContainsSubstring("CAST_OVERFLOW"));
  CHECK_THROWS_WITH(session.sql("SELECT -1").collect<std::uint32_t>(), ContainsSubstring("CAST_OVERFLOW"));
  CHECK_THROWS_WITH(sales().collect<Total>(), ContainsSubstring("FIELD_NUMBER_MISMATCH"));
  CHECK(session.sql("SELECT :text", {{"text", "'; DROP TABLE t; --"}}).collect<std::string>() ==
        Names{"'; DROP TABLE t; --"});
}

TEST_CASE("nested rows pass through RDDs and Arrow unchanged") {
  using Row = std::tuple<std::uint64_t, std::vector<Sale>, std::map<std::string, double>, Date, bool>;
  const std::vector<Row> rows{
      {0, {}, {}, Date(), false},
      {~std::uint64_t{0}, sale_rows(), {{"a key of over twelve bytes", 0.5}}, Date(std::chrono::days(9)), true}};
  const Session session(context());
  const DataFrame frame = session.create_data_frame(context().parallelize(rows, Partitions{3}));
  CHECK(frame.repartition(Partitions{2}).order_by({"_1"}).to_rdd<Row>().collect() == rows);
  CHECK(session.create_data_frame(*frame.to_arrow()).collect<Row>() == rows);
  CHECK(sorted(frame.select({explode("_2").alias("sale")}).select({"sale.*"}).collect<Sale>()) == sale_rows());

  const ml::Features features = sales().na().drop().to_features({"year", array("cents", "year")}, col("shop") == "ash");
  CHECK(features.rows() == 3);
  CHECK(features.columns() == 3);
  CHECK(features.shape().classes == std::vector<double>{0, 1});
  CHECK_THROWS_WITH(sales().to_features({"cents"}), ContainsSubstring("null in `cents`"));
}

TEST_CASE("lambdas are functions of columns") {
  const Session session(context());
  const Udf tag =
      udf([](std::string_view shop, std::optional<std::int64_t> cents,
             const std::string& mark) { return std::string(shop) + mark + std::to_string(cents.value_or(-1)); },
          "/");
  CHECK(sorted(sales().select({tag("shop", "cents")}).collect<std::string>()) ==
        Names{"ash/10", "ash/30", "elm/-1", "elm/5"});
  const std::int64_t whole = 60;
  const Udf share = batch_udf([whole](std::span<const std::int64_t> parts, std::span<std::int64_t> out) {
    for (std::size_t i = 0; i < parts.size(); ++i) out[i] = whole / parts[i];
  });
  CHECK(ids(sales().select({coalesce(share("cents"), lit(0))})) == Numbers{0, 2, 6, 12});
  session.register_udf("share", share);
  CHECK(ids(session.sql("SELECT share(id) FROM range(1, 4)")) == Numbers{20, 30, 60});
}

TEST_CASE("a cached DataFrame is computed once, until it is released") {
  const auto calls = context().accumulator<std::int64_t>();
  const Udf counted = udf([calls](std::int64_t id) {
    calls.add(1);
    return id;
  });
  const DataFrame frame = Session(context()).range(0, 100, Partitions{4}).select({counted("id").alias("id")});
  const Column id = frame["id"];
  frame.cache();
  CHECK(ids(frame) == numbers(0, 100));
  CHECK(frame.filter(id < 10).count() == 10);
  CHECK(calls.value() == 100);
  frame.unpersist();
  const DataFrame kept = frame.local_checkpoint();
  CHECK(ids(kept) == numbers(0, 100));
  CHECK(ids(kept.checkpoint("ids")) == numbers(0, 100));
  CHECK(calls.value() == 200);
}

TEST_CASE("files and tables are written and read back") {
  const TempFolder scratch;
  const std::filesystem::path& folder = scratch.path();
  const Session session(context());
  session.set("spark.sql.warehouse.dir", (folder / "warehouse").string());
  const DataFrame frame = session.create_data_frame(sale_rows());
  frame.write().partition_by({"year"}).option("header", true).csv(folder / "csv");
  CHECK_THROWS_AS(frame.write().csv(folder / "csv"), SqlError);
  CHECK(sorted(session.read()
                   .option("header", true)
                   .schema("shop STRING, cents LONG")
                   .csv(folder / "csv")
                   .collect<Sale>()) == sale_rows());

  frame.write().bucket_by(2, {"shop"}).save_as_table("sales");
  frame.select({"cents", "year", "shop"}).write().mode("append").save_as_table("sales");
  CHECK(session.table("sales").count() == 8);
  frame.write().mode("overwrite").insert_into("sales");
  CHECK(sorted(session.table("sales").collect<Sale>()) == sale_rows());
}

}  // namespace
}  // namespace sluice::test
