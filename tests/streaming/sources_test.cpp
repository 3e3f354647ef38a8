// Folders as streams, above all with files that are still being written.
#include <hdf5.h>

#include <random>
#include <set>
#include <sluice/io/hdf5_library.hpp>
#include <sluice/streaming/input/seen_files.hpp>

#include "streaming/folders.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using streaming::StreamingQuery;

/// The bytes of a file with the ids from 0 to 99.
std::string file_in(const StreamFolders& at, const std::string& format) {
  at.session.range(0, 100, Partitions{1}).write().format(format).save(at.path(format));
  for (const auto& entry : fs::directory_iterator(at.path(format))) {
    std::ifstream file(entry.path(), std::ios::binary);
    if (entry.file_size() > 0) return {std::istreambuf_iterator<char>(file), {}};
  }
  return {};
}

TEST_CASE("a file that its writer has open is read only once it is closed", "[streams]") {
  for (const std::string format : {"csv", "json", "parquet", "orc", "arrow", "hdf5"}) {
    CAPTURE(format);
    const StreamFolders at;
    const std::string bytes = file_in(at, format);
    const std::size_t half = format == "csv" ? bytes.find('\n', 100) + 1 : bytes.size() / 2;
    const StreamingQuery query = at.watch(at.reader(format).load(at.path("in")));
    std::ofstream file(at.path("in/one"), std::ios::binary);
    file << bytes.substr(0, half) << std::flush;
    CHECK(at.seen(query).empty());
    file << bytes.substr(half);
    file.close();
    CHECK(at.seen(query) == numbers(0, 100));
  }
}

TEST_CASE("a file that lacks its end is left alone, though no writer can be seen", "[streams]") {
  for (const std::string format : {"json", "parquet", "orc", "arrow", "hdf5"}) {
    CAPTURE(format);
    const StreamFolders at;
    const std::string bytes = file_in(at, format);
    at.folder.write("in/one", bytes.substr(0, bytes.size() - 9));
    const StreamingQuery query = at.watch(at.reader(format).option("longestPause", "1 hour").load(at.path("in")));
    CHECK(at.seen(query).empty());
    std::ofstream(at.path("in/one"), std::ios::binary | std::ios::app) << bytes.substr(bytes.size() - 9);
    CHECK(at.seen(query) == numbers(0, 100));
  }
}

