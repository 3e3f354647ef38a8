// Incremental plans with their state in memory, against the same query over all the rows at once.
#include "sluice/streaming/incremental.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "sluice/sql.hpp"
#include "sluice/sql/analyzer/analyzer.hpp"
#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/functions/aggregate_states.hpp"
#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/parser/parser.hpp"
#include "sluice/sql/session/cached_table.hpp"
#include "sluice/sql/sources/memory_tables.hpp"
#include "support/jobs.hpp"

namespace sluice::test::incremental {
namespace {

using sql::PlanPtr;
using sql::TablePtr;
using streaming::OutputMode;
using Lines = std::vector<std::string>;

constexpr std::int64_t kSecond = 1'000'000;

sql::Schema event_schema() { return sql::parse_schema("id BIGINT, k BIGINT, t TIMESTAMP, v BIGINT"); }

class EventStream final : public streaming::StreamTable {
 public:
  [[nodiscard]] std::string name() const override { return "events"; }
  [[nodiscard]] const sql::Schema& schema() const override { return schema_; }

 private:
  sql::Schema schema_ = event_schema();
};

/// `a` and `b` have a watermark of 10 seconds on `t`. `raw` is `a` without it.
class EventCatalog final : public sql::Catalog {
 public:
  std::optional<Entry> find_relation(const sql::syntax::Name& name) override {
    const PlanPtr scan = sql::scan_of(tables[name[0] == "b" ? 1 : 0]);
    if (name[0] == "raw") return Entry{scan, name};
    return Entry{sql::make_plan(sql::node::Watermark{sql::reference(scan->output[2]), 10 * kSecond}, {scan}), name};
  }
  sql::syntax::Names relation_names() override { return {}; }

  PlanPtr plan(const std::string& query) { return sql::analyze(sql::parse_query(query, {}), *this, {})->plan; }

  std::array<TablePtr, 2> tables{std::make_shared<EventStream>(), std::make_shared<EventStream>()};
};

std::vector<sql::Batch> batches_of(const PlanPtr& plan) { return sql::Query(context(), plan, {}, "test").collect(); }

Lines lines_of(const PlanPtr& plan) {
  Lines lines;
  for (const sql::Batch& batch : batches_of(plan)) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      std::string& line = lines.emplace_back();
      for (const sql::VectorPtr& column : batch.columns)
        line += (line.empty() ? "" : "|") + sql::to_text(sql::value_at(*column, row), column->type, {});
    }
  }
  return lines;
}

class MemoryStore final : public streaming::StateStore {
 public:
  Saved get(const std::string& name, const sql::Schema& schema) override {
    return tables.contains(name) ? tables.at(name) : Saved{sql::local_table(schema, {})};
  }
  Saved put(const std::string& name, const PlanPtr& plan) override {
    Saved saved;
    const std::vector<sql::Batch> batches = batches_of(plan);
    for (const sql::Batch& batch : batches) saved.rows += batch.rows;
    saved.table = sql::local_table(sql::schema_of(*plan), batches);
    rows_written += saved.rows;
    return tables[name] = saved;
  }
  void remove(const std::string& name) override { tables.erase(name); }

  std::map<std::string, Saved> tables;
  std::uint64_t rows_written = 0;
};

class RunningQuery {
 public:
  RunningQuery(const std::string& query, OutputMode mode) : plan(context(), catalog_.plan(query), mode) {}

  /// The new rows of `a` and `b`.
  Lines step(const std::array<TablePtr, 2>& rows) {
    std::vector<TablePtr> inputs;
    for (const streaming::StreamTablePtr& source : plan.sources())
      inputs.push_back(rows[source == catalog_.tables[0] ? 0 : 1]);
    Lines lines;
    outcome = plan.run(inputs, store, marks, options, [&lines](const PlanPtr& output) { lines = lines_of(output); });
    return lines;
  }

 private:
  EventCatalog catalog_;

 public:
  streaming::IncrementalPlan plan;
  MemoryStore store;
  streaming::Marks marks;
  sql::QueryOptions options;
  streaming::BatchOutcome outcome;
};

TablePtr events_where(const std::string& select) {
  return sql::local_table(event_schema(), batches_of(EventCatalog().plan(select)));
}

/// Batch n lies within the 10 seconds after 100 + 5n, so no row is late.
struct RandomEvents {
  int seed;
  int batch_rows;
  int keys;

