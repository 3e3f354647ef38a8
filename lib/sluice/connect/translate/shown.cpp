// A DataFrame's first rows as one string, for a terminal or a notebook. It is Spark's very text, so it measures strings
// as Java does, where sql::draw_table() measures them as a terminal does.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "sluice/connect/translate/translator.hpp"
#include "sluice/sql/functions/value_text.hpp"
#include "sluice/sql/sources/memory_tables.hpp"

namespace sluice::connect {
namespace {

constexpr std::size_t kLeastShownWidth = 3;

bool is_full_width(std::int32_t code) {
  constexpr auto kRanges = std::to_array<std::pair<std::int32_t, std::int32_t>>({{0x1100, 0x115F},
                                                                                 {0x2E80, 0xA4CF},
                                                                                 {0xAC00, 0xD7A3},
                                                                                 {0xF900, 0xFAFF},
                                                                                 {0xFE10, 0xFE19},
                                                                                 {0xFE30, 0xFE6F},
                                                                                 {0xFF00, 0xFF60},
                                                                                 {0xFFE0, 0xFFE6}});
  return std::ranges::any_of(kRanges, [code](auto range) { return code >= range.first && code <= range.second; });
}

class ShownCell {
 public:
  /// `most` counts UTF-16 units, and 0 is no limit.
  ShownCell(std::string_view value, std::size_t most) {
    if (append(value, most == 0 ? std::string_view::npos : most)) return;
    const std::size_t dots = most > 3 ? 3 : 0;
    text.clear();
    width = 0;
    append(value, most - dots);
    text.append(dots, '.');
    width += dots;
  }

  [[nodiscard]] std::string padded(std::size_t to, bool on_left = false) const {
    const std::string padding(to - width, ' ');
    return on_left ? padding + text : text + padding;
  }

  std::string text;
  std::size_t width = 0;

 private:
  /// Whether all of it fits.
  bool append(std::string_view value, std::size_t room) {
    while (!value.empty()) {
      utf8proc_int32_t code = 0;
      const auto size =
          utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(value.data()), std::ssize(value), &code);
      const std::string_view bytes = value.substr(0, size > 0 ? static_cast<std::size_t>(size) : 1);
      const std::size_t escape = std::string_view("\n\r\t\f\b\v\a").find(bytes);
      const bool is_escaped = escape != std::string_view::npos;
      const std::size_t units = is_escaped || bytes.size() == 4 ? 2 : 1;
      if (units > room) {  // half of an escape or of a surrogate pair is left
        text.append(room, is_escaped ? '\\' : '?');
        width += room;
        return false;
      }
      if (is_escaped)
        text += {'\\', "nrtfbva"[escape]};
      else
        text += size > 0 ? bytes : "\uFFFD";
      width += size > 0 && is_full_width(code) ? 2 : units;
      room -= units;
      value.remove_prefix(bytes.size());
    }
    return true;
  }
};

/// As a cast to a string, but for nulls and bytes at any depth.
void append_shown(std::string& out, const sql::Vector& vector, std::size_t row, const sql::TimeZone& zone) {
  const sql::Type& type = vector.type;
  if (vector.is_null(row)) {
    out += "NULL";
  } else if (type.is(sql::TypeId::binary)) {
    const std::string_view bytes = vector.at<sql::Text>(row).view();
    out += fmt::format("[{:02X}]", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), " "));
  } else if (!type.is_nested()) {
    sql::append_value_text(out, vector, row, zone);
  } else {
    const bool is_struct = type.is(sql::TypeId::structure);
    const auto entry =
        is_struct ? sql::ListEntry{static_cast<std::uint32_t>(vector.place(row)), 1} : vector.at<sql::ListEntry>(row);
    out += type.is(sql::TypeId::array) ? '[' : '{';
    for (std::size_t i = 0; i < entry.count; ++i) {
      for (std::size_t child = 0; child < type.fields().size(); ++child) {
        if (i + child > 0) out += child > 0 && !is_struct ? " -> " : ", ";
        append_shown(out, *vector.stored().children[child], entry.first + i, zone);
      }
    }
    out += type.is(sql::TypeId::array) ? ']' : '}';
  }
}

struct ShownRows {
  using Row = std::vector<ShownCell>;

  Row names = {};
  std::vector<Row> rows = {};
  bool is_truncated = false;
  bool has_more = false;

  [[nodiscard]] std::string footer() const {
    return has_more ? fmt::format("only showing top {} row{}", rows.size(), rows.size() == 1 ? "" : "s") : "";
  }
};

std::string as_grid(const ShownRows& shown) {
  std::vector<std::size_t> widths;
  for (const ShownCell& name : shown.names) widths.push_back(std::max(name.width, kLeastShownWidth));
  for (const ShownRows::Row& row : shown.rows)
    for (auto [width, cell] : std::views::zip(widths, row)) width = std::max(width, cell.width);
  const auto line = [&](const ShownRows::Row& row) {
    std::vector<std::string> cells;
    for (const auto [width, cell] : std::views::zip(widths, row))
      cells.push_back(cell.padded(width, shown.is_truncated));
    return fmt::format("|{}|\n", fmt::join(cells, "|"));
  };
  std::vector<std::string> dashes;
  dashes.reserve(widths.size());
  for (const std::size_t width : widths) dashes.emplace_back(width, '-');
  const std::string rule = fmt::format("+{}+\n", fmt::join(dashes, "+"));
  std::string out = rule + line(shown.names) + rule;
  for (const ShownRows::Row& row : shown.rows) out += line(row);
  return out + rule + shown.footer();
}