TEST_CASE("an HDF5 file that is flushed but open is not read, as seen from any node", "[streams]") {
  const bool remote = GENERATE(false, true);
  const H5F_libver_t version = GENERATE(H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
  const StreamFolders at;
  std::optional<io::Hdf5Lock> lock(std::in_place);
  const io::Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_libver_bounds(access.id(), version, H5F_LIBVER_LATEST);
  const hid_t file = H5Fcreate(at.path("in/one.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access.id());
  const hsize_t rows = 3;
  const io::Hdf5Handle space(H5Screate_simple(1, &rows, nullptr));
  const hid_t ids = H5Dcreate2(file, "id", H5T_NATIVE_INT64, space.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  REQUIRE(H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0);
  lock.reset();
  const StreamingQuery query =
      at.watch(at.reader("hdf5").option("remoteWriters", remote).option("settleTime", "0 seconds").load(at.path("in")));
  CHECK(at.seen(query).empty());

  lock.emplace();
  H5Dwrite(ids, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers(1, 4).data());
  H5Dclose(ids);
  H5Fclose(file);
  lock.reset();
  CHECK(at.seen(query) == numbers(1, 4));
}

TEST_CASE("where writers cannot be seen, a file must settle, unless it was put in place", "[streams]") {
  const StreamFolders at;
  const auto stream = at.reader().option("remoteWriters", true).option("settleTime", "1 hour").load(at.path("in"));
  const StreamingQuery query = at.watch(stream);
  at.folder.write("in/growing", "1\n");
  fs::last_write_time(at.folder.write("old", "2\n"), fs::file_time_type::clock::now() - 1min);
  fs::rename(at.path("old"), at.path("in/placed"));
  while (!query.last_progress()) REQUIRE_FALSE(query.process_all_available(20ms));
  CHECK(at.session.table("seen").collect<std::int64_t>() == Numbers{2});
  fs::last_write_time(at.path("in/growing"), fs::file_time_type::clock::now() - 2h);
  CHECK(at.seen(query) == Numbers{1, 2});
}

TEST_CASE("a file does not overtake an older one that is settling", "[streams]") {
  const StreamFolders at;
  const StreamingQuery query = at.watch(at.reader().option("settleTime", "1 hour").load(at.path("in")));
  CHECK(at.seen(query).empty());
  std::ofstream(at.path("in/1")) << "1\n";
  fs::rename(at.folder.write("newer", "2\n"), at.path("in/2"));
  CHECK_FALSE(query.process_all_available(200ms));
  CHECK_FALSE(query.last_progress());
  fs::last_write_time(at.path("in/1"), fs::file_time_type::clock::now() - 2h);
  CHECK(at.seen(query) == Numbers{1, 2});
}

TEST_CASE("a file that is there at the start must settle too", "[streams]") {
  const StreamFolders at;
  std::ofstream(at.path("in/one")) << "1";
  const StreamingQuery query = at.watch(at.reader().load(at.path("in")));
  CHECK_FALSE(query.await_termination(200ms));
  std::ofstream(at.path("in/one"), std::ios::app) << "2\n";
  CHECK(at.seen(query) == Numbers{12});
}

TEST_CASE("a one-off trigger waits for a file to settle, and leaves one that keeps growing", "[streams]") {
  const StreamFolders at;
  const auto start = [&at](const auto& reader, streaming::Trigger trigger) {
    return reader.load(at.path("in")).write_stream().format("noop").trigger(trigger).start();
  };
  std::ofstream(at.path("in/log")) << "1\n";
  const StreamingQuery growing = start(at.reader().option("settleTime", "1 hour"), streaming::Trigger::available_now());
  while (!growing.await_termination(20ms)) std::ofstream(at.path("in/log"), std::ios::app) << "1\n";
  CHECK_FALSE(growing.last_progress());

  fs::last_write_time(at.path("in/log"), fs::file_time_type::clock::now() - 1h);
  std::ofstream(at.path("in/fresh")) << "2\n";
  const StreamingQuery once = start(at.reader(), streaming::Trigger::once());
  once.await_termination();
  CHECK(once.last_progress()->input_rows == fs::file_size(at.path("in/log")) / 2 + 1);
}

TEST_CASE("a stream is grouped by the names of its files", "[streams]") {
  const StreamFolders at;
  at.place("1", "5\n5\n");
  at.place("2", "5\n");
  const auto counts =
      at.reader().load(at.path("in")).group_by({sql::expr("bigint(right(input_file_name(), 1))")}).count();
  counts.write_stream().output_mode("complete").format("memory").query_name("counts").start().process_all_available();
  CHECK(sorted(at.session.table("counts").collect<Pair>()) == std::vector<Pair>{{1, 2}, {2, 1}});
}

TEST_CASE("a corrupt file fails the query, which goes on once it is removed", "[streams]") {
  const StreamFolders at;
  const std::string bytes = file_in(at, "parquet");
  const auto run = [&at] {
    const auto stream = at.reader("parquet").option("longestPause", "0 seconds").load(at.path("in"));
    at.resumable(stream).start(at.path("out")).await_termination();
  };
  at.place("good", bytes);
  at.place("bad", "no Parquet at all");
  CHECK_THAT(error_of(run),
             ContainsSubstring("STREAM_FAILED") && ContainsSubstring("in/bad': it is not in the format"));
  at.folder.write("in/bad", bytes.substr(0, 50));
  CHECK_THAT(error_of(run), ContainsSubstring("in/bad': it") && ContainsSubstring("unfinished"));
  fs::remove(at.path("in/bad"));
  run();
  CHECK(at.session.read().parquet(at.path("out")).count() == 100);
}

TEST_CASE("a file that changes after it was read is an error, in that run or the next", "[streams]") {
  const StreamFolders at;
  at.place("log", "1\n");
  const StreamingQuery query = at.watch(at.reader().load(at.path("in")));
  at.resumable(at.reader().load(at.path("in"))).format("noop").start().await_termination();
  CHECK(at.seen(query) == Numbers{1});
  std::ofstream(at.path("in/log"), std::ios::app) << "2\n";
  CHECK_THAT(error_of([&] { query.process_all_available(); }), ContainsSubstring("in/log' has changed"));
  const auto again = [&](bool ignores) {
    at.resumable(at.reader().option("ignoreChangedFiles", ignores).load(at.path("in")))
        .format("noop")
        .start()
        .await_termination();
  };
  CHECK_THAT(error_of([&] { again(false); }), ContainsSubstring("in/log' has changed"));
  again(true);
}

TEST_CASE("files come oldest first, or latest first, so many to a batch", "[streams]") {
  const bool latest_first = GENERATE(false, true);
  const StreamFolders at;
  for (int id = 0; id < 5; ++id) {
    const std::string file = at.folder.write(fmt::format("in/{}", id * 3 % 5), fmt::format("{}\n", id));
    fs::last_write_time(file, fs::file_time_type::clock::now() - 1h + id * 1min);
  }
  std::vector<Numbers> batches;
  at.resumable(at.reader().option("maxFilesPerTrigger", 2).option("latestFirst", latest_first).load(at.path("in")))
      .for_each_batch(
          [&](const sql::DataFrame& rows, std::int64_t) { batches.push_back(sorted(rows.collect<std::int64_t>())); })
      .start()
      .await_termination();
  CHECK(batches ==
        (latest_first ? std::vector<Numbers>{{3, 4}, {1, 2}, {0}} : std::vector<Numbers>{{0, 1}, {2, 3}, {4}}));
}

TEST_CASE("globs and partition folders take in what appears later", "[streams]") {
  const bool remote = GENERATE(false, true);
  const StreamFolders at;
  auto reader = at.session.read_stream().option("remoteWriters", remote).option("settleTime", "0 seconds");
  const StreamingQuery globbed = at.watch(reader.schema("id BIGINT").csv(at.path("in/*/{a,b}*.csv")));
  const StreamingQuery all =
      reader.schema("step INT, id BIGINT").csv(at.path("in")).write_stream().format("memory").query_name("all").start();
  CHECK(at.seen(globbed).empty());
  for (const auto& [name, bytes] : {std::pair{"step=1/a.csv", "1\n"},
                                    {"step=1/c.csv", "2\n"},
                                    {"step=2/b.csv", "3\n"},
                                    {"step=2/b2.csv.tmp", "4\n"},
                                    {"_hidden/a.csv", "5\n"}})
    at.place(name, bytes);
  at.folder.write("whole/a.csv", "6\n");
  fs::rename(at.path("whole"), at.path("in/step=3"));
  CHECK(at.seen(globbed) == Numbers{1, 3, 6});
  all.process_all_available();
  CHECK(sorted(at.session.table("all").collect<Pair>()) == std::vector<Pair>{{1, 1}, {1, 2}, {2, 3}, {3, 6}});
}

TEST_CASE("a stream follows a table that appends replace the folder of", "[streams]") {
  const StreamFolders at;
  const auto append = [&at](std::int64_t first) {
    at.session.range(first, first + 10, Partitions{2}).write().mode("append").parquet(at.path("table"));
  };
  append(0);
  const StreamingQuery query = at.watch(at.session.read_stream().parquet(at.path("table")));
  for (const std::int64_t first : {10, 20}) {
    append(first);
    CHECK(at.seen(query) == numbers(0, first + 10));
  }
}

TEST_CASE("the rate sources count on from their checkpoints", "[streams]") {
  const StreamFolders at;
  const auto stream = at.session.read_stream().format("rate-micro-batch").option("rowsPerBatch", 2).load();
  for (int run = 0; run < 2; ++run)
    at.resumable(stream.select_expr({"value", "unix_seconds(timestamp) AS second"}))
        .start(at.path("out"))
        .await_termination();
  CHECK(sorted(at.session.read().parquet(at.path("out")).collect<Pair>()) ==
        std::vector<Pair>{{0, 0}, {1, 0}, {2, 1}, {3, 1}});

  const auto ticks = at.session.read_stream().format("rate").option("rowsPerSecond", 4).load();
  const StreamingQuery query = at.watch(ticks.select_expr({"value", "unix_millis(timestamp)"}));
  while (!query.last_progress()) REQUIRE_FALSE(query.await_termination(20ms));
  const auto rows = sorted(at.session.table("seen").collect<Pair>());
  REQUIRE(rows.size() % 4 == 0);
  for (std::int64_t value = 0; const Pair& row : rows) {
    CHECK(row == Pair{value, rows[0].second + 250 * value});
    ++value;
  }
}

TEST_CASE("the set of files that were read is exact, and stays small for numbered names", "[streams]") {
  std::mt19937 random(1);
  const auto name_of = [](unsigned number) { return fmt::format("run7/snap_{:04}.{}.h5", number / 3 * 5, number % 3); };
  streaming::SeenFiles seen;
  std::set<std::string> model;
  while (model.size() < 600) {
    const std::string name = name_of(static_cast<unsigned>(random() % 600));
    REQUIRE(seen.contains(name) == model.contains(name));
    if (model.insert(name).second) seen.add({name, 1, 1});
    REQUIRE_FALSE(seen.contains(fmt::format("run7/snap_{:04}.0.h5", 1 + random() % 200 * 5)));
  }
  const std::size_t early = serial::to_bytes(seen).size();
  for (unsigned number = 600; number < 6000; ++number) seen.add({name_of(number), 1, 1});
  CHECK(serial::to_bytes(seen).size() == early);
  CHECK_FALSE(seen.has_changed({name_of(0), 1, 1}));
  CHECK(seen.has_changed({name_of(0), 1, 2}));
}

}  // namespace
}  // namespace sluice::test
