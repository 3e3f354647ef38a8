// Splitting strings into arrays of their parts, which are not copied.
#include <array>

#include "sluice/sql/functions/regex.hpp"
#include "sluice/sql/functions/strings.hpp"

namespace sluice::sql {
namespace {

using std::string_view;

/// Builds arrays of pieces of one vector's strings.
class Pieces {
 public:
  Pieces(const Type& type, Arguments args, std::size_t rows, std::size_t expected)
      : source_(*args[0]), lists_(strict_result(type, args, rows)), pieces_(make_vector(type.child(), expected)) {}

  [[nodiscard]] bool is_null(std::size_t row) const { return lists_->is_null(row); }

  /// Where the next piece goes, with room for `count`.
  Text* room(std::size_t count) {
    if (size_ + count > pieces_->size) [[unlikely]]
      grow(size_ + count);
    return pieces_->values<Text>() + size_;
  }
  void keep(std::size_t count) { size_ += count; }
  void close(std::size_t row) {
    lists_->values<ListEntry>()[row] = {static_cast<std::uint32_t>(closed_),
                                        static_cast<std::uint32_t>(size_ - closed_)};
    closed_ = size_;
  }

  VectorPtr finish() {
    pieces_->size = size_;
    pieces_->share_heaps(source_);
    lists_->children = {pieces_};
    return lists_;
  }

 private:
  void grow(std::size_t count) {
    if (count > std::numeric_limits<std::int32_t>::max()) refuse("over 2,147,483,647 pieces of strings in one batch");
    NewVector larger = make_vector(pieces_->type, 2 * count);
    std::copy_n(pieces_->values<Text>(), size_, larger->values<Text>());
    pieces_ = std::move(larger);
  }

  const Vector& source_;
  NewVector lists_;
  NewVector pieces_;
  std::size_t size_ = 0;
  std::size_t closed_ = 0;
};

/// Splits at one byte, 64 bytes at a time, and with no branch on the lengths of the pieces.
class ByteSplitter {
 public:
  ByteSplitter(Type type, char separator) : type_(std::move(type)), separator_(separator) {}

  VectorPtr operator()(Arguments args, std::size_t rows) {
    Pieces out(type_, args, rows, expected_);
    for (std::size_t row = 0; row < rows; ++row) {
      if (out.is_null(row)) continue;
      split(text_at(args[0], row), out);
      out.close(row);
    }
    VectorPtr lists = out.finish();
    expected_ = lists->children[0]->size * 9 / 8 + kBlock;
    return lists;
  }

 private:
  static constexpr std::size_t kBlock = 64;
  using Words = std::array<std::uint64_t, 2>;

  /// For each size of a Text up to the first that is not inline, the bits that come from the bytes around its start.
  static constexpr auto kMasks = [] {
    std::array<Words, Text::kInline + 2> masks{};
    for (std::size_t size = 0; size < masks.size(); ++size)
      for (std::size_t byte = 4; byte < 4 + (size > Text::kInline ? 4 : size); ++byte)
        masks[size][byte / 8] |= std::uint64_t{0xFF} << (byte % 8 * 8);
    return masks;
  }();

  void split(string_view text, Pieces& out) {
    // A copy, so that a block and a Text's 16 bytes can be read anywhere.
    if (padded_.size() < text.size() + 2 * kBlock) padded_.resize(2 * (text.size() + kBlock));
    char* const copy = padded_.data() + 4;
    std::memcpy(copy, text.data(), text.size());
    const char separator = separator_;
    std::size_t start = 0;
    for (std::size_t block = 0; block <= text.size(); block += kBlock) {
      std::uint64_t ends = 0;
      for (std::size_t i = 0; i < kBlock; i += 16)
        ends |= std::uint64_t{matching_bytes(copy + block + i, separator)} << i;
      if (const std::size_t left = text.size() - block; left < kBlock) {
        const std::uint64_t last = std::uint64_t{1} << left;
        ends = (ends & (last - 1)) | last;
      }
      Text* const first = out.room(kBlock);
      Text* next = first;
      for (; ends != 0; ends &= ends - 1) {
        const std::size_t end = block + static_cast<std::size_t>(std::countr_zero(ends));
        *next++ = piece(copy + start, text.data() + start, end - start);
        start = end + 1;
      }
      out.keep(static_cast<std::size_t>(next - first));
    }
  }

  static Text piece(const char* copy, const char* original, std::size_t size) {
    Words words{};
    std::memcpy(words.data(), copy - 4, sizeof words);
    const Words& mask = kMasks[std::min(size, Text::kInline + 1)];
    const std::uint64_t address = std::bit_cast<std::uint64_t>(original) & -std::uint64_t{size > Text::kInline};
    return std::bit_cast<Text>(Words{(words[0] & mask[0]) | size, (words[1] & mask[1]) | address});
  }

  Type type_;
  char separator_;
  std::string padded_;
  std::size_t expected_ = kBlock;
};

/// With a limit above 0, the last piece is all the rest.
void split(Regex& regex, string_view text, std::int64_t limit, FunctionRef<void(string_view)> add) {
  const bool by_character = regex.literal() == "";
  std::size_t start = 0;
  for (regex.start(text); limit != 1 && regex.next();) {
    if (regex.end() == 0 || (by_character && regex.end() == text.size())) continue;
    add(text.substr(start, regex.begin() - start));
    start = regex.end();
    --limit;
  }
  add(text.substr(start));
}

std::optional<char> sole_separator(const Expr& call) {
  const auto is_known = [](const ExprPtr& arg) { return arg->is_literal() && !arg->value.is_null(); };
  if (!is_known(call.args[1]) || !is_known(call.args[2]) || call.args[2]->value.integer() > 0) return {};
  const std::optional<std::string> literal = translate_java_regex(call.args[1]->value.text()).literal;
  return literal && literal->size() == 1 ? std::optional(literal->front()) : std::nullopt;
}

Kernel split_kernel(const Expr& call, const Environment& /*environment*/) {
  if (const auto separator = sole_separator(call)) return ByteSplitter(call.type, *separator);
  return pieces_kernel(call.type, [compiled = LastCompiled<Regex>()](Arguments args, std::size_t row,
                                                                     FunctionRef<void(string_view)> add) mutable {
    split(compiled(text_at(args[1], row)), text_at(args[0], row), args[2]->at<std::int32_t>(row), add);
  });
}

}  // namespace

Kernel pieces_kernel(Type type,
                     std::function<void(Arguments, std::size_t row, FunctionRef<void(std::string_view)> add)> body) {
  return [type = std::move(type), body = std::move(body)](Arguments args, std::size_t rows) {
    Pieces out(type, args, rows, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      if (out.is_null(row)) continue;
      body(args, row, [&out](string_view piece) {
        *out.room(1) = Text(piece);
        out.keep(1);
      });
      out.close(row);
    }
    return out.finish();
  };
}

void add_split_functions(Functions& functions) {
  define(functions, {.usage = "split(text, regexp[, limit])",
                     .summary = "The parts between the matches, up to `limit` of them if that is positive.",
                     .parameters = {TypeId::string, TypeId::string, TypeId::int32},
                     .defaults = {Value::of_integer(-1)},
                     .result = Type::array(TypeId::string, false),
                     .outcome = Outcome::value_or_error,
                     .kernel = split_kernel});
}

}  // namespace sluice::sql
