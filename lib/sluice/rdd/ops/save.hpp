// Writing datasets to files, which appear whole or not at all.
#pragma once
#include "sluice/rdd/ops/lines.hpp"

namespace sluice::rdd {

/// `lines` is from as_lines().
void save_text(const DatasetPtr& lines, const std::string& folder, TextOutput options);

/// Its rows are the bytes of its input's.
template <class T>
struct RecordBytes {
  static_assert(serial::Flat<T>,
                "Sluice: a binary file holds fixed-size records, with no string, container or pointer.");
  using Row = std::byte;
  void operator()(Call& call, Sink<Row> sink) const {
    serial::Writer writer;
    read<T>(call, [&](std::span<const T> rows) {
      if constexpr (std::has_unique_object_representations_v<T>) return sink(std::as_bytes(rows));
      serial::encode_rows(writer, rows);  // which clears their padding
      sink(writer.bytes());
      writer.clear();
    });
  }
};

void save_records(const DatasetPtr& input, Recipe record_bytes, std::size_t record_size, const std::string& path,
                  IfExists if_exists);

}  // namespace sluice::rdd
