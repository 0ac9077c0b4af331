// A comma or a space may separate cells or thousands, and a title may have any separator. So the file is read
// with each in turn, and the readings that fit the number of ranks must agree.
#include "compiler/cli/counts_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>

#include "compiler/cli/counts_cells.h"
#include "compiler/cli/counts_order.h"
#include "compiler/support/file_line.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

/// The file, as one separator splits it.
struct CountsReading {
  std::optional<CountsTable> table{};
  std::vector<std::size_t> counts{};  ///< of its cells
  std::optional<MalformedError> fault{};
  std::size_t rows_of_numbers = 0;
  bool is_beyond_doubt = false;  ///< that this is the separator
};

class CountParser {
 public:
  CountParser(const std::string& file, const std::vector<CountsCell>& cells, bool may_have_decimal_commas)
      : file_(file), may_have_decimal_commas_(may_have_decimal_commas) {
    for (const CountsCell& cell : cells) {
      if (cell.text.find_first_of(",.") == std::string::npos) continue;
      const std::optional<SpelledNumber> number = read_spelled_number(cell.text);
      if (!number) continue;
      if (number->decimal_mark != 0) decimal_marks_.insert(number->decimal_mark);
      if (!has_two_whole_values(*number)) thousands_marks_.insert(number->thousands_mark);
    }
  }

  std::size_t count_in(const CountsCell& cell) const {
    constexpr double kMostElements = 0x1p40;
    if (cell.text.empty()) return 0;
    const std::optional<SpelledNumber> number = read_spelled_number(cell.text);
    if (!number) refuse(cell, "is not a whole number");
    const double value = number->may_be_fraction ? resolve(cell, *number) : number->value;
    if (value != std::floor(value)) refuse(cell, "is not a whole number");
    if (value < 0 || value > kMostElements)
      refuse(cell, value < 0 ? "is negative" : "is above the limit of 2^40");
    return static_cast<std::size_t>(value);
  }

 private:
  static bool has_two_whole_values(const SpelledNumber& number) {
    return number.may_be_fraction && std::fmod(number.value, 1000) == 0;
  }

  /// The other cells may show what the mark in 2.000 or 1,500 is.
  double resolve(const CountsCell& cell, const SpelledNumber& number) const {
    const char mark = number.thousands_mark;
    const bool is_decimal = decimal_marks_.contains(mark);
    const bool is_thousands =
        thousands_marks_.contains(mark) || decimal_marks_.contains(mark == '.' ? ',' : '.');
    if (is_decimal && !is_thousands) return number.value / 1000;
    if (!is_decimal && (is_thousands || (mark == ',' && !may_have_decimal_commas_))) return number.value;
    refuse(cell, fmt::format("may be {} or {}; write it without the {}", number.value / 1000, number.value,
                             mark == '.' ? "point" : "comma"));
  }

  [[noreturn]] void refuse(const CountsCell& cell, std::string_view complaint) const {
    throw MalformedError({file_, cell.line}, fmt::format("the count {} {}", in_quotes(cell.text), complaint));
  }

  const std::string& file_;
  bool may_have_decimal_commas_;
  std::set<char> decimal_marks_;
  std::set<char> thousands_marks_;
};

bool has_number(const CsvRow& row) { return std::ranges::any_of(row.cells, is_number); }

CountsReading read_with(char separator, const TextFile& file, const CountsShape& shape) {
  CountsReading reading{.rows_of_numbers = SIZE_MAX};  // so that an open quote is the fault to tell
  try {
    std::vector<CsvRow> rows = parse_csv(file, separator);
    reading.rows_of_numbers = std::ranges::count_if(rows, has_number);
    // A heading of several words is no sign that spaces separate cells.
    reading.is_beyond_doubt =
        separator == ',' && has_heading_for_each_column(rows) && reading.rows_of_numbers > 0;
    // Spreadsheets use semicolons where the comma is the decimal mark.
    const bool has_semicolons = separator == ';' && !rows.empty() && rows.back().columns > 1;
    reading.table = find_counts_table(file.name, std::move(rows), separator, shape);
    const CountParser parser(file.name, reading.table->cells, has_semicolons);
    for (const CountsCell& cell : reading.table->cells) reading.counts.push_back(parser.count_in(cell));
  } catch (const MalformedError& error) {
    reading.fault = error;
  }
  return reading;
}

/// Whether it fits only by accident, so that any other reading is better.
bool is_far_fetched(const CountsTable& table) {
  const auto is_padded = [](const CountsCell& cell) { return is_zero_padded(cell.text); };
  // "100,200" above "300,400" is a square of like numbers rather than two large ones.
  const auto is_like_a_row = [](const CountsCell& cell) {
    return cell.text.size() % 4 == 3 && cell.text.find_first_of(", ") == 3;
  };
  const auto is_first_label = [&](const CountsCell& label) { return label.text == table.row_labels[0].text; };
  return std::ranges::any_of(table.cells, is_padded) || std::ranges::all_of(table.cells, is_like_a_row) ||
         (table.row_labels.size() > 1 && std::ranges::all_of(table.row_labels, is_first_label));
}

void require_agreement(const std::string& file, const CountsReading& one, const CountsReading& other) {
  if (one.counts == other.counts) return;
  const auto at =
      static_cast<std::size_t>(std::ranges::mismatch(one.counts, other.counts).in1 - one.counts.begin());
  const std::size_t index = one.counts.size() == other.counts.size() ? at : 0;
  const CountsCell& cell = other.table->cells[index];
  throw MalformedError(
      {file, cell.line},
      fmt::format("{} may be one count, or cells of which {} is the count; write numbers with "
                  "no mark between thousands, and above two columns the heading rank,count",
                  in_quotes(cell.text), in_quotes(one.table->cells[index].text)));
}

CountsReading only_reading(const TextFile& file, const CountsShape& shape) {
  std::vector<CountsReading> readings;
  for (const char separator : possible_separators(file)) {
    if (readings.emplace_back(read_with(separator, file, shape)).is_beyond_doubt) break;
  }
  const auto is_sound = [](const CountsReading& reading) { return !reading.fault; };
  if (std::ranges::none_of(readings, is_sound)) {
    const auto nearest = std::ranges::max_element(readings, {}, [](const CountsReading& reading) {
      return std::tuple(reading.rows_of_numbers, reading.table.has_value());
    });
    throw MalformedError(*nearest->fault);
  }
  std::erase_if(readings, std::not_fn(is_sound));
  const auto is_doubtful = [](const CountsReading& reading) { return is_far_fetched(*reading.table); };
  if (!std::ranges::all_of(readings, is_doubtful)) std::erase_if(readings, is_doubtful);
  for (const CountsReading& other : readings) require_agreement(file.name, readings[0], other);
  return std::move(readings[0]);
}

}  // namespace

std::vector<std::size_t> parse_counts(const TextFile& file, int ranks, bool takes_matrix) {
  try {
    const CountsShape shape{static_cast<std::size_t>(ranks), takes_matrix};
    const CountsReading reading = only_reading(file, shape);
    std::vector<std::size_t> counts;
    for (const std::size_t cell : cells_in_rank_order(file.name, *reading.table, shape.ranks))
      counts.push_back(reading.counts[cell]);
    return counts;
  } catch (const MalformedError& error) {
    throw UsageError(error.what());  // it is an argument, and no schedule
  }
}

}  // namespace collc::cli
