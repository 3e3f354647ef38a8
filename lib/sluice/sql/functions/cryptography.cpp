// Digests and AES, by OpenSSL, and checksums.
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <zlib.h>

#include <array>

#include "sluice/sql/functions/scalar.hpp"

namespace sluice::sql {
namespace {

using std::string;
using std::string_view;

const unsigned char* bytes_in(string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* bytes_at(string& text, std::size_t place) {
  return reinterpret_cast<unsigned char*>(text.data()) + place;
}

/// One of OpenSSL's digests, by its name.
class Digest {
 public:
  explicit Digest(string_view name) : method_(EVP_MD_fetch(nullptr, string(name).c_str(), nullptr), EVP_MD_free) {
    if (!method_) refuse(fmt::format("{} where OpenSSL does not offer it", name));
  }

  /// In hexadecimal, until the next call.
  string_view of(string_view bytes) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned size = 0;
    if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, method_.get(), nullptr) != 1)
      throw InternalError("OpenSSL could not compute a digest");
    text_.clear();
    for (const unsigned byte : std::span(digest).first(size))
      for (const unsigned half : {byte >> 4U, byte & 15U}) text_ += "0123456789abcdef"[half];
    return text_;
  }

 private:
  std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> method_;
  string text_;
};

KernelMaker digesting(string_view name) {
  return each_row<string_view>(
      [name, digest = LastCompiled<Digest>()](string_view bytes) mutable { return digest(name).of(bytes); });
}

/// A message is its IV, the encrypted bytes, and for GCM a tag.
class Aes {
 public:
  Aes(string_view key, string_view mode, string_view padding, string_view associated)
      : key_(key), associated_(associated) {
    if (key.size() != 16 && key.size() != 24 && key.size() != 32)
      fail("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH",
           fmt::format("an AES key has 16, 24 or 32 bytes, and this has {}", key.size()));
    const bool is_gcm = same_name(mode, "GCM");
    if (!(is_gcm || same_name(mode, "CBC") || same_name(mode, "ECB")) ||
        !(same_name(padding, "DEFAULT") || same_name(padding, is_gcm ? "NONE" : "PKCS")))
      fail("UNSUPPORTED_FEATURE.AES_MODE", fmt::format("AES has no mode {} with padding {}", mode, padding));
    if (!is_gcm && !associated.empty()) fail("UNSUPPORTED_FEATURE.AES_MODE_AAD", "only GCM takes associated data");
    cipher_ = EVP_get_cipherbyname(fmt::format("aes-{}-{}", 8 * key.size(), lower_case(mode)).c_str());
    check(cipher_ != nullptr);
    iv_size_ = static_cast<std::size_t>(EVP_CIPHER_get_iv_length(cipher_));
    tag_size_ = is_gcm ? 16 : 0;
  }

  void encrypt(string& out, string_view input, string_view iv) {
    if (!iv.empty() && iv_size_ == 0) fail("UNSUPPORTED_FEATURE.AES_MODE_IV", "ECB takes no IV");
    if (!iv.empty() && iv.size() != iv_size_)
      fail("INVALID_PARAMETER_VALUE.AES_IV_LENGTH",
           fmt::format("the IV must have {} bytes, and has {}", iv_size_, iv.size()));
    out = iv;
    out.resize(iv_size_);
    if (iv.empty()) check(RAND_bytes(bytes_at(out, 0), static_cast<int>(iv_size_)) == 1);
    start(out, true);
    run(out, input);
    out.resize(out.size() + tag_size_);
    exchange_tag(EVP_CTRL_GCM_GET_TAG, bytes_at(out, out.size() - tag_size_));
  }

  void decrypt(string& out, string_view message) {
    check(message.size() >= iv_size_ + tag_size_);
    start(message, false);
    string tag(message.substr(message.size() - tag_size_));
    exchange_tag(EVP_CTRL_GCM_SET_TAG, tag.data());
    run(out, message.substr(iv_size_, message.size() - iv_size_ - tag_size_));
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) fail("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "the key, the mode or the message is wrong");
  }

