// What one cell of a counts file holds.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace collc::cli {

struct SpelledNumber {
  double value;
  char thousands_mark = 0;  ///< a comma or a point; 0 for none, or one that is never a decimal mark
  char decimal_mark = 0;
  /// Whether its only mark might be a decimal one instead, as in 1.500.
  bool may_be_fraction = false;
};

/// As a spreadsheet shows it: 1500, 1500.00, 1,500, 1 500, 1'500, 1.500,00 or 1.5E+03.
std::optional<SpelledNumber> read_spelled_number(std::string_view cell);

inline bool is_number(std::string_view cell) { return read_spelled_number(cell).has_value(); }

/// Words, as opposed to a number or a slip such as "2x".
bool is_label(std::string_view cell);

/// Whether it is like the 050 of 1,050, which nobody writes for a count.
bool is_zero_padded(std::string_view cell);

/// Whether these two may be one number, which was cut at the mark between its thousands.
bool may_be_one_number(std::string_view left, std::string_view right);

}  // namespace collc::cli
