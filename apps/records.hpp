// The records of the sort benchmark.
#pragma once
#include <array>
#include <sluice/sluice.hpp>
#include <string>

struct Record {
  std::array<unsigned char, 10> key;
  std::array<unsigned char, 90> value;
};

inline sluice::Rdd<Record> sorted_records(sluice::Context& context, const std::string& path) {
  return context.binary_records<Record>(path).sort_by([](const Record& record) -> auto& { return record.key; });
}
