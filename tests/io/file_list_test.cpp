#include "sluice/io/file_list.hpp"

#include <sys/stat.h>

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"

namespace sluice::test {
namespace {
namespace fs = std::filesystem;

Strings listed_names(const TempFolder& folder, Strings patterns) {
  for (std::string& pattern : patterns) pattern = folder.path() / pattern;
  Strings names;
  for (const io::InputFile& file : io::list_files(patterns)) {
    names.push_back(fs::path(file.path).lexically_relative(folder.path()));
  }
  return names;
}

TEST_CASE("a folder is listed recursively in natural order, without hidden names") {
  const TempFolder folder;
  for (const char* name : {"part-10", "part-2", "_SUCCESS", ".crc", "day10/a", "day9/b", "_temporary/c"}) {
    folder.write(fs::path("in") / name, "x");
  }
  const Strings expected{"in/day9/b", "in/day10/a", "in/part-2", "in/part-10"};
  CHECK(listed_names(folder, {"in"}) == expected);
  CHECK(listed_names(folder, {"in/"}) == expected);
  CHECK(listed_names(folder, {"in/*"}) == expected);
  CHECK(listed_names(folder, {"in/*/"}) == Strings{"in/day9/b", "in/day10/a"});
  CHECK(listed_names(folder, {"in/_SUCCESS", "in/_t*"}) == Strings{"in/_SUCCESS", "in/_temporary/c"});
}

TEST_CASE("patterns keep their order, and an existing path is not a glob") {
  const TempFolder folder;
  for (const char* name : {"a1", "a2", "a[1]", "b1"}) folder.write(name, "x");
  CHECK(listed_names(folder, {"b?", "a[12]"}) == Strings{"b1", "a1", "a2"});
  CHECK(listed_names(folder, {"{b1,a1,b*,missing/*}"}) == Strings{"a1", "b1"});
  CHECK(listed_names(folder, {"a[1]"}) == Strings{"a[1]"});
}

TEST_CASE("a listed file has its size and an absolute path") {
  const TempFolder folder;
  const io::InputFile file = io::describe_file(fs::relative(folder.write("five", "12345")));
  CHECK(fs::path(file.path).is_absolute());
  CHECK(file.size == 5);
}

TEST_CASE("input that is missing or has no true size is refused") {
  const TempFolder folder;
  const auto listing_error = [&](const char* name) { return error_of([&] { return listed(folder.path() / name); }); };
  CHECK(mentions(listing_error("absent"), "absent': No such file"));
  CHECK(mentions(listing_error("*.txt"), "no file matches"));
  CHECK(mentions(listing_error("absent/*.txt"), "no file matches"));
  CHECK_THROWS_AS(listed(""), UsageError);

  REQUIRE(::mkfifo((folder.path() / "fifo").c_str(), 0600) == 0);
  CHECK(mentions(listing_error("fifo"), "it is a pipe"));
  CHECK(mentions(error_of([] { return listed("/proc/self/status"); }), "unknown size"));

  fs::create_directory(folder.path() / "cycle");
  fs::create_directory_symlink(".", folder.path() / "cycle/self");
  CHECK(mentions(listing_error("cycle"), "symbolic links"));
}

}  // namespace
}  // namespace sluice::test