  [[nodiscard]] TablePtr batches(int first, int end) const {
    return events_where(
        fmt::format("SELECT id, CAST(nullif(pmod(hash(id, {0}), {2}), 0) AS BIGINT), "
                    "timestamp_millis(100000 + id DIV {1} * 5000 + pmod(hash({0}, id), 10000)), "
                    "CAST(nullif(pmod(hash(id, {0}, 1), 10), 0) AS BIGINT) FROM range({3}, {4})",
                    seed, batch_rows, keys, first * batch_rows, end * batch_rows));
  }
};

/// Takes the watermark past all other rows.
TablePtr last_event() { return events_where("SELECT -1L, -1L, timestamp_seconds(100000), 5L"); }

/// In update mode, the last version of each row counts. Its first two columns tell it from the others.
void check_against_batch(const std::string& query, OutputMode mode, RandomEvents events, int batches) {
  CAPTURE(query, mode, events.batch_rows);
  const RandomEvents others{events.seed + 1, events.batch_rows, events.keys};
  RunningQuery running(query, mode);
  Lines found;
  std::map<std::string, std::string> versions;
  const auto step = [&](const std::array<TablePtr, 2>& rows) {
    const Lines lines = running.step(rows);
    if (mode == OutputMode::complete) found.clear();
    found.append_range(lines);
    for (const std::string& line : lines) versions[line.substr(0, line.find('|', line.find('|') + 1))] = line;
  };
  for (int batch = 0; batch < batches; ++batch) {
    // Now and then the sides come apart.
    if (batch % 3 == 1) step({events.batches(batch, batch + 1), nullptr});
    step({batch % 3 == 1 ? nullptr : events.batches(batch, batch + 1), others.batches(batch, batch + 1)});
  }
  if (mode == OutputMode::append) {
    step({last_event(), last_event()});
    if (running.plan.has_work_without_rows(running.marks)) step({});
    std::erase_if(found, [](const std::string& line) { return line.starts_with("-1"); });
  }
  if (mode == OutputMode::update) found.assign_range(versions | std::views::values);

  EventCatalog tables;
  tables.tables = {events.batches(0, batches), others.batches(0, batches)};
  const Lines expected = sorted(lines_of(tables.plan(query)));
  CHECK(!expected.empty());
  CHECK(found.size() == expected.size());
  const bool is_same = sorted(found) == expected;
  CHECK(is_same);
}

std::string range_join(std::string_view type, std::string_view columns = "a.id, b.id") {
  return fmt::format(
      "SELECT {} FROM a {} JOIN b ON a.k = b.k AND b.t BETWEEN a.t - INTERVAL 1 SECOND AND a.t + "
      "INTERVAL 7 SECONDS AND a.v > 1",
      columns, type);
}

constexpr std::string_view kWindowed =
    "SELECT window, k, count(*), sum(v), first(id), last(v) FROM a GROUP BY k, window(t, '20 seconds')";

TEST_CASE("a stream with no late rows gives what the batch query does") {
  using enum OutputMode;
  const RandomEvents events{1, 20, 6};
  for (const OutputMode mode : {append, update, complete}) {
    check_against_batch(std::string(kWindowed), mode, events, 6);
    check_against_batch(
        "SELECT window, k, count(v), max(v) FILTER (WHERE id % 2 = 0), avg(v) FROM (SELECT * FROM a "
        "UNION ALL SELECT * FROM b) GROUP BY k, window(t, '9 seconds', '3 seconds')",
        mode, events, 4);
  }
  for (const OutputMode mode : {append, complete})
    check_against_batch("SELECT session_window, k, count(*), sum(v) FROM a GROUP BY k, session_window(t, '2 seconds')",
                        mode, events, 6);
  check_against_batch(
      "SELECT k, v, count(*), collect_list(id), percentile(id, 0.5), approx_count_distinct(id) FROM raw "
      "GROUP BY ROLLUP (k, v) ORDER BY 3 DESC, 1, 2, 5 LIMIT 9",
      complete, events, 3);
  check_against_batch(
      "SELECT window, max(n) FROM (SELECT window AS w, count(*) AS n FROM a GROUP BY k, window(t, '5 seconds')) "
      "GROUP BY window(w, '10 seconds')",
      append, events, 5);
  check_against_batch(
      "SELECT * FROM (SELECT session_window AS s, count(*) FROM a GROUP BY k, session_window(t, '2 seconds')) "
      "WHERE s.end > timestamp_seconds(110)",
      append, events, 4);
  check_against_batch("SELECT DISTINCT k, v FROM raw", append, events, 4);
  check_against_batch("SELECT DISTINCT k, window(t, '7 seconds') FROM a", append, events, 5);
  check_against_batch("SELECT id FROM raw WHERE k IN (SELECT id FROM range(3)) AND v > (SELECT avg(id) FROM range(5))",
                      append, events, 2);
  check_against_batch("WITH c AS (SELECT * FROM raw WHERE v > 3) SELECT x.id, y.id FROM c x JOIN c y USING (k, v)",
                      append, events, 4);
  for (const std::string_view type : {"INNER", "LEFT", "RIGHT", "FULL"})
    check_against_batch(range_join(type), append, events, 5);
  check_against_batch(range_join("LEFT SEMI", "a.id"), append, events, 5);
}

