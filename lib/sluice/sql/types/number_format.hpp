// The formats of to_number() and to_char(), such as 'S$999,099.99'.
#pragma once
#include <vector>

#include "sluice/sql/types/decimal.hpp"

namespace sluice::sql {

/// [MI | S] [$] [0 | 9 | G | ,]... [. | D] [0 | 9]... [$] [PR | MI | S]
class NumberFormat {
 public:
  /// In either case. Throws INVALID_FORMAT.
  explicit NumberFormat(std::string_view format);

  /// Of what parse() gives.
  [[nodiscard]] Type type() const;
  /// The unscaled value, or nothing if the text does not match.
  [[nodiscard]] std::optional<Int128> parse(std::string_view text) const;
  /// A value with too many digits shows # for each.
  [[nodiscard]] std::string format(Decimal value) const;

 private:
  /// The digits between two commas.
  struct Group {
    std::size_t digits;
    bool padded;  ///< it starts with 0
  };

  [[nodiscard]] static bool take_digits(std::string_view& text, const std::vector<Group>& groups, std::string& digits);
  void write_whole(std::string& out, std::string_view digits) const;

  /// A letter for each part, in order: < M S $ W (whole digits) . F (fraction) >
  std::string parts_;
  std::vector<Group> groups_;
  std::size_t whole_digits_ = 0;
  std::size_t fraction_digits_ = 0;
};

}  // namespace sluice::sql
