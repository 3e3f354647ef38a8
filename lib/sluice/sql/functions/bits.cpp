// Integers as bits, and as digits in other bases.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <charconv>
#include <functional>

#include "sluice/sql/functions/loops.hpp"
#include "sluice/sql/functions/operands.hpp"
#include "sluice/sql/functions/scalar.hpp"

namespace sluice::sql {
namespace {

using std::int32_t, std::int64_t, std::uint64_t;

constexpr int64_t kBitmapBits = 32768;
constexpr int kGreatestBase = 36;

/// For a `body` of two integers of any width, whose result is cut to the width of the call's type.
template <class Body>
KernelMaker on_bits(Body body) {
  return [body](const Expr& call, const Environment&) -> Kernel {
    return [body, type = call.type](Arguments args, std::size_t rows) -> VectorPtr {
      const NewVector out = strict_result(type, args, rows);
      with_integer(type.physical(), [&]<class T>(T) { scalar_loop<T, T, T>(*args.front(), *args.back(), *out, body); });
      return out;
    };
  };
}

ExprPtr prepare_operands(CallSite& site) {
  coerce_operands(site);
  if (site.args[0]->type.is(TypeId::null)) return literal(TypeId::int32, {});
  if (!site.args[0]->type.is_integer()) fail_operand_type(site, "integers");
  return nullptr;
}

ExprPtr prepare_integer(CallSite& site) {
  if (site.args[0]->type.is(TypeId::null)) coerce_argument(site, 0, TypeId::int32);
  if (!site.args[0]->type.is_integer()) fail_argument_type(site, 0, "an integer");
  return nullptr;
}

/// The count of a shift takes the type of the value, of which only the low bits matter.
ExprPtr prepare_shift(CallSite& site) {
  if (!site.args[0]->type.is(TypeId::int64)) coerce_argument(site, 0, TypeId::int32);
  coerce_argument(site, 1, TypeId::int32);
  site.args[1] = cast_to(site.args[1], site.args[0]->type);
  return nullptr;
}

template <class T>
unsigned shift_count(T count) {
  return static_cast<unsigned>(count) % (8 * sizeof(T));
}

void add_operators(Functions& functions) {
  const auto add = [&functions](std::string_view usage, std::string_view summary, Binding prepare, KernelMaker kernel,
                                std::size_t operands = 2) {
    define(functions, {.usage = usage,
                       .summary = summary,
                       .parameters = std::vector<Type>(operands),
                       .prepare = std::move(prepare),
                       .kernel = std::move(kernel)});
  };
  const auto add_symbol = [&](std::string_view name, std::string_view usage, std::string_view summary,
                              KernelMaker kernel) {
    add(name, summary, name == "~" ? prepare_integer : prepare_operands, std::move(kernel), name == "~" ? 1 : 2);
    functions.back().usage = usage;
  };
  add_symbol("&", "a & b", "The bits that both integers have.", on_bits(std::bit_and()));
  add_symbol("|", "a | b", "The bits that either has.", on_bits(std::bit_or()));
  add_symbol("^", "a ^ b", "The bits that just one has.", on_bits(std::bit_xor()));
  add_symbol("~", "~a", "The bits that it lacks.", on_bits([](auto a, auto) { return ~a; }));
  add("shiftleft(value, count)", "The bits moved to the left.", prepare_shift,
      on_bits([]<class T>(T value, T count) { return static_cast<Wrapping<T>>(value) << shift_count(count); }));
  functions.back().aliases = {"<<"};
  add("shiftright(value, count)", "The bits moved to the right, keeping the sign.", prepare_shift,
      on_bits([]<class T>(T value, T count) { return value >> shift_count(count); }));
  functions.back().aliases = {">>"};
  add("shiftrightunsigned(value, count)", "The bits moved to the right, with zeros shifted in.", prepare_shift,
      on_bits([]<class T>(T value, T count) { return static_cast<Wrapping<T>>(value) >> shift_count(count); }));
  functions.back().aliases = {">>>"};
}

Kernel bit_getter(const Expr& call, const Environment& /*environment*/) {
  return with_integer(call.args[0]->type.physical(), [&call]<class T>(T) {
    return row_kernel<T, int32_t>(call.type, [](T value, int32_t position) {
      constexpr int32_t kBits = 8 * sizeof(T);
      if (position < 0 || position >= kBits)
        fail("INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
             fmt::format("the position of a bit must be from 0 to {}, and is {}", kBits - 1, position));
      return static_cast<std::int8_t>((value >> position) & 1);
    });
  });
}

void add_counts(Functions& functions) {
  define(functions,
         {.usage = "bit_count(value)",
          .summary = "How many bits are set in a boolean, or in an integer taken as a BIGINT.",
          .parameters = {TypeId::int64},
          .result = TypeId::int32,
          .prepare =
              [](CallSite& site) {
                if (site.args[0]->type.is(TypeId::boolean)) site.args[0] = cast_to(site.args[0], TypeId::int64);
                return prepare_integer(site);
              },
          .kernel = each_row<int64_t>([](int64_t value) { return std::popcount(static_cast<uint64_t>(value)); })});
  define(functions, {.usage = "bit_get(value, position)",
                     .summary = "One bit of an integer, counted from 0 at the right.",
                     .aliases = {"getbit"},
                     .parameters = {TypeId::null, TypeId::int32},
                     .result = TypeId::int8,
                     .outcome = Outcome::value_or_error,
                     .prepare = prepare_integer,
                     .kernel = bit_getter});
  define(functions, {.usage = "bitmap_bucket_number(value)",
                     .summary = "Which bitmap of 32,768 bits has the value's bit.",
                     .parameters = {TypeId::int64},
                     .kernel = each_row<int64_t>([](int64_t value) {
                       return value > 0 ? 1 + (value - 1) / kBitmapBits : value / kBitmapBits;
                     })});
  define(functions, {.usage = "bitmap_bit_position(value)",
                     .summary = "Where the value's bit is in its bitmap.",
                     .parameters = {TypeId::int64},
                     .kernel = each_row<int64_t>([](int64_t value) {
                       return value > 0 ? (value - 1) % kBitmapBits : -(value % kBitmapBits);
                     })});
  define(functions, {.usage = "bitmap_count(bitmap)",
                     .summary = "How many bits are set in a binary value.",
                     .parameters = {TypeId::binary},
                     .result = TypeId::int64,
                     .prepare =
                         [](CallSite& site) {
                           if (!site.args[0]->type.is(TypeId::binary)) fail_argument_type(site, 0, "BINARY");
                           return nullptr;
                         },
                     .kernel = each_row<std::string_view>([](std::string_view bytes) {
                       int64_t count = 0;
                       for (const char byte : bytes) count += std::popcount(static_cast<unsigned char>(byte));
                       return count;
                     })});
}

std::string digits_of(uint64_t value, int base) {
  std::array<char, 64> digits{};
  return upper_case({digits.data(), std::to_chars(digits.begin(), digits.end(), value, base).ptr});
}

/// The number is unsigned, unless `to` is negative. It ends at the first character that is no digit.
std::optional<std::string> convert_base(std::string_view text, int32_t from, int32_t to) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  const auto is_base = [](int64_t base) { return base >= 2 && base <= kGreatestBase; };
  if (!is_base(from) || !is_base(std::abs(int64_t{to})) || text.empty()) return std::nullopt;
  const bool negative = text.starts_with('-');
  uint64_t value = 0;
  if (std::from_chars(text.data() + (negative ? 1 : 0), text.data() + text.size(), value, from).ec ==
      std::errc::result_out_of_range)
    fail("ARITHMETIC_OVERFLOW", fmt::format("conv(): '{:.100}' in base {} needs over 64 bits", text, from));
  const bool top_bit = static_cast<int64_t>(value) < 0;
  if (to > 0) return digits_of(!negative ? value : top_bit ? ~uint64_t{0} : 0 - value, to);
  return (negative || top_bit ? "-" : "") + digits_of(top_bit ? 0 - value : value, -to);
}

Kernel hex_writer(const Expr& call, const Environment& environment) {
  if (call.args[0]->type.is_integer())
    return row_kernel<int64_t>(call.type, [](int64_t value) { return digits_of(static_cast<uint64_t>(value), 16); });
  return each_row_writing<std::string_view>([](std::string& out, std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    for (const char byte : bytes) {
      out += kDigits[static_cast<unsigned char>(byte) / 16U];
      out += kDigits[static_cast<unsigned char>(byte) % 16U];
    }
  })(call, environment);
}

std::optional<std::string> read_hex(std::string_view digits) {
  std::string bytes;
  while (!digits.empty()) {
    const std::size_t count = 2 - digits.size() % 2;
    unsigned byte = 0;
    if (std::from_chars(digits.data(), digits.data() + count, byte, 16).ptr != digits.data() + count)
      return std::nullopt;
    bytes += static_cast<char>(byte);
    digits.remove_prefix(count);
  }
  return bytes;
}

void add_bases(Functions& functions) {
  define(functions,
         {.usage = "bin(value)",
          .summary = "A BIGINT in binary digits.",
          .parameters = {TypeId::int64},
          .result = TypeId::string,
          .kernel = each_row<int64_t>([](int64_t value) { return digits_of(static_cast<uint64_t>(value), 2); })});
  define(functions, {.usage = "hex(value)",
                     .summary = "A BIGINT, or the bytes of a string or a binary value, in hexadecimal digits.",
                     .parameters = {TypeId::null},
                     .result = TypeId::string,
                     .prepare =
                         [](CallSite& site) {
                           coerce_argument(site, 0, site.args[0]->type.is_numeric() ? TypeId::int64 : TypeId::string);
                           return nullptr;
                         },
                     .kernel = hex_writer});
  define(functions, {.usage = "unhex(digits)",
                     .summary = "The bytes that hexadecimal digits stand for, or null if there is anything else.",
                     .parameters = {TypeId::string},
                     .result = TypeId::binary,
                     .outcome = Outcome::value_or_null,
                     .kernel = each_row<std::string_view>(&read_hex)});
  define(functions, {.usage = "conv(digits, from, to)",
                     .summary = "A number in another base from 2 to 36. It is unsigned unless `to` is negative.",
                     .parameters = {TypeId::string, TypeId::int32, TypeId::int32},
                     .outcome = Outcome::value_or_null,
                     .kernel = each_row<std::string_view, int32_t, int32_t>(&convert_base)});
  functions.back().infallible = false;
}

}  // namespace

void add_bit_functions(Functions& functions) {
  add_operators(functions);
  add_counts(functions);
  add_bases(functions);
}

}  // namespace sluice::sql
