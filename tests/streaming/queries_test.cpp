// Sinks, checkpoints, and the life of a streaming query.
#include <atomic>

#include "streaming/folders.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using sql::DataFrame;
using streaming::StreamingQuery;

std::uintmax_t bytes_under(const std::string& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return bytes;
}

TEST_CASE("files of each format gain each row once, and are a stream themselves", "[streams]") {
  for (const std::string format : {"parquet", "orc", "arrow", "csv", "json", "hdf5"}) {
    CAPTURE(format);
    const StreamFolders at;
    const auto run = [&] {
      const DataFrame rows = at.reader().load(at.path("in")).select_expr({"id", "id % 2 AS odd"});
      at.resumable(rows).format(format).partition_by({"odd"}).start(at.path("out")).await_termination();
    };
    at.place("a", "0\n1\n2\n");
    run();
    const StreamingQuery downstream = at.watch(at.reader(format).load(at.path("out")));
    at.place("b", "3\n");
    run();
    run();
    CHECK(at.seen(downstream) == numbers(0, 4));
    CHECK(
        sorted(at.session.read().format(format).schema("id BIGINT, odd BIGINT").load(at.path("out")).collect<Pair>()) ==
        std::vector<Pair>{{0, 0}, {1, 1}, {2, 0}, {3, 1}});
  }
}

TEST_CASE("files that were committed but could not be moved are moved by the next run", "[streams]") {
  const StreamFolders at;
  const auto run = [&at] {
    const DataFrame rows = at.reader().load(at.path("in")).select_expr({"id", "id AS part"});
    at.resumable(rows).partition_by({"part"}).start(at.path("out")).await_termination();
  };
  at.place("a", "1\n2\n3\n");
  at.folder.write("out/part=2", "in the way");
  CHECK_THAT(error_of(run), ContainsSubstring("part=2"));
  fs::remove(at.path("out/part=2"));
  run();
  CHECK(sorted(at.session.read().parquet(at.path("out")).select({"id"}).collect<std::int64_t>()) == numbers(1, 4));
}

TEST_CASE("a function gets an interrupted batch again, with the same id and rows", "[streams]") {
  const StreamFolders at;
  std::vector<std::pair<std::int64_t, Numbers>> calls;
  const auto run = [&] {
    at.resumable(at.reader().load(at.path("in")))
        .for_each_batch([&calls](const DataFrame& rows, std::int64_t batch) {
          calls.emplace_back(batch, rows.collect<std::int64_t>());
          if (calls.size() == 1) throw std::runtime_error("the database is down");
        })
        .start()
        .await_termination();
  };
  at.place("a", "1\n");
  CHECK_THAT(error_of(run), ContainsSubstring("[STREAM_FAILED]") && ContainsSubstring("the database is down"));
  at.place("b", "2\n");
  run();
  CHECK(calls == decltype(calls){{0, {1}}, {0, {1}}, {1, {2}}});
}

