// Counting the words of text.
#pragma once
#include <cstdint>
#include <functional>
#include <sluice/sluice.hpp>
#include <string>
#include <string_view>
#include <utility>

using WordCount = std::pair<std::string, std::int64_t>;

inline sluice::Rdd<WordCount> count_words(const sluice::Rdd<std::string>& lines) {
  return lines
      .flat_map<WordCount>([](const std::string& line, auto emit) {
        sluice::for_each_word(line, [emit](std::string_view word) { emit(word, 1); });
      })
      .reduce_by_key(std::plus<>());
}
