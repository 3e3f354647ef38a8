#include <zlib.h>
#include <zstd.h>

#include "io/helpers.hpp"
#include "sluice/base/error.hpp"
#include "sluice/io/buffer.hpp"

namespace sluice::test {
namespace {
using namespace std::string_literals;

std::string gzip(const std::string& text) {
  const TempFolder folder;
  gzFile file = gzopen((folder.path() / "z").c_str(), "wb1");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return content_of(folder.path() / "z");
}

std::string zstd(const std::string& text) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress2(context.get(), packed.data(), packed.size(), text.data(), text.size()));
  return packed;
}

TEST_CASE("compressed text is recognised by content and read once, however it is split") {
  const TempFolder folder;
  std::mt19937 random(3);
  for (const std::size_t size : {std::size_t{0}, io::kPieceSize, 3 * io::kPieceSize + 5}) {
    const std::string text = random_text(random, size, "abcdefghijklmnopqrstuvwxyz0123456789 \r\n");
    const Strings expected = model_lines(text);
    for (const auto compress : {gzip, zstd}) {
      CAPTURE(size);
      const std::string packed = compress(text);
      CHECK((lines_of(folder.write("named.gz", packed), 3) == expected));
      CHECK((lines_of(folder.write("unnamed", packed), 5) == expected));
    }
  }
  CHECK(lines_of(folder.write("not-really.gz", "plain\n")) == Strings{"plain"});
}

TEST_CASE("members and frames in a row are one text") {
  const TempFolder folder;
  for (const auto compress : {gzip, zstd}) {
    const std::string packed = compress("\xEF") + compress("\xBB\xBFone\r") + compress("") + compress("\ntwo");
    CHECK(lines_of(folder.write("joined", packed)) == Strings{"one", "two"});
  }
  CHECK(lines_of(folder.write("padded", gzip("one") + std::string(512, '\0'))) == Strings{"one"});
  CHECK(lines_of(folder.write("pzstd", "\x50\x2A\x4D\x18\4\0\0\0skip"s + zstd("one"))) == Strings{"one"});
}

TEST_CASE("compressed data that is cut short or damaged is never a short read") {
  const TempFolder folder;
  for (const auto compress : {gzip, zstd}) {
    const std::string member = compress("the quick brown fox\njumps over the lazy dog\n");
    const std::string packed = member + member;
    for (std::size_t size = 4; size < packed.size(); ++size) {
      if (size == member.size()) continue;
      CAPTURE(size);
      CHECK(mentions(error_of([&] { return lines_of(folder.write("cut", packed.substr(0, size))); }), "truncated"));
    }
    std::string flipped = packed;
    flipped[member.size() / 2] ^= 1;
    CHECK_THROWS_AS(lines_of(folder.write("flipped", flipped)), FileError);
    CHECK(mentions(error_of([&] { return lines_of(folder.write("extra", member + "appended text")); }), "damaged"));
  }
}

TEST_CASE("what was compressed must itself be text") {
  const TempFolder folder;
  CHECK(mentions(error_of([&] { return lines_of(folder.write("wide", gzip("\xFF\xFEh\0"s))); }), "UTF-16"));
  CHECK(mentions(error_of([&] { return lines_of(folder.write("twice", gzip(zstd("a")))); }), "compressed twice"));
}

}  // namespace
}  // namespace sluice::test
