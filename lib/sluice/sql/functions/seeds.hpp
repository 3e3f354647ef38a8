// The seeds of random functions, and the generator behind Spark's shuffle() and uuid().
#pragma once
#include <array>
#include <bit>
#include <cstdint>
#include <random>

#include "sluice/sql/functions/function.hpp"

namespace sluice::sql {

/// The argument at `index`. One that is absent is drawn now, so that a task that runs again draws the same numbers.
[[nodiscard]] Value seed_argument(const CallSite& site, std::size_t index);

/// The Mersenne Twister, seeded and read as Apache Commons Math does, so that a seed gives Spark's results.
class Twister {
 public:
  explicit Twister(std::uint64_t seed) : engine_(seeded(seed)) {}

  std::uint64_t next() {
    const std::uint64_t high = engine_();
    return high << 32U | engine_();
  }

  /// `bound` is from 1 to 2^31.
  std::uint32_t below(std::uint32_t bound) {
    for (;;) {
      const std::uint64_t bits = engine_() >> 1U;
      if (std::has_single_bit(bound)) return static_cast<std::uint32_t>(bits * bound >> 31U);
      const auto value = static_cast<std::uint32_t>(bits % bound);
      if (bits - value + bound <= 1U << 31U) return value;
    }
  }

 private:
  /// Matsumoto and Nishimura's way to fill the state from an array, as a seed sequence.
  struct Key {
    using result_type = std::uint32_t;  // NOLINT(readability-identifier-naming): the standard's name

    void generate(std::uint32_t* state, const std::uint32_t* end) const {
      const auto size = static_cast<std::uint32_t>(end - state);
      const auto spread = [state](std::uint32_t i) { return state[i - 1] ^ state[i - 1] >> 30U; };
      state[0] = 19'650'218;
      for (std::uint32_t i = 1; i < size; ++i) state[i] = 1'812'433'253 * spread(i) + i;
      std::uint32_t i = 1;
      for (std::uint32_t step = 0; step < 2 * size - 1; ++step) {
        state[i] = step < size ? (state[i] ^ spread(i) * 1'664'525) + words[step % 2] + step % 2
                               : (state[i] ^ spread(i) * 1'566'083'941) - i;
        if (++i < size) continue;
        state[0] = state[size - 1];
        i = 1;
      }
      state[0] = 1U << 31U;
    }

    std::array<std::uint32_t, 2> words;
  };

  static std::mt19937 seeded(std::uint64_t seed) {
    Key key{{static_cast<std::uint32_t>(seed >> 32U), static_cast<std::uint32_t>(seed)}};
    return std::mt19937(key);
  }

  std::mt19937 engine_;
};

}  // namespace sluice::sql
