#include <nlohmann/json.hpp>

#include "io/helpers.hpp"
#include "sluice/io/buffer.hpp"

namespace sluice::test {
namespace {
using namespace std::string_literals;

TEST_CASE("lines end at LF, CRLF, CR or the end of the file") {
  const TempFolder folder;
  CHECK(lines_of(folder.write("mixed", "a\nb\r\nc\rd\n\r\n\re")) == Strings{"a", "b", "c", "d", "", "", "e"});
  CHECK(lines_of(folder.write("empty", "")).empty());
  CHECK(lines_of(folder.write("only-mark", "\xEF\xBB\xBF")).empty());
  CHECK(lines_of(folder.write("binary", "a\0\xFF\n"s)) == Strings{"a\0\xFF"s});
  CHECK(lines_of(folder.write("marks", "\xEF\xBB\xBFx\n\xEF\xBB\xBFy"), 9) == Strings{"x", "\xEF\xBB\xBFy"});
}

TEST_CASE("every number of splits gives the same lines and counts each byte once") {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const TempFolder folder;
    Strings expected;
    std::size_t total = 0;
    for (const char* name : {"1", "2", "3"}) {
      const std::string text = (random() % 3 == 0 ? "\xEF\xBB\xBF" : "") + random_text(random, random() % 12, "ab\r\n");
      folder.write(name, text);
      std::ranges::copy(model_lines(text), std::back_inserter(expected));
      total += text.size();
    }
    for (std::size_t splits = 1; splits <= total + 1; ++splits) {
      CAPTURE(round, splits);
      REQUIRE(lines_of(folder.path(), splits) == expected);
    }
    std::uint64_t bytes = 0;
    for (const io::Split& split : io::plan_text_splits(listed(folder.path()), {.exactly = 7})) {
      bytes += io::read_lines(split, [](auto) {});
    }
    CHECK(bytes == total);
  }
}

TEST_CASE("a line end may fall on the edge of a buffer") {
  const TempFolder folder;
  for (const char* ending : {"\r\n", "\r", "\r\r\n", "\n\n", "\r\n\n"}) {
    for (std::size_t length = io::kPieceSize - 2; length <= io::kPieceSize; ++length) {
      CAPTURE(length);
      const std::string line(length, 'x');
      Strings expected = model_lines("x"s + ending + "tail");
      expected.front() = line;
      CHECK((lines_of(folder.write("edge", line + ending + "tail")) == expected));
    }
  }
}

TEST_CASE("a line end may fall on the edge of the search for a split's first line") {
  const TempFolder folder;
  for (std::size_t length = 4 * kKiB - 3; length <= 4 * kKiB + 1; ++length) {
    const io::InputFile file = io::describe_file(folder.write("edge", std::string(length, 'x') + "\r\ntail"));
    Strings lines;
    io::read_lines({{file, 1, file.size}}, [&](auto batch) { lines.insert(lines.end(), batch.begin(), batch.end()); });
    CHECK(lines == Strings{"tail"});
  }
}

TEST_CASE("a line that covers many splits is read once, among short ones") {
  const TempFolder folder;
  std::mt19937 random(2);
  const std::string text = random_text(random, 20'000, "abc\r\n") + std::string(3 * kMiB, 'x') + "\r\nlast";
  const Strings expected = model_lines(text);
  const std::string path = folder.write("long", text);
  for (const std::size_t splits : {1, 3, 500}) CHECK((lines_of(path, splits) == expected));
}

TEST_CASE("other encodings and archives are refused with the remedy") {
  const TempFolder folder;
  const auto error_for = [&](const std::string& bytes) {
    return error_of([&] { return lines_of(folder.write("file", bytes), 3); });
  };
  CHECK(mentions(error_for("\xFF\xFEh\0i\0"s), "iconv -f UTF-16"));
  CHECK(mentions(error_for("\xFE\xFF\0h\0i"s), "iconv -f UTF-16"));
  CHECK(mentions(error_for("\xFF\xFE\0\0h\0\0\0"s), "iconv -f UTF-32"));
  CHECK(mentions(error_for("BZh91AY&SY...."), "bunzip2"));
  CHECK(mentions(error_for("\3757zXZ\0...."s), "unxz"));
  CHECK(mentions(error_for("PK\3\4...."), "unzip"));
  CHECK(error_for("BZh9 is only text").empty());
}

TEST_CASE("a file that changes after it was listed is an error") {
  const TempFolder folder;
  const std::string path = folder.write("log", "one\n");
  const io::Split split = io::plan_text_splits(listed(path), {}).front();
  const auto grow = [&] { folder.write("log", "one\ntwo\n"); };
  SECTION("before the read") {
    grow();
    CHECK(mentions(error_of([&] { return io::read_lines(split, [](auto) {}); }), "from 4 to 8 bytes"));
  }
  SECTION("during the read") {
    CHECK(mentions(error_of([&] { return io::read_lines(split, [&](auto) { grow(); }); }), "changed"));
  }
  SECTION("keeping its size") {
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + std::chrono::seconds(5));
    CHECK(mentions(error_of([&] { return io::read_lines(split, [](auto) {}); }), "modification time"));
  }
}

TEST_CASE("a consumer may stop the read with any exception") {
  struct Enough {};
  const TempFolder folder;
  const io::Split split = io::plan_text_splits(listed(folder.write("text", "a\nb\n")), {}).front();
  const std::size_t open_before = names_in("/proc/self/fd").size();
  CHECK_THROWS_AS(io::read_lines(split, [](auto) { throw Enough{}; }), Enough);
  CHECK(names_in("/proc/self/fd").size() == open_before);
}

TEST_CASE("real books have the lines that Python finds") {
  for (const std::string name : {"text/shakespeare.txt", "text/war_and_peace.txt"}) {
    const auto path = shared_data(name);
    if (!path) return;
    const auto expected = nlohmann::json::parse(content_of(path->string() + ".expected.json"));
    const Strings lines = lines_of(*path, 7);
    CHECK(lines.size() == expected["row_count"].get<std::size_t>());
    CHECK(lines.front() == expected["first_rows"][0][0].get<std::string>());
  }
}

}  // namespace
}  // namespace sluice::test
