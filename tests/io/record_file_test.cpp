#include "sluice/io/record_file.hpp"

#include "io/helpers.hpp"
#include "sluice/io/frame_file.hpp"

namespace sluice::test {
namespace {

ByteSpan bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// Checks that `read` notices a change to any one of the file's first `size` bytes, and their loss.
void check_damage_is_noticed(const TempFolder& folder, const std::string& name, std::size_t size,
                             FunctionRef<void()> read) {
  const std::string whole = content_of(folder.path() / name);
  for (std::size_t at = 0; at < size; ++at) {
    CAPTURE(at);
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ 0x40);
    folder.write(name, changed);
    CHECK_THROWS_AS(read(), io::DamagedFile);
    folder.write(name, whole.substr(0, at));
    CHECK_THROWS_AS(read(), io::DamagedFile);
  }
}

TEST_CASE("a record file has the bytes of format 1, and any damage to it is noticed") {
  const TempFolder folder;
  const std::string path = folder.path() / "record";
  CHECK_FALSE(io::read_record_file(path));
  io::write_record_file(path, bytes_of("a longer value"));
  io::write_record_file(path, bytes_of("value"));
  CHECK(names_in(folder.path()) == Strings{"record"});
  CHECK(content_of(path) == std::string("SLUICE\1\0\5\0\0\0\0\0\0\0\201\112\315\212\034\340\055\151value", 29));
  CHECK(io::as_chars(io::read_record_file(path)->bytes()) == "value");
  check_damage_is_noticed(folder, "record", 29, [&] { (void)io::read_record_file(path); });
}

TEST_CASE("a log goes on after its last whole record") {
  const TempFolder folder;
  const std::string path = folder.path() / "log";
  Strings found;
  const auto note = [&found](const SharedBytes& record) { found.emplace_back(io::as_chars(record.bytes())); };
  for (const char* record : {"one", "", "three"}) io::RecordLog(path, note).append(bytes_of(record));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  io::RecordLog(path, note).append(bytes_of("four"));
  found.clear();
  const io::RecordLog log(path, note);
  CHECK(found == Strings{"one", "", "four"});
}

TEST_CASE("frames come back from their own stretch, or not at all") {
  const TempFolder folder;
  const auto write = [&](const Strings& texts) {
    io::FrameFileWriter file(folder.path(), 0);
    for (const std::string& text : texts) file.write({{7, 0, 0, 3, text.size()}, bytes_of(text).data()});
    return file.finish();
  };
  const auto read = [&](const io::Stretch& stretch) {
    Strings texts;
    io::read_frames(folder.path(), stretch, [&](const storage::Frame& frame) {
      CHECK((frame.header.bucket == 7 && frame.header.rows == 3));
      texts.emplace_back(io::as_chars(frame.bytes()));
    });
    return texts;
  };
  const Strings small{"8 bytes!", ""};
  const Strings large{std::string(300'001, 'x'), "y", std::string(100'000, 'z')};
  const io::Stretch first = write(small);
  io::Stretch second = write(large);
  CHECK(names_in(folder.path()).size() == 1);
  CHECK(read(first) == small);
  CHECK((read(second) == large));
  second.offset = first.offset;
  CHECK_THROWS_AS(read(second), io::DamagedFile);
  check_damage_is_noticed(folder, first.file, first.size, [&] { (void)read(first); });
}

}  // namespace
}  // namespace sluice::test
