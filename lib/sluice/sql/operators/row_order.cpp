#include "sluice/sql/operators/row_order.hpp"

#include <algorithm>
#include <bit>

#include "sluice/base/radix_sort.hpp"
#include "sluice/sql/columns/compare.hpp"
#include "sluice/sql/columns/hashing.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

using Entries = std::span<SortEntry>;

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63U;
/// A string's digit is that many of its bytes, and then how many were left, up to one more.
constexpr std::size_t kDigitBytes = 7;
/// Past that many equal digits of a string, comparing is quicker.
constexpr std::size_t kMostDigitsOfText = 16;

template <class T>
std::uint64_t digit_of(const T& value, std::size_t depth) {
  if constexpr (std::is_same_v<T, Text>) {
    const std::string_view rest = value.view().substr(depth * kDigitBytes);
    std::uint64_t bytes = 0;
    if (rest.size() > kDigitBytes)
      std::memcpy(&bytes, rest.data(), sizeof bytes);
    else
      for (std::size_t i = 0; i < rest.size(); ++i)
        bytes |= std::uint64_t{static_cast<std::uint8_t>(rest[i])} << (8 * i);
    return (std::byteswap(bytes) & ~std::uint64_t{0xFF}) | std::min(rest.size(), kDigitBytes + 1);
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::uint64_t>(canonical<double>(value));
    return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
  } else if constexpr (std::is_same_v<T, Int128>) {
    return depth == 0 ? static_cast<std::uint64_t>(value >> 64U) ^ kSignBit : static_cast<std::uint64_t>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<std::uint64_t>(std::int64_t{value}) ^ kSignBit;
  } else {
    return 0;
  }
}

bool has_digits(const Type& type) { return !type.is_nested() && !type.is(TypeId::interval); }

/// Each entry's payload is a row of `column`, which is flat.
void fill_digits(const Vector& column, bool descending, std::size_t depth, Entries entries) {
  const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
  with_physical(column.type.physical(), [&]<class T>(T) {
    const T* const values = column.values<T>();
    for (SortEntry& entry : entries) entry.digit = digit_of(values[entry.payload], depth) ^ flip;
  });
}

int compare_by(const RowOrder::Key& key, const Vector& a, std::size_t row_a, const Vector& b, std::size_t row_b) {
  const int order = compare_rows(a, row_a, b, row_b);
  const bool reversed = a.is_null(row_a) || b.is_null(row_b) ? !key.nulls_first : key.descending;
  return reversed ? -order : order;
}

class Sorter {
 public:
  Sorter(std::span<const RowOrder::Key> keys, const Batch& batch, Entries scratch) : keys_(keys), scratch_(scratch) {
    for (const RowOrder::Key& key : keys) columns_.push_back(flatten(batch.columns[key.position]));
  }

  /// The entries tie on the keys before `key`.
  void by_key(Entries entries, std::size_t key) {
    if (entries.size() < 2 || key == keys_.size()) return;
    const Vector& column = *columns_[key];
    if (!has_digits(column.type)) return by_comparing(entries, key);
    if (column.nulls == nullptr) return by_digit(entries, key, 0);
    const std::uint8_t first = keys_[key].nulls_first ? 1 : 0;
    std::size_t early = 0;
    std::size_t late = 0;
    for (const SortEntry entry : entries)
      (column.nulls[entry.payload] == first ? entries[early++] : scratch_[late++]) = entry;
    std::ranges::copy(scratch_.first(late), entries.begin() + static_cast<std::ptrdiff_t>(early));
    by_key(first == 1 ? entries.first(early) : entries.last(late), key + 1);
    by_digit(first == 1 ? entries.last(late) : entries.first(early), key, 0);
  }

 private:
  void by_digit(Entries entries, std::size_t key, std::size_t depth) {
    if (depth == kMostDigitsOfText) return by_comparing(entries, key);
    const Vector& column = *columns_[key];
    fill_digits(column, keys_[key].descending, depth, entries);
    radix_sort(entries, scratch_.first(entries.size()));
    const bool is_text = column.type.physical() == Physical::text;
    const bool has_second = column.type.physical() == Physical::int128 && depth == 0;
    if (!is_text && !has_second && key + 1 == keys_.size()) return;
    for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
      const std::uint64_t digit = entries[first].digit;
      end = first + 1;
      while (end < entries.size() && entries[end].digit == digit) ++end;
      if (end - first == 1) continue;
      if (has_second || (is_text && ((keys_[key].descending ? ~digit : digit) & 0xFFU) > kDigitBytes))
        by_digit(entries.subspan(first, end - first), key, depth + 1);
      else
        by_key(entries.subspan(first, end - first), key + 1);
    }
  }

  void by_comparing(Entries entries, std::size_t first_key) const {
    for (SortEntry& entry : entries) entry.digit = entry.payload;
    sort_entries_by(entries, [&](std::size_t a, std::size_t b) {
      for (std::size_t key = first_key; key < keys_.size(); ++key)
        if (const int order = compare_by(keys_[key], *columns_[key], a, *columns_[key], b); order != 0)
          return order < 0;
      return false;
    });
  }

  std::span<const RowOrder::Key> keys_;
  std::vector<VectorPtr> columns_;
  Entries scratch_;
};

