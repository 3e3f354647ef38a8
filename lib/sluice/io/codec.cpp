#include "sluice/io/codec.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "sluice/base/error.hpp"
#include "sluice/base/units.hpp"

namespace sluice::io {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;  // adding 16 selects gzip's header and checksum
constexpr int kGzipMemoryLevel = 8;              // zlib's default

/// Runs inflate or deflate once, and returns whether the member ended.
bool zlib_step(int (*run)(z_stream*, int), z_stream& stream, int flush, std::string_view& in, std::span<char>& out) {
  // zlib counts in 32 bits.
  const std::size_t offered = std::min(in.size(), kGiB);
  const std::size_t room = std::min(out.size(), kGiB);
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(offered);
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(room);
  const int status = run(&stream, offered == in.size() ? flush : Z_NO_FLUSH);
  in.remove_prefix(offered - stream.avail_in);
  out = out.subspan(room - stream.avail_out);
  if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
    throw Error(stream.msg != nullptr ? stream.msg : zError(status));
  }
  return status == Z_STREAM_END;
}

class GzipCompressor final : public Codec {
 public:
  GzipCompressor() {
    const int status = deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, kGzipMemoryLevel,
                                    Z_DEFAULT_STRATEGY);
    if (status != Z_OK) throw std::bad_alloc();
  }
  ~GzipCompressor() override { deflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    return zlib_step(deflate, stream_, last ? Z_FINISH : Z_NO_FLUSH, in, out);
  }

 private:
  z_stream stream_{};
};

class GzipDecompressor final : public Codec {
 public:
  GzipDecompressor() {
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecompressor() override { inflateEnd(&stream_); }

  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    if (member_ended_) {
      // Tapes and block devices pad a file with zeros, which gzip itself ignores.
      in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
      if (in.empty()) return true;
      inflateReset(&stream_);
    }
    member_ended_ = zlib_step(inflate, stream_, Z_NO_FLUSH, in, out);
    return member_ended_;
  }

 private:
  z_stream stream_{};
  bool member_ended_ = false;
};

/// Runs one of zstd's streaming calls once, and returns whether it has nothing left to do.
template <class Run>
bool zstd_step(Run run, std::string_view& in, std::span<char>& out) {
  ZSTD_inBuffer source{in.data(), in.size(), 0};
  ZSTD_outBuffer target{out.data(), out.size(), 0};
  const std::size_t result = run(&target, &source);
  if (ZSTD_isError(result) != 0) throw Error(ZSTD_getErrorName(result));
  in.remove_prefix(source.pos);
  out = out.subspan(target.pos);
  return result == 0;
}

class ZstdCompressor final : public Codec {
 public:
  ZstdCompressor() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~ZstdCompressor() override { ZSTD_freeCCtx(context_); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const auto run = [&](ZSTD_outBuffer* target, ZSTD_inBuffer* source) {
      return ZSTD_compressStream2(context_, target, source, last ? ZSTD_e_end : ZSTD_e_continue);
    };
    return zstd_step(run, in, out) && last;
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

class ZstdDecompressor final : public Codec {
 public:
  ZstdDecompressor() {
    if (context_ == nullptr) throw std::bad_alloc();
    // By default the library refuses files made with `zstd --long=31`.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    if (frame_ended_ && in.empty()) return true;
    const auto run = [&](ZSTD_outBuffer* target, ZSTD_inBuffer* source) {
      return ZSTD_decompressStream(context_, target, source);
    };
    frame_ended_ = zstd_step(run, in, out);
    return frame_ended_;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
  bool frame_ended_ = false;
};

}  // namespace

std::unique_ptr<Codec> make_compressor(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<GzipCompressor>();
  return std::make_unique<ZstdCompressor>();
}

std::unique_ptr<Codec> make_decompressor(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<GzipDecompressor>();
  return std::make_unique<ZstdDecompressor>();
}

}  // namespace sluice::io