std::string as_records(const ShownRows& shown) {
  if (shown.rows.empty()) return "(0 rows)";
  std::size_t name_width = kLeastShownWidth;
  std::size_t value_width = kLeastShownWidth;
  for (const ShownCell& name : shown.names) name_width = std::max(name_width, name.width);
  for (const ShownCell& cell : shown.rows | std::views::join) value_width = std::max(value_width, cell.width);
  std::string out;
  for (const auto [number, row] : std::views::enumerate(shown.rows)) {
    out += fmt::format("{:-<{}}\n", fmt::format("-RECORD {}", number), name_width + value_width + 5);
    for (const auto [name, cell] : std::views::zip(shown.names, row))
      out += fmt::format(" {} | {} \n", name.padded(name_width), cell.padded(value_width));
  }
  return out + shown.footer();
}

std::string html_row(const ShownRows::Row& row, std::string_view tag) {
  constexpr std::array<std::string_view, 4> kEntities{"&amp;", "&lt;", "&gt;", "&quot;"};
  std::string out = "<tr>";
  for (const ShownCell& cell : row) {
    out += fmt::format("<{}>", tag);
    for (const char byte : cell.text) {
      const std::size_t special = std::string_view("&<>\"").find(byte);
      out += special != std::string_view::npos ? kEntities[special] : std::string_view(&byte, 1);
    }
    out += fmt::format("</{}>", tag);
  }
  return out + "</tr>\n";
}

std::string as_html(const ShownRows& shown) {
  std::string out = "<table border='1'>\n" + html_row(shown.names, "th");
  for (const ShownRows::Row& row : shown.rows) out += html_row(row, "td");
  return out + "</table>\n" + (shown.has_more ? shown.footer() + '\n' : "");
}

/// One row with the text. The query runs when it is scanned, which is after the session's mutex has been released.
class ShownTable final : public sql::Table {
 public:
  using Layout = std::string (*)(const ShownRows&);

  ShownTable(const sql::DataFrame& frame, Message request, std::string column, Layout layout)
      : context_(frame.session()->context()),
        options_(frame.session()->query_options()),
        most_rows_(
            std::clamp<std::int64_t>(request.integer("num_rows"), 0, std::numeric_limits<std::int32_t>::max() - 1)),
        most_units_(std::max<std::int64_t>(request.integer("truncate"), 0)),
        plan_(frame.limit(static_cast<std::int32_t>(most_rows_ + 1)).analyzed()->plan),
        schema_{{std::move(column), sql::TypeId::string, false}},
        layout_(layout) {}

  [[nodiscard]] std::string name() const override { return schema_[0].name; }
  [[nodiscard]] const sql::Schema& schema() const override { return schema_; }
  [[nodiscard]] const sql::TableStatistics& statistics() const override { return statistics_; }

  [[nodiscard]] sql::ScanPlan plan_scan(const sql::ScanRequest& request) const override {
    const sql::Batch text{{sql::make_constant(sql::TypeId::string, sql::Value::of_text(layout_(fetch())), 1)}, 1};
    return sql::local_table(schema_, {text})->plan_scan(request);
  }

 private:
  [[nodiscard]] ShownRows fetch() const {
    ShownRows shown{.is_truncated = most_units_ > 0};
    for (const sql::Attribute& column : plan_->output) shown.names.emplace_back(column.name, 0);
    const sql::TimeZone zone(options_.environment.time_zone);
    std::string text;
    for (const sql::Batch& batch : sql::Query(context_, plan_, options_, "show").collect()) {
      for (std::size_t row = 0; row < batch.rows; ++row) {
        ShownRows::Row& cells = shown.rows.emplace_back();
        for (const sql::VectorPtr& column : batch.columns) {
          text.clear();
          append_shown(text, *column, row, zone);
          cells.emplace_back(text, most_units_);
        }
      }
    }
    shown.has_more = shown.rows.size() > most_rows_;
    if (shown.has_more) shown.rows.pop_back();
    return shown;
  }

  Context& context_;
  sql::QueryOptions options_;
  std::size_t most_rows_;
  std::size_t most_units_;
  sql::PlanPtr plan_;
  sql::Schema schema_;
  sql::TableStatistics statistics_{1};
  Layout layout_;
};

}  // namespace

sql::DataFrame shown_frame(Translator& translator, Message show) {
  return frame_of_table(translator.session, std::make_shared<ShownTable>(translator.input(show), show, "show_string",
                                                                         show.flag("vertical") ? as_records : as_grid));
}

sql::DataFrame html_frame(Translator& translator, Message html) {
  return frame_of_table(translator.session,
                        std::make_shared<ShownTable>(translator.input(html), html, "html_string", as_html));
}

}  // namespace sluice::connect