/// Digits that never contradict the order, though they may tie where it does not.
std::vector<SortEntry> leading_digits(const RowOrder::Key& key, const VectorPtr& any) {
  const VectorPtr column = flatten(any);
  std::vector<SortEntry> entries(column->size);
  for (std::size_t row = 0; row < entries.size(); ++row) entries[row].payload = row;
  fill_digits(*column, key.descending, 0, entries);
  for (std::size_t row = 0; column->nulls != nullptr && row < entries.size(); ++row)
    if (column->nulls[row] != 0) entries[row].digit = key.nulls_first ? 0 : ~std::uint64_t{0};
  return entries;
}

}  // namespace

RowOrder::RowOrder(const Attributes& columns, const SortColumns& keys) {
  for (const SortColumn& key : keys) keys_.push_back({position_in(columns, key.id), key.descending, key.nulls_first});
}

std::vector<std::size_t> RowOrder::positions() const {
  std::vector<std::size_t> all(keys_.size());
  std::ranges::transform(keys_, all.begin(), &Key::position);
  return all;
}

RowOrder RowOrder::of_keys() const {
  RowOrder order = *this;
  for (std::size_t key = 0; key < keys_.size(); ++key) order.keys_[key].position = key;
  return order;
}

int RowOrder::compare(const Batch& a, std::size_t row_a, const Batch& b, std::size_t row_b) const {
  for (const Key& key : keys_)
    if (const int order = compare_by(key, *a.columns[key.position], row_a, *b.columns[key.position], row_b); order != 0)
      return order;
  return 0;
}

std::vector<std::uint32_t> RowOrder::sort(const Batch& batch) const {
  const std::shared_ptr<void> memory = allocate(2 * batch.rows * sizeof(SortEntry));
  const Entries all(static_cast<SortEntry*>(memory.get()), 2 * batch.rows);
  const Entries entries = all.first(batch.rows);
  for (std::size_t row = 0; row < batch.rows; ++row) entries[row].payload = row;
  Sorter(keys_, batch, all.last(batch.rows)).by_key(entries, 0);
  std::vector<std::uint32_t> rows(batch.rows);
  std::ranges::transform(entries, rows.begin(), &SortEntry::payload);
  return rows;
}

void RowOrder::count_less(const Batch& keys, const Batch& batch, std::uint32_t* counts) const {
  std::fill_n(counts, batch.rows, 0);
  if (keys.rows == 0 || keys_.empty()) return;
  const std::vector<SortEntry> known = leading_digits(keys_.front(), keys.columns.front());
  const std::vector<SortEntry> sought = leading_digits(keys_.front(), batch.columns[keys_.front().position]);
  // A step of the binary search for all rows at once, so that it has no branch and no chain of loads.
  for (std::size_t left = keys.rows; left > 0;) {
    const auto half = static_cast<std::uint32_t>((left + 1) / 2);
    for (std::size_t row = 0; row < batch.rows; ++row)
      counts[row] += known[counts[row] + half - 1].digit < sought[row].digit ? half : 0;
    left -= half;
  }
  for (std::size_t row = 0; row < batch.rows; ++row) {
    const auto is_less = [&](const SortEntry& entry) {
      if (entry.digit != sought[row].digit) return false;
      for (std::size_t key = 0; key < keys_.size(); ++key) {
        const int order =
            compare_by(keys_[key], *keys.columns[key], entry.payload, *batch.columns[keys_[key].position], row);
        if (order != 0) return order < 0;
      }
      return false;
    };
    if (counts[row] < keys.rows && known[counts[row]].digit == sought[row].digit)
      counts[row] = std::partition_point(known.begin() + counts[row], known.end(), is_less) - known.begin();
  }
}

}  // namespace sluice::sql
