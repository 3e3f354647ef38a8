// Rows as lines of text: written to files, or piped through another program.
#pragma once
#include <array>
#include <charconv>
#include <sstream>
#include <string>

#include "sluice/io/output.hpp"
#include "sluice/rdd/recipe.hpp"

namespace sluice {

struct TextOutput {
  IfExists if_exists = IfExists::fail;
  Compression compression = Compression::none;
};

}  // namespace sluice

namespace sluice::rdd {

/// Numbers take the shortest form that reads back the same, the parts of a pair, tuple or container are set apart by
/// tabs, and an empty optional is no text.
template <class T>
void append_text(std::string& text, const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view> || std::is_same_v<T, char>) {
    text += value;
  } else if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 64> digits;  // NOLINT(*-member-init)
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
  } else if constexpr (serial::kIsA<T, std::pair> || serial::kIsA<T, std::tuple>) {
    std::apply(
        [&text](const auto& first, const auto&... rest) {
          append_text(text, first), ((text += '\t', append_text(text, rest)), ...);
        },
        value);
  } else if constexpr (serial::kIsA<T, std::optional>) {
    if (value) append_text(text, *value);
  } else if constexpr ((serial::Container<T> || serial::kIsArray<T>) &&
                       !requires(std::ostream& out) { out << value; }) {
    const char* before = "";
    for (const typename T::value_type& element : value) append_text(text += std::exchange(before, "\t"), element);
  } else {
    static_assert(
        requires(std::ostream& out) { out << value; },
        "Sluice: map these rows to strings first, or give their type an operator<<.");
    std::ostringstream out;
    out << value;
    text += out.view();
  }
}

/// Its rows are chunks of whole lines.
template <class T>
struct FormatLines {
  using Row = std::string_view;
  void operator()(Call& call, Sink<Row> sink) const {
    std::string text;
    read<T>(call, [&](std::span<const T> rows) {
      for (const T& row : rows) {
        append_text(text, row);
        text += '\n';
        if (text.size() < 64 * kKiB) continue;
        sink.one(text);
        text.clear();
      }
    });
    sink.one(text);
  }
};

template <class T>
[[nodiscard]] DatasetPtr as_lines(const DatasetPtr& input) {
  return derive(input, "lines", recipe<FormatLines<T>>(), {.internal = true});
}

/// Makes rows of std::string.
[[nodiscard]] DatasetPtr pipe(const DatasetPtr& lines, const std::vector<std::string>& arguments);

}  // namespace sluice::rdd
