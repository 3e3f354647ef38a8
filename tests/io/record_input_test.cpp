#include "sluice/io/record_input.hpp"

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"

namespace sluice::test {
namespace {

TEST_CASE("records arrive whole, aligned and in order, however they are split") {
  std::mt19937 random(4);
  for (const std::size_t record_size : {1, 100, 300'000}) {
    const TempFolder folder;
    const std::string expected = random_text(random, 900'000, "\x1F\x8B\r\nabc");
    folder.write("1", expected.substr(0, 600'000));
    folder.write("2", "");
    folder.write("3", expected.substr(600'000));
    for (const std::size_t count : {1, 2, 7, 50}) {
      CAPTURE(record_size, count);
      std::string seen;
      std::uint64_t bytes = 0;
      for (const io::Split& split : io::plan_record_splits(listed(folder.path()), record_size, {.exactly = count})) {
        bytes += io::read_records(split, record_size, [&](std::span<const std::byte> piece) {
          CHECK(piece.size() % record_size == 0);
          CHECK(reinterpret_cast<std::uintptr_t>(piece.data()) % 64 == 0);
          seen.append(reinterpret_cast<const char*>(piece.data()), piece.size());
        });
      }
      CHECK((seen == expected));
      CHECK(bytes == expected.size());
    }
  }
}

TEST_CASE("a file that is not whole records is refused") {
  const TempFolder folder;
  const auto files = listed(folder.write("odd.bin", std::string(237, 'x')));
  const std::string error = error_of([&] { return io::plan_record_splits(files, 100, {}); });
  CHECK(mentions(error, "odd.bin"));
  CHECK(mentions(error, "37 left over"));
  CHECK_THROWS_AS(io::plan_record_splits(files, 0, {}), UsageError);
  CHECK_THROWS_AS(io::plan_record_splits(listed(folder.write("packed.gz", "1234")), 4, {}), FileError);
}

TEST_CASE("a record file that shrinks during the read is an error") {
  const TempFolder folder;
  const std::string path = folder.write("records", std::string(1'000'000, 'x'));
  const io::Split split = io::plan_record_splits(listed(path), 100, {}).front();
  const auto shrink = [&](auto) { std::filesystem::resize_file(path, 100); };
  CHECK(mentions(error_of([&] { return io::read_records(split, 100, shrink); }), "changed"));
}

}  // namespace
}  // namespace sluice::test
