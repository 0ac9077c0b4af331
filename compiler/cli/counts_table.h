// Finds the counts among a file's rows: below titles and headings, beside labels, and short of totals.
#pragma once

#include "compiler/cli/csv.h"

namespace collc::cli {

struct CountsCell {
  int line = 0;
  std::string text;
};

/// One row, one column, or a square.
struct CountsTable {
  std::vector<CountsCell> cells;  ///< row by row
  /// Rows and columns each have a label for every rank, or none. A list has at most one kind.
  std::vector<CountsCell> row_labels{};
  std::vector<CountsCell> column_labels{};
  std::string corner{};  ///< the heading above the rows' labels
  int corner_line = 0;
  bool is_matrix = false;
};

struct CountsShape {
  std::size_t ranks;
  bool takes_matrix;
};

/// Throws MalformedError unless there is such a table.
CountsTable find_counts_table(const std::string& file, std::vector<CsvRow> rows, char separator,
                              const CountsShape& shape);

/// Whether a row of words has as many cells as each row below it, and these are no pieces of numbers. The
/// separator is then beyond doubt.
bool has_heading_for_each_column(const std::vector<CsvRow>& rows);

}  // namespace collc::cli