  void start(string_view iv, bool encrypts) {
    check(context_ &&
          EVP_CipherInit_ex(context_.get(), cipher_, nullptr, bytes_in(key_), bytes_in(iv), encrypts ? 1 : 0) == 1);
    int size = 0;
    if (!associated_.empty())
      check(EVP_CipherUpdate(context_.get(), nullptr, &size, bytes_in(associated_),
                             static_cast<int>(associated_.size())) == 1);
  }

  void exchange_tag(int request, void* tag) {
    if (tag_size_ > 0) check(EVP_CIPHER_CTX_ctrl(context_.get(), request, static_cast<int>(tag_size_), tag) == 1);
  }

  void run(string& out, string_view input) {
    std::size_t end = out.size();
    out.resize(end + input.size() + EVP_MAX_BLOCK_LENGTH);
    int size = 0;
    check(EVP_CipherUpdate(context_.get(), bytes_at(out, end), &size, bytes_in(input),
                           static_cast<int>(input.size())) == 1);
    end += static_cast<std::size_t>(size);
    check(EVP_CipherFinal_ex(context_.get(), bytes_at(out, end), &size) == 1);
    out.resize(end + static_cast<std::size_t>(size));
  }

  std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
  const EVP_CIPHER* cipher_ = nullptr;
  string_view key_;
  string_view associated_;
  std::size_t iv_size_ = 0;
  std::size_t tag_size_ = 0;
};

}  // namespace

void add_cryptography_functions(Functions& functions) {
  const Type text = TypeId::string;
  const Type bytes = TypeId::binary;
  define(functions, {.usage = "md5(bytes)",
                     .summary = "The MD5 digest, in hexadecimal.",
                     .parameters = {bytes},
                     .result = text,
                     .kernel = digesting("MD5")});
  define(functions, {.usage = "sha1(bytes)",
                     .summary = "The SHA-1 digest, in hexadecimal.",
                     .aliases = {"sha"},
                     .parameters = {bytes},
                     .result = text,
                     .kernel = digesting("SHA1")});
  define(functions, {.usage = "sha2(bytes, bits)",
                     .summary = "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.",
                     .parameters = {bytes, TypeId::int32},
                     .result = text,
                     .outcome = Outcome::value_or_null,
                     .kernel = each_row<string_view, std::int32_t>(
                         [digest = LastCompiled<Digest>()](string_view input,
                                                           std::int32_t bits) mutable -> std::optional<string_view> {
                           if (bits != 0 && bits != 224 && bits != 256 && bits != 384 && bits != 512) return {};
                           return digest("SHA" + std::to_string(bits == 0 ? 256 : bits)).of(input);
                         })});
  define(functions, {.usage = "crc32(bytes)",
                     .summary = "The CRC-32 checksum.",
                     .parameters = {bytes},
                     .result = TypeId::int64,
                     .kernel = each_row<string_view>([](string_view input) {
                       return static_cast<std::int64_t>(crc32_z(0, bytes_in(input), input.size()));
                     })});
  const Value none = Value::of_text("");
  define(functions,
         {.usage = "aes_encrypt(bytes, key[, mode, padding, iv, associated])",
          .summary = "Encrypts in mode GCM, which is the default, CBC or ECB. Without an IV it draws one.",
          .parameters = {bytes, bytes, text, text, bytes, bytes},
          .defaults = {Value::of_text("GCM"), Value::of_text("DEFAULT"), none, none},
          .outcome = Outcome::value_or_error,
          .kernel = each_row_writing<string_view, string_view, string_view, string_view, string_view, string_view>(
              [](string& out, string_view input, string_view key, string_view mode, string_view padding, string_view iv,
                 string_view associated) { Aes(key, mode, padding, associated).encrypt(out, input, iv); })});
  functions.back().deterministic = false;
  define(functions, {.usage = "aes_decrypt(bytes, key[, mode, padding, associated])",
                     .summary = "The inverse of `aes_encrypt`.",
                     .parameters = {bytes, bytes, text, text, bytes},
                     .defaults = {Value::of_text("GCM"), Value::of_text("DEFAULT"), none},
                     .outcome = Outcome::value_or_tried,
                     .kernel = each_row_writing<string_view, string_view, string_view, string_view, string_view>(
                         [](string& out, string_view message, string_view key, string_view mode, string_view padding,
                            string_view associated) { Aes(key, mode, padding, associated).decrypt(out, message); })});
}

}  // namespace sluice::sql
