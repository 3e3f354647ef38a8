// Parquet's PLAIN encoding, which data pages, dictionaries and statistics share.
#pragma once
#include <optional>

#include "sluice/sql/sources/parquet_runs.hpp"

namespace parquet {
class ColumnDescriptor;
}

namespace sluice::sql {

/// Turns one column's stored values into those of a Vector. Bytes that end too soon throw std::runtime_error.
class PlainDecoder {
 public:
  /// Nothing for the rare kinds that are left to the Parquet library.
  [[nodiscard]] static std::optional<PlainDecoder> of(const parquet::ColumnDescriptor& column, const Type& type);

  [[nodiscard]] const Type& type() const { return type_; }
  /// The stored bytes are already a Vector's.
  [[nodiscard]] bool is_verbatim() const { return convert_ == nullptr && width_ > 0; }
  /// The fewest bytes that a value takes.
  [[nodiscard]] std::size_t least_width() const { return width_ > 0 ? width_ : sizeof(std::uint32_t); }

  void start(PageBytes bytes);
  /// Each call picks later values than the last. Long strings point into the page.
  void read(const Picks& picks, void* out);

  /// A bound as statistics hold it, with a boolean as a byte. Null if it is not one value, or is NaN.
  [[nodiscard]] Value bound(const std::string& bytes) const;

  using Convert = void(const std::uint8_t* values, std::size_t width, const Picks& picks, void* out);

 private:
  PlainDecoder(Type type, std::size_t width, Convert* convert)
      : type_(std::move(type)), width_(width), convert_(convert) {}
  void read_strings(const Picks& picks, Text* out);

  Type type_;
  std::size_t width_;  // 0 where each value starts with its length
  Convert* convert_;
  PageBytes bytes_;
  std::size_t strings_passed_ = 0;  // and dropped from bytes_
};

}  // namespace sluice::sql
