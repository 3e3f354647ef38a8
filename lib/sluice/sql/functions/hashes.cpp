// hash() and xxhash64(), which give Spark's very numbers.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cmath>

#include "sluice/sql/functions/argument_checks.hpp"
#include "sluice/sql/functions/murmur3.hpp"
#include "sluice/sql/functions/scalar.hpp"

namespace sluice::sql {
namespace {

std::uint32_t hash_bytes(std::string_view bytes, std::uint32_t seed) { return murmur3(bytes, seed); }
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) { return XXH64(bytes.data(), bytes.size(), seed); }

template <class Hash, class T>
Hash hash_value(const T& value, Hash seed) {
  if constexpr (std::is_same_v<T, Text>) {
    return hash_bytes(value.view(), seed);
  } else if constexpr (std::is_same_v<T, Interval>) {
    return hash_value(value.months, hash_value(value.days, hash_value(value.microseconds, seed)));
  } else if constexpr (std::is_same_v<T, Int128>) {  // as Java's BigInteger has it: big-endian, in the fewest bytes
    auto bytes = std::bit_cast<std::array<char, 16>>(value);
    std::size_t size = 1;
    while (size < bytes.size() && value >> (8 * size - 1) != value >> 127) ++size;
    std::reverse(bytes.begin(), bytes.begin() + size);
    return hash_bytes({bytes.data(), size}, seed);
  } else if constexpr (sizeof(T) < 4) {
    return hash_value(std::int32_t{value}, seed);
  } else {
    T plain = value;
    if constexpr (std::is_floating_point_v<T>)
      plain = std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value + 0;
    return hash_bytes({reinterpret_cast<const char*>(&plain), sizeof plain}, seed);
  }
}

/// Folds `count` rows into as many hashes, or with a `stride` of 0 into one. A null leaves its hash as it was.
template <class Hash>
void fold(const Vector& vector, std::size_t first, std::size_t count, Hash* hashes, std::size_t stride) {
  const auto for_each_row = [&](auto visit) {
    for (std::size_t i = 0; i < count; ++i)
      if (!vector.is_null(first + i)) visit(first + i, hashes[i * stride]);
  };
  if (vector.type.is(TypeId::structure))
    return for_each_row([&](std::size_t row, Hash& hash) {
      for (const VectorPtr& field : vector.children) fold(*field, vector.place(row), 1, &hash, 0);
    });
  with_physical(vector.type.physical(), [&]<class T>(T) {
    for_each_row([&](std::size_t row, Hash& hash) {
      const T& value = vector.at<T>(row);
      if constexpr (std::is_same_v<T, ListEntry>)
        fold(*vector.children[0], value.first, value.count, &hash, 0);
      else
        hash = hash_value(value, hash);
    });
  });
}

template <class Hash>
Function hash_function(std::string_view usage, std::string_view summary, TypeId result) {
  Function function = rewritten(usage, summary, 1, kAnyNumber, [result](CallSite& site) {
    if (std::ranges::any_of(site.args, holds_map, &Expr::type))
      fail("DATATYPE_MISMATCH.HASH_MAP_TYPE",
           "a map cannot be hashed, since equal maps may list their entries in different orders");
    return typed_call(site, result, false);
  });
  function.compile = [result](const Expr& call, const Compiler& compiler) {
    return compiler.apply(call, [result](Arguments args, std::size_t rows) {
      NewVector out = make_vector(result, rows);
      std::fill_n(out->values<Hash>(), rows, 42);
      for (const VectorPtr& arg : args) fold(*arg, 0, rows, out->values<Hash>(), 1);
      return out;
    });
  };
  function.infallible = true;
  return function;
}

}  // namespace

void add_hash_functions(Functions& functions) {
  functions.push_back(
      hash_function<std::uint32_t>("hash(value, ...)", "Spark's Murmur3 hash of the values.", TypeId::int32));
  functions.push_back(
      hash_function<std::uint64_t>("xxhash64(value, ...)", "Spark's 64-bit xxHash of the values.", TypeId::int64));
}

}  // namespace sluice::sql
