// What the tests of sources and sinks share.
#pragma once
#include <fmt/format.h>

#include <sluice/sql.hpp>
#include <thread>

#include "support/jobs.hpp"

namespace sluice::test {

/// A session, and a folder in which `in` is a stream's source.
struct StreamFolders {
  StreamFolders() { std::filesystem::create_directory(path("in")); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder.path() / name; }
  [[nodiscard]] streaming::DataStreamReader reader(const std::string& format = "csv") const {
    return session.read_stream().format(format).schema("id BIGINT");
  }
  /// By renaming a file that is not brand new, so that even a query that starts later can tell.
  void place(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories(std::filesystem::path(path("in/" + name)).parent_path());
    const std::string draft = folder.write("draft", bytes);
    std::filesystem::last_write_time(draft, std::filesystem::file_time_type::clock::now() - std::chrono::seconds(1));
    std::filesystem::rename(draft, path("in/" + name));
  }
  /// Into the view `seen`.
  static streaming::StreamingQuery watch(const sql::DataFrame& stream) {
    return stream.write_stream().format("memory").query_name("seen").start();
  }
  [[nodiscard]] Numbers seen(const streaming::StreamingQuery& query) const {
    REQUIRE(query.process_all_available(std::chrono::minutes(2)));
    return sorted(session.table("seen").select({"id"}).collect<std::int64_t>());
  }
  [[nodiscard]] streaming::DataStreamWriter resumable(const sql::DataFrame& stream) const {
    return stream.write_stream()
        .option("checkpointLocation", path("checkpoint"))
        .trigger(streaming::Trigger::available_now());
  }

  TempFolder folder;
  sql::Session session{context()};
};

}  // namespace sluice::test
