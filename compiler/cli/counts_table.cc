#include "compiler/cli/counts_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "compiler/cli/counts_cells.h"
#include "compiler/support/file_line.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

using Cells = std::span<const std::string>;

bool is_only_words(const CsvRow& row) {
  return std::ranges::all_of(row.cells,
                             [](const std::string& cell) { return cell.empty() || is_label(cell); });
}

bool is_total(std::string_view label) {
  constexpr std::array<std::string_view, 5> kWords{"total", "totals", "grand total", "sum", "all"};
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::count(kWords, lower_case(label)) > 0;
}

bool is_heading_of_ranks(std::string_view heading) {
  constexpr std::array<std::string_view, 9> kWords{"rank", "ranks",  "id",     "index", "src",
                                                   "from", "source", "sender", "gpu"};
  return std::ranges::count(kWords, lower_case(heading)) > 0;
}

bool is_heading_of_counts(std::string_view heading) {
  constexpr std::array<std::string_view, 7> kWords{"count", "counts", "elements", "tokens",
                                                   "size",  "bytes",  "value"};
  return std::ranges::count(kWords, lower_case(heading)) > 0;
}

/// Whether these are 0 to n-1 or 1 to n, in any order.
bool is_numbering(Cells cells) {
  std::vector<double> numbers;
  for (const std::string& cell : cells) {
    const std::optional<SpelledNumber> number = read_spelled_number(cell);
    if (!number) return false;
    numbers.push_back(number->value);
  }
  std::ranges::sort(numbers);
  if (numbers.empty() || (numbers[0] != 0 && numbers[0] != 1)) return false;
  return std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; }) == numbers.end();
}

class TableFinder {
 public:
  TableFinder(const std::string& file, std::vector<CsvRow> rows, char separator, const CountsShape& shape)
      : file_(file),
        rows_(std::move(rows)),
        separator_(separator),
        ranks_(shape.ranks),
        takes_matrix_(shape.takes_matrix) {}

  CountsTable find() && {
    drop_footers();
    take_headings();
    drop_margin();
    if (may_cut_numbers()) refuse_cut_numbers();
    drop_remark_columns();
    take_row_labels();
    drop_total_column();
    take_cells();
    return std::move(table_);
  }

 private:
  /// Whether the separator is also a mark between thousands.
  bool may_cut_numbers() const { return separator_ == ',' || separator_ == ' '; }

  std::size_t width() const {
    std::size_t widest = 0;
    for (const CsvRow& row : rows_) widest = std::max(widest, row.cells.size());
    return widest;
  }

  std::vector<std::string> column(std::size_t index) const {
    std::vector<std::string> cells;
    cells.reserve(rows_.size());
    for (const CsvRow& row : rows_) cells.push_back(index < row.cells.size() ? row.cells[index] : "");
    return cells;
  }

  static void erase_cell(CsvRow& row, std::size_t index) {
    if (index < row.cells.size()) row.cells.erase(row.cells.begin() + static_cast<std::ptrdiff_t>(index));
    if (index < row.columns) --row.columns;
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }

  static const std::string& first_filled(const CsvRow& row) {
    return *std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  }

  void drop_footers() {
    // A rank's label with no counts, such as "rank 2", is shorter than a remark.
    const auto is_remark = [](const CsvRow& row) {
      const std::string& text = first_filled(row);
      return text == "```" || (is_only_words(row) &&
                               (std::ranges::count(text, ' ') > 1 || text.find(": ") != std::string::npos));
    };
    while (rows_.size() > 1 && (is_remark(rows_.back()) || is_total(first_filled(rows_.back()))))
      rows_.pop_back();
  }

  void take_headings() {
    const auto first = std::ranges::find_if_not(rows_, is_only_words);
    if (first != rows_.begin()) heading_ = first[-1];
    rows_.erase(rows_.begin(), first);
    if (has_numbers_for_headings()) {
      heading_ = rows_[0];
      rows_.erase(rows_.begin());
    }
  }

  /// A program's table has its columns' numbers above them.
  bool has_numbers_for_headings() const {
    if (rows_.size() != ranks_ + 1 && rows_.size() != 2) return false;
    Cells cells = rows_[0].cells;
    const bool has_corner = cells[0].empty() || is_heading_of_ranks(cells[0]);
    // For two ranks, two rows may as well be a matrix, or a label and a count each.
    if (rows_.size() == ranks_ && !has_corner) return false;
    const bool is_of_one_column = cells.size() == 2 && cells[0].empty();
    if (is_total(cells.back())) cells = cells.first(cells.size() - 1);
    while (!cells.empty() && (cells[0].empty() || is_label(cells[0]))) cells = cells.subspan(1);
    return (cells.size() == ranks_ || (is_of_one_column && rows_.size() > ranks_)) && is_numbering(cells);
  }

