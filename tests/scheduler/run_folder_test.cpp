#include "sluice/scheduler/run_folder.hpp"

#include "io/helpers.hpp"
#include "sluice/io/record_file.hpp"
#include "sluice/serial/codec.hpp"

namespace sluice::test {
namespace {
using namespace std::string_literals;
using scheduler::RunFolder;

TEST_CASE("an entry of format 1 opens") {
  const TempFolder folder;
  const RunFolder run(folder.path(), {"job", {"-x"}, 7, {}});
  const std::string payload = "\3job\1\2-x\7\0\0\0\0\0\0\0"s + "\1\2/a\5\0\0\0\0\0\0\0\6\0\0\0\0\0\0\0"s + "\1z";
  io::write_record_file(run.path() / "entry", std::as_bytes(std::span(payload)));
  const auto entry = run.read("entry", "the entry");
  REQUIRE(entry);
  CHECK(entry->identity.inputs == std::vector<io::InputFile>{{"/a", 5, 6}});
  CHECK(serial::from_bytes<char>(entry->body) == 'z');
  CHECK(run.change_since(entry->identity, RunFolder::NewInputs::count) == "the input /a is gone");
}

TEST_CASE("an input that the earlier run had not opened is a change") {
  const TempFolder folder;
  RunFolder run(folder.path(), {"job", {}, 7, {}});
  const scheduler::Identity earlier = run.identity();
  const io::InputFile file = io::describe_file(folder.write("more", "rows"));
  run.inherit_inputs({&file, 1});
  CHECK_FALSE(run.change_since(earlier, RunFolder::NewInputs::count));
  run.add_inputs({&file, 1});
  CHECK(run.change_since(earlier, RunFolder::NewInputs::count) == "the input " + file.path + " is new");
}

TEST_CASE("any name stays one file within the folder") {
  CHECK(scheduler::as_file_name("../a b%") == "%2E.%2Fa%20b%25");
  CHECK_THROWS_AS(scheduler::as_file_name(""), UsageError);
  CHECK_THROWS_AS(scheduler::as_file_name(std::string(201, 'a')), UsageError);
}

}  // namespace
}  // namespace sluice::test
