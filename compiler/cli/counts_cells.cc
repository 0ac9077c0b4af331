#include "compiler/cli/counts_cells.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>
#include <utility>

namespace collc::cli {
namespace {

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

bool has_only_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_decimal_digit);
}

}  // namespace

std::optional<SpelledNumber> read_spelled_number(std::string_view cell) {
  constexpr std::size_t kLongest = 64;
  // In "1,500, 2,000", spaces separate the cells.
  if (cell.ends_with(',')) cell.remove_suffix(1);
  if (cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.empty() || cell.size() > kLongest || cell.starts_with(',') || cell.ends_with(','))
    return std::nullopt;

  // Groups have three digits, or in India two before the last: 12,34,567.
  static const std::regex grouped(
      "-?[1-9][0-9]{0,2}(,|\\.|'|_| |\u00a0|\u2009|\u202f|\u2019)"
      "(?:([0-9]{3})(?:\\1[0-9]{3})*|(?:[0-9]{2}\\1)+[0-9]{3})((?!\\1)[.,][0-9]+)?");
  SpelledNumber number{};
  std::string text(cell);
  if (std::smatch parts; !has_only_digits(text) && std::regex_match(text, parts, grouped)) {
    const std::string mark = parts[1];
    if (mark == "," || mark == ".") {
      number.thousands_mark = mark[0];
      number.may_be_fraction = parts[2].matched && parts[2].second == text.cend();
    }
    for (std::size_t at = 0; (at = text.find(mark)) != std::string::npos;) text.erase(at, mark.size());
  }
  if (const std::size_t at = text.find_first_of(",."); at != std::string::npos)
    number.decimal_mark = std::exchange(text[at], '.');
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number.value);
  if (error != std::errc() || end != last || !std::isfinite(number.value)) return std::nullopt;
  return number;
}

bool is_label(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; };
  if (cell.empty() || !std::ranges::any_of(cell, is_letter) || read_spelled_number(cell)) return false;
  return !is_decimal_digit(cell[0]) || cell.find(' ') != std::string_view::npos;
}

bool is_zero_padded(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '0' && is_decimal_digit(cell[1]);
}

bool may_be_one_number(std::string_view left, std::string_view right) {
  return has_only_digits(left) && left.size() <= 3 && left[0] != '0' && has_only_digits(right) &&
         right.size() == 3;
}

}  // namespace collc::cli