  /// Empty columns to the left of the table, unless the shape needs them as zeros.
  void drop_margin() {
    std::size_t margin = width();
    for (const CsvRow& row : rows_)
      margin = std::min(margin, static_cast<std::size_t>(&first_filled(row) - row.cells.data()));
    if (rows_.size() == 1 || (takes_matrix_ && width() >= ranks_))
      margin = std::min(margin, width() - std::min(width(), ranks_));
    if (!heading_.cells.empty() && heading_.columns >= width())
      margin = std::min(margin, static_cast<std::size_t>(&first_filled(heading_) - heading_.cells.data()));
    const auto drop = [margin](CsvRow& row) {
      const std::size_t count = std::min(margin, row.cells.size());
      row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(count));
      row.columns -= count;
    };
    std::ranges::for_each(rows_, drop);
    drop(heading_);
  }

  /// A number may have been cut in "1,050", in "0,1,500" below "rank,count", and in "0,1,500," beside
  /// "4,5,6".
  void refuse_cut_numbers() const {
    const bool has_all_headings = heading_.cells.size() > 1 && is_heading_of_ranks(heading_.cells[0]);
    std::size_t fewest = heading_.cells.size() > 1 ? heading_.columns : SIZE_MAX;
    for (const CsvRow& row : rows_) fewest = std::min(fewest, row.columns);
    for (const CsvRow& row : rows_) {
      const bool is_too_long = row.columns > fewest && (has_all_headings || row.columns > row.cells.size());
      const auto left = std::ranges::adjacent_find(row.cells, [&](const auto& one, const auto& next) {
        return may_be_one_number(one, next) && (is_too_long || is_zero_padded(next));
      });
      if (left != row.cells.end()) refuse_cut_number(row.line, left[0], left[1]);
    }
  }

  /// Beside the columns "rank" and "count", one with no numbers is a remark, such as the rank's host.
  void drop_remark_columns() {
    const Cells headings = heading_.cells;
    if (heading_.columns < width() || std::ranges::none_of(headings, is_heading_of_ranks) ||
        std::ranges::none_of(headings, is_heading_of_counts))
      return;
    for (std::size_t index = heading_.cells.size(); index-- > 0;) {
      const std::string& heading = heading_.cells[index];
      if (heading.empty() || is_heading_of_ranks(heading) || is_heading_of_counts(heading) ||
          std::ranges::any_of(column(index), is_number))
        continue;
      erase_cell(heading_, index);
      for (CsvRow& row : rows_) erase_cell(row, index);
      index = std::min(index, heading_.cells.size());
    }
  }

  bool has_heading_above(std::size_t index) const {
    return index < heading_.cells.size() && heading_.columns >= width();
  }

  std::optional<std::size_t> find_label_column() const {
    const auto has_only_labels = [&](std::size_t index) {
      return std::ranges::all_of(column(index), is_label);
    };
    const auto is_named_so = [&](std::size_t index) {
      return has_heading_above(index) && heading_.cells.size() > 1 &&
             is_heading_of_ranks(heading_.cells[index]);
    };
    if (rows_.empty() || std::max(width(), heading_.cells.size()) < 2) return std::nullopt;
    if (has_only_labels(0) || is_named_so(0)) return 0;
    if (width() == 2 && rows_.size() > 1 && (has_only_labels(1) || is_named_so(1))) return 1;
    if (!is_numbering(column(0))) return std::nullopt;
    if (has_heading_above(0) && (heading_.cells[0].empty() || heading_.cells.size() == ranks_ + 1)) return 0;
    const bool may_be_matrix =
        takes_matrix_ && (rows_[0].columns == ranks_ || heading_.cells.size() == ranks_);
    const bool is_one_too_wide = width() == ranks_ + 1 || (width() == 2 && !may_be_matrix);
    return rows_.size() == ranks_ && is_one_too_wide ? std::optional<std::size_t>(0) : std::nullopt;
  }

  void take_row_labels() {
    const std::optional<std::size_t> index = find_label_column();
    if (!index) return;
    const bool has_corner = has_heading_above(*index);
    const auto starts_with_thousands = [](const CsvRow& row) {
      return row.cells.size() > 1 && may_be_one_number(row.cells[0], row.cells[1]);
    };
    if (may_cut_numbers() && !has_corner && width() > 2 && std::ranges::all_of(rows_, starts_with_thousands))
      refuse_cut_number(rows_[0].line, rows_[0].cells[0], rows_[0].cells[1]);
    if (has_corner) {
      table_.corner = heading_.cells[*index];
      table_.corner_line = heading_.line;
      erase_cell(heading_, *index);
    }
    for (CsvRow& row : rows_) {
      table_.row_labels.push_back({row.line, *index < row.cells.size() ? row.cells[*index] : ""});
      erase_cell(row, *index);
    }
    if (width() == 0) refuse(rows_[0].line, "there are labels, but the second column is empty");
  }

  void drop_total_column() {
    if (heading_.cells.size() != ranks_ + 1 || !is_total(heading_.cells.back())) return;
    erase_cell(heading_, ranks_);
    for (CsvRow& row : rows_) erase_cell(row, ranks_);
  }

  void take_cells() {
    const bool has_heading_for_each_rank = heading_.cells.size() == ranks_ && ranks_ > 1;
    const std::size_t across = has_heading_for_each_rank ? std::max(width(), ranks_) : width();
    if (heading_.cells.size() == 2 && across == 1)
      refuse(rows_[0].line, "there are two headings, but the second column is empty");
    if (heading_.cells.size() == 1 && is_heading_of_ranks(heading_.cells[0]) && across == 1 &&
        is_numbering(column(0)))
      refuse(heading_.line, "there is a column of ranks, but none of counts");
    table_.is_matrix = takes_matrix_ && rows_.size() == ranks_ && across > 1 && across <= ranks_;
    const bool is_row = rows_.size() == 1 && across == ranks_;
    const bool is_column = rows_.size() == ranks_ && across == 1;
    if (!table_.is_matrix && !is_row && !is_column) refuse_shape();
    if (is_column && takes_matrix_ && ranks_ > 1 && heading_.cells.empty() && rows_[0].columns == ranks_) {
      refuse(rows_[0].line,
             "only the first column has counts, so this may be a list or a matrix; write the zeros, or take "
             "the empty cells away");
    }
    for (CsvRow& row : rows_) {
      if (table_.is_matrix && row.columns < ranks_) {
        refuse(row.line, fmt::format("this row has {}, but there are {} ranks",
                                     counted(static_cast<std::int64_t>(row.columns), "count"), ranks_));
      }
      row.cells.resize(is_column ? 1 : ranks_);
      for (std::string& cell : row.cells) table_.cells.push_back({row.line, std::move(cell)});
    }
    if (is_row) table_.row_labels.clear();
    if (!has_heading_for_each_rank) return;
    // Between spaces, these may as well be the words of a title.
    if (table_.is_matrix && separator_ != ' ' && is_heading_of_counts(heading_.cells.back())) {
      refuse(heading_.line, fmt::format("the heading {} names no rank; a list has only the columns rank and "
                                        "count, and a matrix a column for each receiver",
                                        in_quotes(heading_.cells.back())));
    }
    for (std::string& label : heading_.cells)
      table_.column_labels.push_back({heading_.line, std::move(label)});
  }

  [[noreturn]] void refuse_shape() const {
    std::string hint;
    if (!heading_.cells.empty() && rows_.size() + 1 == ranks_)
      hint = fmt::format("; {} in line {} is taken for a heading", in_quotes(heading_.cells.back()),
                         heading_.line);
    for (const CsvRow& row : rows_) {
      const auto left = std::ranges::adjacent_find(row.cells, may_be_one_number);
      if (!may_cut_numbers() || row.cells.size() <= (takes_matrix_ || rows_.size() == 1 ? ranks_ : 1) ||
          left == row.cells.end())
        continue;
      hint = fmt::format("; if {0} and {1} in line {2} are one number, write {0}{1}", left[0], left[1],
                         row.line);
      break;
    }
    refuse(rows_.empty() ? 1 : rows_[0].line,
           fmt::format("there {} {} of {}, but {} need{} one row or one column of {}{}{}",
                       rows_.size() == 1 ? "is" : "are", counted(std::ssize(rows_), "row"),
                       counted(static_cast<std::int64_t>(width()), "count"),
                       counted(static_cast<std::int64_t>(ranks_), "rank"), ranks_ == 1 ? "s" : "", ranks_,
                       takes_matrix_ ? fmt::format(", or {0} rows of {0}", ranks_) : "", hint));
  }

  [[noreturn]] void refuse_cut_number(int line, std::string_view left, std::string_view right) const {
    refuse(line, fmt::format("{0} and {1} may be two cells or the number {0}{1}; write numbers with no mark "
                             "between thousands, and a heading above each column",
                             left, right));
  }

  [[noreturn]] void refuse(int line, const std::string& complaint) const {
    throw MalformedError({file_, line}, complaint);
  }

  const std::string& file_;
  std::vector<CsvRow> rows_;
  char separator_;
  std::size_t ranks_;
  bool takes_matrix_;
  CsvRow heading_;  ///< the row just above the counts; it has no cells if there is none
  CountsTable table_;
};

}  // namespace

CountsTable find_counts_table(const std::string& file, std::vector<CsvRow> rows, char separator,
                              const CountsShape& shape) {
  return TableFinder(file, std::move(rows), separator, shape).find();
}

bool has_heading_for_each_column(const std::vector<CsvRow>& rows) {
  const auto first = std::ranges::find_if_not(rows, is_only_words);
  if (first == rows.begin() || first == rows.end() || first[-1].cells.size() < 2) return false;
  const Cells headings = first[-1].cells;
  // "Tokens, layer 3" may as well be a title.
  const auto is_phrase = [](const std::string& cell) { return cell.find(' ') != std::string::npos; };
  if (headings.size() == 2 && std::ranges::any_of(headings, is_phrase)) return false;
  return std::all_of(first, rows.end(), [&](const CsvRow& row) {
    return row.columns == first[-1].columns && !is_zero_padded(row.cells.back());
  });
}

}  // namespace collc::cli
