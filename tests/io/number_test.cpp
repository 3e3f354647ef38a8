#include "sluice/io/number.hpp"

#include <cmath>
#include <limits>

#include "support/catch.hpp"

namespace sluice::test {
namespace {
using enum io::Number;

template <class From>
bool converts(From value, io::Number from, io::Number to) {
  alignas(8) std::byte out[8];
  return !io::convert_exactly(from, std::as_bytes(std::span(&value, 1)), to, out);
}

TEST_CASE("integers convert only while they fit") {
  CHECK(converts(std::int64_t{255}, i64, u8));
  CHECK(!converts(std::int64_t{256}, i64, u8));
  CHECK(!converts(std::int32_t{-1}, i32, u32));
  CHECK(!converts(std::uint64_t{1} << 63, u64, i64));
  CHECK(converts(std::int32_t{1 << 24}, i32, f32));
  CHECK(!converts(std::int32_t{(1 << 24) + 1}, i32, f32));
  CHECK(converts(std::numeric_limits<std::int64_t>::min(), i64, f64));
  CHECK(!converts(std::numeric_limits<std::int64_t>::max(), i64, f64));
  CHECK(!converts(std::numeric_limits<std::uint64_t>::max(), u64, f32));
}

TEST_CASE("floating-point numbers convert only without rounding") {
  CHECK(converts(-128.0, f64, i8));
  CHECK(!converts(128.0, f64, i8));
  CHECK(!converts(1.5, f64, i64));
  CHECK(!converts(-0.5, f64, u8));
  CHECK(!converts(0x1p63, f64, i64));
  CHECK(converts(0x1p63, f64, u64));
  CHECK(!converts(NAN, f32, i32));
  CHECK(!converts(INFINITY, f32, u64));
  CHECK(converts(0.5, f64, f32));
  CHECK(!converts(0.1, f64, f32));
  CHECK(!converts(1e300, f64, f32));
  CHECK(!converts(1e-300, f64, f32));
  CHECK(converts(double{NAN}, f64, f32));
  CHECK(converts(-double{INFINITY}, f64, f32));
}

}  // namespace
}  // namespace sluice::test
