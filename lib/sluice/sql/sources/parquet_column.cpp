#include "sluice/sql/sources/parquet_column.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "sluice/sql/columns/builder.hpp"
#include "sluice/sql/columns/gather.hpp"
#include "sluice/sql/columns/rearrange.hpp"

namespace sluice::sql {
namespace {

using Kind = DecodedPage::Kind;
using Scratch = std::array<std::uint32_t, kBatchRows + 8>;

/// Moves the first `present` values to the rows that are not null, and fills the others.
template <class T>
void spread(T* values, const std::uint8_t* nulls, std::size_t rows, std::size_t present, T filler) {
  while (rows > present) {
    --rows;
    present -= 1U - nulls[rows];
    const T value = values[present];
    values[rows] = nulls[rows] != 0 ? filler : value;
  }
}

const VectorPtr& both_booleans() {
  static const VectorPtr booleans = vector_of(TypeId::boolean, std::array{Value::of_integer(0), Value::of_integer(1)});
  return booleans;
}

class ChunkDecoder final : public ChunkReader {
 public:
  ChunkDecoder(const ChunkSource& source, const parquet::ColumnChunkMetaData& chunk, const PlainDecoder& plain,
               bool has_levels)
      : pages_(source, chunk, has_levels),
        plain_(plain),
        type_(plain.type()),
        is_text_(type_.physical() == Physical::text) {
    if (type_.is(TypeId::boolean)) dictionary_ = both_booleans();
  }

  VectorPtr read(std::size_t first, Selection rows) override {
    VectorPtr front = read_alike(first, rows);
    if (front->size == rows.size()) return front;
    std::vector pieces{front};
    while (!(rows = rows.subspan(pieces.back()->size)).empty()) pieces.push_back(read_alike(first, rows));
    return concatenate(type_, pieces);
  }

 private:
  [[nodiscard]] bool gives_dictionary() const { return is_text_ && page_.kind == Kind::indices; }

  /// Stops early where strings change between dictionary and plain, as a writer's do when its dictionary is full.
  VectorPtr read_alike(std::size_t first, Selection rows) {
    seek(first + rows.front());
    const NewVector out =
        gives_dictionary() ? make_dictionary(dictionary_, rows.size()) : make_vector(type_, rows.size());
    std::size_t done = 0;
    while (done < rows.size()) {
      seek(first + rows[done]);
      if (gives_dictionary() != out->is_dictionary()) break;
      const Selection rest = rows.subspan(done);
      const auto end = std::ranges::lower_bound(rest, page_.first_row + page_.rows - first);
      const Picks picks{{rest.begin(), end}, static_cast<std::int64_t>(first - page_.first_row)};
      if (page_.levels)
        read_with_nulls(picks, *out, done);
      else
        read_values(picks, *out, done);
      done += picks.size();
    }
    out->size = done;
    return out;
  }

  void seek(std::size_t row) {
    if (row < page_.first_row + page_.rows) return;
    page_ = {};  // so that the next can have its memory
    page_ = pages_.next(row);
    if (page_.kind == Kind::dictionary) {
      load_dictionary();
      page_ = pages_.next(row);
    }
    start_page();
  }

  void load_dictionary() {
    const std::size_t entries = page_.rows;
    if (type_.is(TypeId::boolean) || entries > page_.values.size() / plain_.least_width())
      throw std::runtime_error("a dictionary does not match its header");
    const bool borrows =
        plain_.is_verbatim() && std::bit_cast<std::uintptr_t>(page_.values.data()) % plain_.least_width() == 0;
    const NewVector dictionary = make_vector(type_, borrows ? 0 : entries + 1);
    dictionary->size = entries;
    dictionary_ = dictionary;
    if (borrows) {
      dictionary->data = const_cast<std::uint8_t*>(page_.values.data());
      dictionary->borrowed = page_.owner;
      return;
    }
    plain_.start(page_.values);
    for (std::size_t first = 0; first < entries; first += kBatchRows)
      plain_.read({all_rows(std::min(kBatchRows, entries - first)), static_cast<std::int64_t>(first)},
                  place(*dictionary, first));
    if (!is_text_) return;
    dictionary->values<Text>()[entries] = Text("");
    dictionary->heaps.push_back(page_.owner);
  }

