#include "sluice/sql/session/display.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>

#include "sluice/sql/functions/coercion.hpp"
#include "sluice/sql/sources/spark_types.hpp"

namespace sluice::sql {
namespace {

/// Calls visit(code, bytes) for each character. A byte that is not UTF-8 has a negative code.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const auto size = static_cast<std::size_t>(std::max<utf8proc_ssize_t>(length, 1));
    visit(length > 0 ? code : -1, text.substr(0, size));
    text.remove_prefix(size);
  }
}

struct Cell {
  std::string text;
  std::size_t width = 0;  ///< on a terminal
};

Cell cell_of(std::string_view value, std::size_t most_width) {
  constexpr std::string_view kDots = "...";
  const std::size_t dots = most_width > kDots.size() ? kDots.size() : 0;
  Cell whole;
  Cell cut;
  for_each_character(printable(value), [&](std::int32_t code, std::string_view bytes) {
    whole.text += bytes;
    whole.width += static_cast<std::size_t>(utf8proc_charwidth(code));
    if (whole.width + dots <= most_width) cut = whole;
  });
  if (most_width == 0 || whole.width <= most_width) return whole;
  return {cut.text.append(dots, '.'), cut.width + dots};
}

std::string hexadecimal(std::string_view bytes) {
  return fmt::format("[{:02X}]", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), " "));
}

void draw_fields(std::string& out, const Type& type, const std::string& margin, std::size_t levels) {
  if (levels == 0) return;
  for (const Field& field : type.fields()) {
    const bool is_key = type.is(TypeId::map) && &field == type.fields().data();
    const char* const label = type.is(TypeId::array) ? "containsNull"
                              : type.is(TypeId::map) ? "valueContainsNull"
                                                     : "nullable";
    out += fmt::format("{}-- {}: {}{}\n", margin, printable(field.name), spark_type_name(field.type),
                       is_key ? "" : fmt::format(" ({} = {})", label, field.nullable));
    draw_fields(out, field.type, margin + "    |", levels - 1);
  }
}

}  // namespace

void for_each_text_row(std::span<const Batch> batches, const Environment& environment,
                       FunctionRef<void(std::span<const std::optional<std::string_view>>)> take) {
  std::vector<std::optional<std::string_view>> values;
  for (Batch batch : batches) {
    if (batch.rows == 0) continue;
    for (VectorPtr& column : batch.columns)
      if (column->type.physical() != Physical::text) column = cast_vector(column, TypeId::string, environment);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      values.clear();
      for (const VectorPtr& column : batch.columns)
        values.push_back(column->is_null(row) ? std::nullopt : std::optional(column->at<Text>(row).view()));
      take(values);
    }
  }
}

std::string draw_table(const Schema& schema, std::span<const Batch> batches, const Environment& environment,
                       TableStyle style) {
  constexpr std::size_t kLeastWidth = 3;
  std::vector<std::size_t> widths(schema.size(), kLeastWidth);
  std::vector<Cell> cells;
  const auto add = [&](std::size_t column, std::string_view text) {
    widths[column] = std::max(widths[column], cells.emplace_back(cell_of(text, style.most_width)).width);
  };
  for (std::size_t column = 0; column < schema.size(); ++column) add(column, schema[column].name);
  std::size_t rows = 0;
  for_each_text_row(batches, environment, [&](std::span<const std::optional<std::string_view>> values) {
    if (rows++ >= style.most_rows) return;
    for (std::size_t column = 0; column < values.size(); ++column) {
      const std::string_view text = values[column].value_or("NULL");
      if (values[column] && schema[column].type.is(TypeId::binary))
        add(column, hexadecimal(text));
      else
        add(column, text);
    }
  });

  std::string rule = "+";
  for (const std::size_t width : widths) rule.append(width, '-') += '+';
  rule += '\n';
  std::string out = rule;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const std::size_t column = index % schema.size();
    const std::string padding(widths[column] - cells[index].width, ' ');
    out += '|' + (style.most_width == 0 ? cells[index].text + padding : padding + cells[index].text);
    if (column + 1 == schema.size()) out += index == column ? "|\n" + rule : "|\n";
  }
  out += rule;
  if (rows > style.most_rows)
    out += fmt::format("only showing top {} row{}\n", style.most_rows, style.most_rows == 1 ? "" : "s");
  return out;
}

std::string draw_schema(const Schema& schema, std::size_t levels) {
  std::string out = "root\n";
  draw_fields(out, Type::structure(schema), " |", levels);
  return out;
}

std::string printable(std::string_view text, bool lines) {
  std::string out;
  for_each_character(text, [&](std::int32_t code, std::string_view bytes) {
    if ((code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) || (lines && code == '\n')) {
      out += bytes;
    } else if (const std::size_t known = std::string_view("\n\r\t").find(bytes); known != std::string_view::npos) {
      out += {'\\', "nrt"[known]};
    } else {
      for (const char byte : bytes) out += fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
    }
  });
  return out;
}

}  // namespace sluice::sql
