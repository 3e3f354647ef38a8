// The rules of resolution that only DataFrames reach. Those of SQL are in cases/.
#include <sluice/sql.hpp>

#include "support/jobs.hpp"

namespace sluice::test {
namespace {

using namespace sql;
using Texts = std::vector<std::string>;

DataFrame pairs() { return Session(context()).sql("SELECT * FROM VALUES (1, 10), (2, 20), (3, 30) AS t(k, v)"); }
Texts texts_of(const DataFrame& frame) {
  return frame.select_expr({"CAST(struct(*) AS STRING)"}).collect<std::string>();
}

TEST_CASE("a DataFrame's column is that of its own side of a self-join") {
  const DataFrame all = pairs();
  const DataFrame late = all.filter("k > 1");
  const DataFrame more = all.with_column("w", col("v") + 1);
  const DataFrame both = late.join(all, all["k"] == late["k"] - 1);
  CHECK(sorted(texts_of(both.select({all["v"], late["v"]}))) == Texts{"{10, 20}", "{20, 30}"});
  const DataFrame three = both.hint("broadcast").join(more, more["k"] == late["k"]);
  CHECK(sorted(texts_of(three.select({all["v"], more["v"]}))) == Texts{"{10, 20}", "{20, 30}"});
  CHECK_THROWS_WITH(late.join(more, all["k"] > 1), ContainsSubstring("AMBIGUOUS_COLUMN_REFERENCE"));
  CHECK_THROWS_WITH(all.select({pairs()["k"]}), ContainsSubstring("CANNOT_RESOLVE_DATAFRAME_COLUMN"));
}

TEST_CASE("filters and sorts reach dropped columns, and add aggregates") {
  const DataFrame all = pairs();
  CHECK(texts_of(all.select({"k"}).filter(col("v") > 10).order_by({all["v"].desc()})) == Texts{"{3}", "{2}"});
  const DataFrame sums = all.group_by({col("k") % 2}).agg({sum(col("v"))});
  CHECK(texts_of(sums.filter(max(col("v")) > 20)) == Texts{"{1, 40}"});
}

TEST_CASE("a union by name matches the fields of structs too") {
  const Session session(context());
  const DataFrame first = session.sql("SELECT named_struct('a', 1, 'b', 2) AS s");
  const DataFrame second = session.sql("SELECT named_struct('c', 5, 'b', 4, 'a', 3) AS s");
  CHECK(sorted(texts_of(first.union_by_name(second, true))) == Texts{"{{1, 2, null}}", "{{3, 4, 5}}"});
  CHECK_THROWS_WITH(first.union_by_name(second), ContainsSubstring("FIELD_NOT_FOUND"));
}

TEST_CASE("long chains run, and endless or doubling ones are refused") {
  const auto chain = [](int steps, const auto& step) {
    DataFrame frame = pairs();
    for (int i = 0; i < steps; ++i) frame = step(frame);
    return frame;
  };
  const auto add_one = [](const DataFrame& frame) { return frame.with_column("v", col("v") + 1); };
  CHECK(texts_of(chain(1900, add_one).filter("k = 1")) == Texts{"{1, 1910}"});
  CHECK_THROWS_WITH(chain(4000, add_one), ContainsSubstring("a chain of over"));
  CHECK_THROWS_WITH(chain(40, [](const DataFrame& frame) { return frame.union_all(frame); }),
                    ContainsSubstring("TOO_COMPLEX"));
}

}  // namespace
}  // namespace sluice::test