  void start_page() {
    if (page_.levels) {
      levels_ = RunDecoder(*page_.levels, 1);
      if (levels_.starts_with(1, page_.rows)) page_.levels.reset();
    }
    rows_passed_ = 0;
    values_passed_ = 0;
    const PageBytes values = page_.values;
    if (type_.is(TypeId::boolean)) {
      if (page_.kind == Kind::indices) throw std::runtime_error("a page of booleans refers to a dictionary");
      indices_ = page_.kind == Kind::plain ? RunDecoder::of_bits(values) : RunDecoder(values, 1);
      page_.kind = Kind::indices;
    } else if (page_.kind == Kind::plain) {
      plain_.start(values);
    } else if (page_.kind == Kind::indices && dictionary_) {
      indices_ = values.empty() ? RunDecoder() : RunDecoder(values.subspan(1), values[0]);
    } else {
      throw std::runtime_error("a page's encoding does not fit its column");
    }
  }

  void read_values(const Picks& picks, Vector& out, std::size_t at) {
    if (page_.kind == Kind::plain) {
      plain_.read(picks, place(out, at));
      if (is_text_ && (out.heaps.empty() || out.heaps.back() != page_.owner)) out.heaps.push_back(page_.owner);
    } else if (out.is_dictionary()) {
      read_indices(picks, out.values<std::uint32_t>() + at);
    } else {
      Scratch indices;
      read_indices(picks, indices.data());
      gather(dictionary_->data, width_of(type_.physical()), {indices.data(), picks.size()}, place(out, at));
    }
  }

  void read_indices(const Picks& picks, std::uint32_t* out) {
    if (indices_.read(picks, out) >= entries())
      throw std::runtime_error("a page refers past the end of its dictionary");
  }

  void read_with_nulls(const Picks& picks, Vector& out, std::size_t at) {
    Scratch positions;
    std::array<std::uint8_t, kBatchRows> nulls;
    const std::size_t rows = picks.size();
    const std::size_t present = find_values(picks, positions, nulls.data());
    if (present > 0) read_values({{positions.data(), present}}, out, at);
    if (present == rows) return;
    if (out.is_dictionary()) {
      add_null_entry();
      out.base = dictionary_;
      spread(out.values<std::uint32_t>() + at, nulls.data(), rows, present, static_cast<std::uint32_t>(entries()));
      return;
    }
    std::copy_n(nulls.data(), rows, out.writable_nulls() + at);
    with_physical(type_.physical(),
                  [&]<class T>(T zero) { spread(out.values<T>() + at, nulls.data(), rows, present, zero); });
  }

  /// Flags the picked rows that are null, and finds where the others are among the page's values. Returns how many.
  std::size_t find_values(const Picks& picks, Scratch& positions, std::uint8_t* nulls) {
    Scratch levels;
    while (rows_passed_ < picks.first()) {
      const std::size_t count = std::min(kBatchRows, picks.first() - rows_passed_);
      read_levels(count, levels);
      values_passed_ = std::accumulate(levels.data(), levels.data() + count, values_passed_);
    }
    const std::size_t span = picks.end() - picks.first();
    read_levels(span, levels);
    std::uint32_t passed = values_passed_;
    for (std::size_t i = 0; i < span; ++i) positions[i] = std::exchange(passed, passed + levels[i]);
    values_passed_ = passed;
    const Selection rows = picks.rows;
    const std::size_t first = rows.front();
    std::size_t present = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t row = rows[i] - first;
      positions[present] = positions[row];
      nulls[i] = static_cast<std::uint8_t>(1 - levels[row]);
      present += levels[row];
    }
    return present;
  }

  void read_levels(std::size_t count, Scratch& levels) {
    if (levels_.read(rows_passed_, count, levels.data()) > 1)
      throw std::runtime_error("a page has a level out of range");
    rows_passed_ += count;
  }

  /// It is added only when a null is met, so the other chunks' vectors have no nulls to check.
  void add_null_entry() {
    if (dictionary_->nulls != nullptr) return;
    const NewVector longer = alias(dictionary_);
    ++longer->size;
    longer->set_null(longer->size - 1);
    dictionary_ = longer;
  }

  [[nodiscard]] std::size_t entries() const { return dictionary_->size - (dictionary_->nulls != nullptr ? 1 : 0); }

  [[nodiscard]] void* place(Vector& vector, std::size_t row) const {
    return vector.values<std::byte>() + row * width_of(type_.physical());
  }

  PageSource pages_;
  PlainDecoder plain_;
  Type type_;
  bool is_text_;
  VectorPtr dictionary_;
  DecodedPage page_;
  RunDecoder indices_;
  RunDecoder levels_;
  // In the page, if it has nulls.
  std::size_t rows_passed_ = 0;
  std::uint32_t values_passed_ = 0;
};

}  // namespace

std::unique_ptr<ChunkReader> decode_chunk(const ChunkSource& source, const parquet::ColumnChunkMetaData& chunk,
                                          const PlainDecoder& plain, bool has_levels) {
  return std::make_unique<ChunkDecoder>(source, chunk, plain, has_levels);
}

}  // namespace sluice::sql