TEST_CASE("state outlives a query, small or large, and old files are removed", "[streams]") {
  const std::int64_t keys = GENERATE(10, 40'000);
  const StreamFolders at;
  const DataFrame totals = at.session.read_stream()
                               .format("rate-micro-batch")
                               .option("rowsPerBatch", keys)
                               .load()
                               .group_by({sql::col("value") % keys})
                               .count();
  std::vector<std::uintmax_t> sizes;
  for (std::int64_t run = 1; run <= 4; ++run) {
    const StreamingQuery query =
        at.resumable(totals).output_mode("complete").format("memory").query_name("totals").start();
    query.await_termination();
    CHECK(at.session.sql("SELECT count, count(*) FROM totals GROUP BY 1").collect<Pair>() ==
          std::vector<Pair>{{run, keys}});
    CHECK(query.last_progress()->batch_id == run - 1);
    CHECK(std::cmp_equal(query.last_progress()->state_operators.at(0).rows, keys));
    sizes.push_back(bytes_under(at.path("checkpoint")));
  }
  CHECK(fs::is_empty(at.path("checkpoint/state")) == (keys == 10));
  CHECK(sizes[3] < sizes[1] * 5 / 4);
}

TEST_CASE("a checkpoint is refused to a second query, to another query, and if it is damaged", "[streams]") {
  const StreamFolders at;
  const DataFrame ids = at.reader().load(at.path("in"));
  const auto start = [&at](const DataFrame& rows) {
    return at.resumable(rows).trigger({}).output_mode("update").format("noop").start();
  };
  at.place("a", "1\n");
  std::string id;
  {
    const StreamingQuery first = start(ids.group_by({"id"}).count());
    first.process_all_available();
    id = first.id();
    CHECK_THAT(error_of([&] { return start(ids.group_by({"id"}).count()); }),
               ContainsSubstring("Another query is running"));
  }
  CHECK(start(ids.group_by({"id"}).count()).id() == id);
  CHECK_THAT(error_of([&] { return start(ids.distinct()); }), ContainsSubstring("keeps other state"));
  CHECK_THAT(error_of([&] { return start(at.reader().load(at.path("in/*.csv")).group_by({"id"}).count()); }),
             ContainsSubstring("and this one reads csv"));
  fs::resize_file(at.path("checkpoint/commit"), 40);
  CHECK_THAT(error_of([&] { return start(ids.group_by({"id"}).count()); }), ContainsSubstring("is damaged"));
}

TEST_CASE("a memory sink shows whole batches while its query runs, which ends with its last handle", "[streams]") {
  const StreamFolders at;
  const auto manager = at.session.streams();
  std::atomic<int> ends = 0;
  const auto listener = manager.add_listener([&ends](const streaming::QueryEvent& event) {
    ends += event.kind == streaming::QueryEvent::Kind::terminated ? 1 : 0;
  });
  {
    const DataFrame ticks = at.session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 7).load();
    const StreamingQuery query = at.watch(ticks);
    CHECK_THAT(error_of([&] { return at.watch(ticks); }), ContainsSubstring("already active"));
    for (std::int64_t rows = 0; rows < 70;) {
      rows = at.session.table("seen").count();
      REQUIRE(rows % 7 == 0);
      REQUIRE(query.is_active());
    }
    CHECK(manager.get(query.id())->run_id() == query.run_id());
    CHECK_FALSE(manager.await_any_termination(1ms));
    CHECK(query.recent_progress().front().input_rows == 7);
  }
  CHECK(manager.active().empty());
  CHECK(manager.await_any_termination());
  CHECK(ends == 1);
}

TEST_CASE("a stream goes into a table and out of it", "[streams]") {
  const StreamFolders at;
  at.session.set("spark.sql.warehouse.dir", at.path("warehouse"));
  at.place("a", "1\n2\n");
  const StreamingQuery query = at.resumable(at.reader().load(at.path("in")).select_expr({"id % 2 AS odd", "id"}))
                                   .trigger({})
                                   .partition_by({"odd"})
                                   .to_table("t");
  const StreamingQuery reading = at.watch(at.session.read_stream().table("t"));
  at.place("b", "3\n");
  query.process_all_available();
  CHECK(at.seen(reading) == numbers(1, 4));
  CHECK(at.session.sql("SELECT sum(id) FROM t WHERE odd = 1").collect<std::int64_t>() == Numbers{4});
}

TEST_CASE("what cannot work is refused at the start", "[streams]") {
  const StreamFolders at;
  const DataFrame ids = at.reader().load(at.path("in"));
  const auto refuses = [](const std::string& cause, auto action) {
    CHECK_THAT(error_of(action), ContainsSubstring(cause));
  };
  refuses("no folder", [&] { return at.reader().load(at.path("nowhere")); });
  refuses("give a schema", [&] { return at.session.read_stream().json(at.path("in")); });
  refuses("maxFilesPerTrigger", [&] { return at.reader().option("maxFilesPerTrigger", 0).load(at.path("in")); });
  refuses("kafka", [&] { return at.session.read_stream().format("kafka").load(); });
  refuses("must be TIMESTAMP", [&] { return ids.with_watermark("id", "1 second"); });
  refuses("length of time", [&] { return ids.with_watermark("id", "-1 second"); });
  refuses("needs a checkpoint", [&] { return ids.write_stream().start(at.path("out")); });
  refuses("needs a query name", [&] { return ids.write_stream().format("memory").start(); });
  refuses("mode append", [&] { return at.resumable(ids).output_mode("update").start(at.path("out")); });
  refuses("Only a stream", [&] { return at.session.range(1).write_stream().format("noop").start(); });
  CHECK_FALSE(fs::exists(at.path("out")));
  CHECK_FALSE(fs::exists(at.path("checkpoint")));
}

}  // namespace
}  // namespace sluice::test