TEST_CASE("so does a stream whose state is in several segments") {
  const RandomEvents events{2, 6000, 12'000};
  check_against_batch(std::string(kWindowed), OutputMode::append, events, 5);
  check_against_batch(std::string(kWindowed), OutputMode::update, events, 4);
  check_against_batch("SELECT DISTINCT k, window(t, '10 seconds') FROM a", OutputMode::append, events, 5);
  check_against_batch(range_join("LEFT"), OutputMode::append, events, 4);
}

TEST_CASE("a DataFrame groups by windows of time") {
  const sql::DataFrame times = sql::Session(context()).sql("SELECT timestamp_seconds(id * id) AS t FROM range(5)");
  const auto counts = [&times](const sql::Column& key, const std::string& name) {
    return times.group_by({key}).count().order_by({name + ".start"}).select({"count"}).collect<std::int64_t>();
  };
  CHECK(counts(sql::window("t", "8 seconds"), "window") == Numbers{3, 1, 1});
  CHECK(counts(sql::window("t", "16 seconds", "8 seconds").alias("w"), "w") == Numbers{3, 4, 2, 1});
  CHECK(counts(sql::session_window("t", "5 seconds"), "session_window") == Numbers{4, 1});
  const sql::DataFrame evens =
      times.group_by({sql::window("t", "8 seconds")}).pivot(sql::expr("second(t) % 2"), {0}).count();
  CHECK(sorted(evens.select({"0"}).filter("`0` > 0").collect<std::int64_t>()) == Numbers{1, 2});
}

// Spark applies the filter before it merges, and so loses the session's first row.
TEST_CASE("a filter on a session sees the merged one") {
  CHECK(lines_of(EventCatalog().plan(
            "SELECT n FROM (SELECT session_window AS s, count(*) AS n FROM range(2) GROUP BY "
            "session_window(timestamp_seconds(id), '2 seconds')) WHERE s.end > timestamp_seconds(2)")) == Lines{"2"});
}

TEST_CASE("a small batch does not rewrite a large state") {
  for (const char* const query : {"SELECT DISTINCT id FROM raw", "SELECT id, count(*) FROM raw GROUP BY id"}) {
    RunningQuery running(query, OutputMode::update);
    CHECK(running.step({RandomEvents{3, 20'000, 2}.batches(0, 1)}).size() == 20'000);
    running.store.rows_written = 0;
    const Lines lines = running.step({RandomEvents{3, 3, 2}.batches(6666, 6667)});
    CHECK(sorted(lines) == (lines.size() == 1 ? Lines{"20000"} : Lines{"19998|2", "19999|2", "20000|1"}));
    CHECK(running.store.rows_written <= 3);
  }
}

TEST_CASE("a watermark keeps state and marks from growing") {
  for (const std::string& query :
       {std::string(kWindowed), range_join("FULL"), std::string("SELECT DISTINCT t FROM a")}) {
    RunningQuery running(query, OutputMode::append);
    for (int batch = 0; batch < 20; ++batch) {
      const TablePtr rows = RandomEvents{4, 5, 3}.batches(batch, batch + 1);
      static_cast<void>(running.step({rows, rows}));
    }
    CHECK(running.store.tables.size() <= 4);
    CHECK(running.marks.size() <= 30);
    for (const auto& [name, saved] : running.store.tables) CHECK(saved.rows <= 35);
  }
}

TEST_CASE("a row is late by the watermark of the batch before, which is in milliseconds") {
  const auto at = [](std::string_view seconds) {
    return events_where(fmt::format(
        "SELECT 0L, 0L, timestamp_seconds(explode), 0L FROM (SELECT explode(array({})) AS explode)", seconds));
  };
  RunningQuery running("SELECT t, count(*) FROM a GROUP BY t", OutputMode::append);
  CHECK(running.step({at("20.0, 40.0009")}).empty());
  CHECK(running.outcome.input_rows == std::vector<std::uint64_t>{2});
  CHECK(running.outcome.latest_event == 40 * kSecond + 900);
  CHECK(running.plan.has_work_without_rows(running.marks));
  CHECK(sorted(running.step({at("20.0, 30.0005")})) == Lines{"1970-01-01 00:00:20|2"});
  CHECK(running.outcome.watermark == 30 * kSecond);
  CHECK_FALSE(running.plan.has_work_without_rows(running.marks));
  CHECK(running.step({at("20.0, 30.0, 30.0005")}).empty());
  CHECK(running.outcome.operators.at(0).late_rows == 2);
  CHECK(running.outcome.operators.at(0).rows == 2);
}

TEST_CASE("each batch has its own time and its own random numbers") {
  const TablePtr row = RandomEvents{5, 1, 2}.batches(0, 1);
  RunningQuery recent("SELECT t, unix_seconds(now()) FROM (SELECT t, count(*) FROM raw GROUP BY t) WHERE t > now()",
                      OutputMode::complete);
  recent.options.environment.now = 7 * kSecond;
  CHECK(recent.step({row}).at(0).ends_with("|7"));
  recent.options.environment.now = 1000 * kSecond;
  CHECK(recent.step({}).empty());

  for (const char* const query : {"SELECT uuid() FROM raw", "SELECT rand() FROM raw"}) {
    RunningQuery random(query, OutputMode::append);
    const streaming::Marks before = random.marks;
    const Lines first = random.step({row});
    CHECK(random.step({row}) != first);
    random.marks = before;
    CHECK(random.step({row}) == first);
  }
}

TEST_CASE("a query that cannot run incrementally is refused with the reason") {
  using enum OutputMode;
  const auto check = [](const std::string& query, OutputMode mode, const std::string& reason) {
    CAPTURE(query);
    CHECK_THROWS_WITH(RunningQuery(query, mode), ContainsSubstring(reason));
  };
  check("SELECT k, count(*) FROM a GROUP BY k", append, "must group by an event time");
  check("SELECT window.start, count(*) FROM raw GROUP BY window(t, '1 second')", append, "must group by an event time");
  check("SELECT * FROM a", complete, "needs an aggregation");
  check("SELECT * FROM a ORDER BY t", append, "sorting");
  check("SELECT * FROM a LIMIT 3", update, "a limit in update mode");
  check("SELECT * FROM a OFFSET 3", append, "an offset");
  check("SELECT * FROM a TABLESAMPLE (10 PERCENT)", append, "sampling");
  check("SELECT monotonically_increasing_id() FROM a", append, "would repeat its numbers");
  check("SELECT rank() OVER (ORDER BY t) FROM a", append, "OVER");
  check("SELECT count(DISTINCT k) FROM a", complete, "`count` with DISTINCT");
  check("SELECT max(n) FROM (SELECT count(*) AS n FROM a GROUP BY k)", complete, "after an aggregation");
  check("SELECT count(*) FROM a GROUP BY k, session_window(t, '1 second')", update, "cannot be updated");
  check("SELECT count(*) FROM a GROUP BY t, window(t, '1 second')", append, "two event times");
  check("SELECT id FROM a UNION ALL SELECT id FROM range(3)", append, "a union with a table");
  check("SELECT count(*) FROM a UNION ALL SELECT id FROM b", complete, "aggregated and other rows");
  check("SELECT * FROM range(3) LEFT JOIN a USING (id)", append, "a table on the left");
  check("SELECT id FROM range(3) EXCEPT SELECT id FROM a", append, "a table on the left");
  check("SELECT * FROM a WHERE id IN (SELECT id FROM b)", append, "a subquery");
  check("SELECT * FROM a JOIN b ON a.id < b.id", append, "no equality");
  check("SELECT * FROM a JOIN b USING (id)", update, "use append mode");
  check("SELECT * FROM a LEFT JOIN b ON a.k = b.k AND b.t > a.t", append, "keeps its rows for ever");
  check(range_join("ANTI", "a.id"), append, "only inner, outer and semi");
  CHECK_THROWS_WITH(lines_of(EventCatalog().plan("SELECT * FROM a")), ContainsSubstring("writeStream"));
}

TEST_CASE("a signature changes with the state that is kept, and with nothing else") {
  const auto signature = [](std::string_view items, std::string_view rest) {
    return RunningQuery(fmt::format("SELECT {} FROM a {}", items, rest), OutputMode::update).plan.signature();
  };
  const std::string counts = signature("count(*)", "GROUP BY window(t, '1 second')");
  CHECK(counts == signature("1 + count(*) AS n", "WHERE v > 2 GROUP BY window(t, '1 second')"));
  CHECK(signature("sum(v)", "") != signature("sum(id)", ""));
  CHECK(signature("count(*)", "GROUP BY k") != signature("count(*)", "GROUP BY v"));
  CHECK(counts != signature("count(*)", "GROUP BY window(t, '1 second', '1 second', '1 millisecond')"));
  CHECK(counts != signature("sum(v)", "GROUP BY window(t, '1 second')"));
  CHECK(counts != signature("count(*)", "GROUP BY window(t, '2 seconds')"));
  CHECK(counts != signature("count(*)", "GROUP BY k, window(t, '1 second')"));
}

// Checkpoints hold these. If one changes, raise kAggregateStateFormat.
TEST_CASE("the states of aggregate functions are as they were") {
  const auto state = [](std::string_view call) {
    PlanPtr plan = EventCatalog().plan(fmt::format("SELECT {} FROM VALUES (1, 'x'), (3, 'y') AS t(n, s)", call));
    while (plan->as<sql::node::Aggregate>() == nullptr) plan = plan->inputs[0];
    const sql::ExprPtr made = sql::state_of(plan->as<sql::node::Aggregate>()->aggregations[0].call, {});
    const sql::Attribute column = sql::new_attribute("state", made->type);
    const PlanPtr states = sql::make_plan(sql::node::Aggregate{{}, {{column, made}}}, plan->inputs);
    const bool is_sketch = made->type.child().is(sql::TypeId::binary);
    const sql::ExprPtr shown =
        is_sketch ? sql::bind_call("hash", {sql::reference(column)}, {}) : sql::reference(column);
    return fmt::format("{} {}", made->type.name(),
                       lines_of(sql::make_plan(sql::node::Project{{sql::named("", shown)}}, {states}))[0]);
  };
  CHECK(sql::kAggregateStateFormat == 1);
  const std::map<std::string, std::string> layouts{
      {"count(n)", "struct<s0:bigint> {2}"},
      {"sum(n)", "struct<s0:bigint> {4}"},
      {"avg(n)", "struct<s0:decimal(38,0),s1:bigint> {4, 2}"},
      {"sum(n * 1.5)", "struct<s0:decimal(38,0)> {60}"},
      {"min(s)", "struct<s0:string> {x}"},
      {"max(n)", "struct<s0:int> {3}"},
      {"first(s)", "struct<s0:string,s1:boolean> {x, true}"},
      {"max_by(s, n)", "struct<s0:string,s1:int> {y, 3}"},
      {"bit_or(n)", "struct<s0:int> {3}"},
      {"stddev(n)", "struct<s0:double,s1:double,s2:double> {2.0, 2.0, 2.0}"},
      {"kurtosis(n)", "struct<s0:double,s1:double,s2:double,s3:double,s4:double> {2.0, 2.0, 2.0, 0.0, 2.0}"},
      {"corr(n, -n)",
       "struct<s0:double,s1:double,s2:double,s3:double,s4:double,s5:double> {2.0, 2.0, -2.0, 2.0, -2.0, 2.0}"},
      {"collect_list(s)", "struct<s0:array<struct<0:string>>> {[{x}, {y}]}"},
      {"collect_set(s)", "struct<s0:array<struct<value:string,count:bigint>>> {[{x, 1}, {y, 1}]}"},
      {"median(n)", "struct<s0:array<struct<0:double>>> {[{1.0}, {3.0}]}"},
      {"mode(n)", "struct<s0:array<struct<value:int,count:bigint>>> {[{1, 1}, {3, 1}]}"},
      {"approx_count_distinct(s)", "struct<s0:binary> -744184774"},
      {"approx_percentile(n, 0.5)", "struct<s0:binary> -432102434"}};
  for (const auto& [call, layout] : layouts) CHECK(call + ": " + state(call) == call + ": " + layout);
}

}  // namespace
}  // namespace sluice::test::incremental
