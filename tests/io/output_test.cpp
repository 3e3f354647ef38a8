#include "sluice/io/output.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"
#include "sluice/io/rename.hpp"

namespace sluice::test {
namespace {
namespace fs = std::filesystem;
using io::StagedOutput;
using Kind = StagedOutput::Kind;

void write_part(StagedOutput& output, std::size_t partition, std::string_view text,
                Compression compression = Compression::none) {
  io::PartWriter writer(output.path(), partition, compression);
  writer.write(text);
  output.accept_part(writer.finish());
}

void write_range(const StagedOutput& output, std::uint64_t offset, std::string_view text) {
  io::RangeWriter writer(output.path(), offset);
  writer.write(std::as_bytes(std::span(text)));
  writer.finish();
}

/// Makes writes fail past a size, as they would on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &previous_);
    const rlimit limit{bytes, previous_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &previous_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit previous_{};
};

TEST_CASE("a folder appears only on commit, with one file a partition and no failed attempts") {
  const TempFolder folder;
  const fs::path destination = folder.path() / "new/parents/out";
  StagedOutput output(destination.string() + "/", Kind::folder, IfExists::fail);
  io::PartWriter(output.path(), 0, Compression::none).write("abandoned");
  CHECK(names_in(output.path()).empty());

  io::PartWriter straggler(output.path(), 1, Compression::none);
  straggler.write("late\n");
  write_part(output, 1, "b\n");
  io::PartWriter loser(output.path(), 1, Compression::none);
  loser.write("a copy that finished second\n");
  (void)loser.finish();
  write_part(output, 0, "a\n");
  CHECK(!fs::exists(destination));

  output.commit();
  (void)straggler.finish();
  CHECK_THROWS_AS(output.commit(), UsageError);
  CHECK(names_in(destination) == Strings{"_SUCCESS", "part-00000", "part-00001"});
  CHECK(names_in(destination.parent_path()) == Strings{"out"});
  CHECK(lines_of(destination) == Strings{"a", "b"});
}

TEST_CASE("parts read back the same with every compression and any size of write") {
  std::mt19937 random(5);
  const std::string text = random_text(random, 1'200'000, "abcdefghijklmnopqrstuvwxyz \n");
  const Strings expected = model_lines(text);
  for (const auto& [compression, name] : {std::pair{Compression::none, "part-00000"},
                                          {Compression::gzip, "part-00000.gz"},
                                          {Compression::zstd, "part-00000.zst"}}) {
    const TempFolder folder;
    StagedOutput output(folder.path() / "out", Kind::folder, IfExists::fail);
    io::PartWriter writer(output.path(), 0, compression);
    for (std::size_t done = 0; done < text.size();) {
      const std::size_t size = done < 600'000 ? random() % 999 : 500'000;
      writer.write(std::string_view(text).substr(done, size));
      done += size;
    }
    output.accept_part(writer.finish());
    write_part(output, 1, "", compression);
    output.commit();
    CHECK((lines_of(folder.path() / "out", 3) == expected));
    CHECK((fs::file_size(folder.path() / "out" / name) < text.size()) == (compression != Compression::none));
  }
}

TEST_CASE("ranges written in any order make one file") {
  const TempFolder folder;
  const std::string large(700'000, 'x');
  StagedOutput output(folder.path() / "out.bin", Kind::file, IfExists::fail);
  write_range(output, 4 + large.size(), "tail");
  write_range(output, 4, large);
  write_range(output, 4, "");
  write_range(output, 0, "head");
  output.commit();
  CHECK((content_of(folder.path() / "out.bin") == "head" + large + "tail"));
  CHECK(names_in(folder.path()) == Strings{"out.bin"});
}

TEST_CASE("output has the permissions that the umask gives") {
  const TempFolder folder;
  const mode_t previous = ::umask(027);
  StagedOutput(folder.path() / "file", Kind::file, IfExists::fail).commit();
  StagedOutput(folder.path() / "folder", Kind::folder, IfExists::fail).commit();
  ::umask(previous);
  CHECK(fs::status(folder.path() / "file").permissions() == fs::perms{0640});
  CHECK(fs::status(folder.path() / "folder").permissions() == fs::perms{0750});
}

TEST_CASE("existing data is never replaced unasked, even if it appears meanwhile") {
  for (const Kind kind : {Kind::file, Kind::folder}) {
    const TempFolder folder;
    {
      StagedOutput output(folder.path() / "out", kind, IfExists::fail);
      const std::string theirs = folder.write("out", "theirs");
      CHECK(mentions(error_of([&] { output.commit(); }), "already exists"));
      CHECK(mentions(error_of([&] { StagedOutput(theirs, kind, IfExists::fail); }), "already exists"));
    }
    CHECK(content_of(folder.path() / "out") == "theirs");
    CHECK(names_in(folder.path()) == Strings{"out"});
  }
}

TEST_CASE("replacing keeps the old output until the commit") {
  const TempFolder folder;
  folder.write("out/part-00007.gz", "old");
  folder.write("out/_SUCCESS", "");
  StagedOutput output(folder.path() / "out", Kind::folder, IfExists::replace);
  write_part(output, 0, "new");
  CHECK(content_of(folder.path() / "out/part-00007.gz") == "old");
  output.commit();
  CHECK(names_in(folder.path() / "out") == Strings{"_SUCCESS", "part-00000"});
  CHECK(names_in(folder.path()) == Strings{"out"});
}

TEST_CASE("replacing a linked file writes where the link points") {
  const TempFolder folder;
  const std::string target = folder.write("scratch/result", "old and long");
  fs::create_symlink(target, folder.path() / "link");
  StagedOutput output(folder.path() / "link", Kind::file, IfExists::replace);
  write_range(output, 0, "new");
  output.commit();
  CHECK(fs::is_symlink(folder.path() / "link"));
  CHECK(content_of(target) == "new");
}

TEST_CASE("only earlier output is ever replaced") {
  const TempFolder folder;
  const auto refusal = [&](const char* name, Kind kind) {
    return error_of([&] { StagedOutput(folder.path() / name, kind, IfExists::replace); });
  };
  folder.write("out/part-00000", "old");
  CHECK(mentions(refusal("out", Kind::file), "it is a folder"));

  StagedOutput output(folder.path() / "out", Kind::folder, IfExists::replace);
  folder.write("out/part-list.txt", "precious");
  CHECK(mentions(refusal("out", Kind::folder), "it holds 'part-list.txt'"));
  CHECK_THROWS_AS(output.commit(), FileError);
  CHECK(content_of(folder.path() / "out/part-list.txt") == "precious");

  REQUIRE(::mkfifo((folder.path() / "fifo").c_str(), 0600) == 0);
  CHECK(mentions(refusal("fifo", Kind::file), "a pipe"));
  CHECK(mentions(refusal("out/part-00000/below", Kind::file), "Not a directory"));
}

TEST_CASE("discarded output leaves nothing and cannot be committed") {
  const TempFolder folder;
  StagedOutput parts(folder.path() / "parts", Kind::folder, IfExists::fail);
  StagedOutput file(folder.path() / std::string(255, 'n'), Kind::file, IfExists::fail);
  write_part(parts, 0, "a");
  io::discard_staged_outputs();
  CHECK_THROWS_AS(write_part(parts, 1, "b"), FileError);
  CHECK_THROWS_AS(parts.commit(), FileError);
  CHECK_THROWS_AS(file.commit(), FileError);
  CHECK(names_in(folder.path()).empty());
}

TEST_CASE("a write that does not fit is reported") {
  const TempFolder folder;
  StagedOutput parts(folder.path() / "parts", Kind::folder, IfExists::fail);
  const StagedOutput file(folder.path() / "file", Kind::file, IfExists::fail);
  const auto error_when_full = [](auto write) {
    const FileSizeLimit limit(8);
    return error_of(write);
  };
  CHECK(mentions(error_when_full([&] { write_part(parts, 0, "more than 8 bytes"); }), "cannot write"));
  CHECK(mentions(error_when_full([&] { write_part(parts, 0, "x", Compression::gzip); }), "cannot write"));
  CHECK(mentions(error_when_full([&] { write_range(file, 6, "four"); }), "cannot write"));
  CHECK(names_in(parts.path()).empty());
}

TEST_CASE("renames are as safe on a file system without renameat2's flags") {
  for (const std::string inside : {"", "/part"}) {
    const TempFolder folder;
    const std::string base = folder.path().string() + '/';
    folder.write("ours" + inside, "ours");
    folder.write("theirs" + inside, "theirs");
    fs::create_directory(base + "empty");

    CHECK(!io::rename_if_absent_in_steps(base + "ours", base + "theirs"));
    CHECK(!io::rename_if_absent_in_steps(base + "ours", base + "empty"));
    CHECK(io::rename_if_absent_in_steps(base + "ours", base + "moved"));
    CHECK_THROWS_AS(io::exchange_paths_in_steps(base + "absent", base + "theirs"), FileError);
    io::exchange_paths_in_steps(base + "moved", base + "theirs");
    CHECK(content_of(base + "theirs" + inside) == "ours");
    CHECK(content_of(base + "moved" + inside) == "theirs");
    CHECK(names_in(base) == Strings{"empty", "moved", "theirs"});
  }
}

}  // namespace
}  // namespace sluice::test
