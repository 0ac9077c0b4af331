// Tables as spreadsheets save them.
#pragma once

#include <string>
#include <vector>

#include "compiler/support/text_file.h"

namespace collc {

struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;  ///< without their quotes and outer spaces, or empty cells at the end
  std::size_t columns = 0;         ///< with those
};

/// As a separator, it makes each line one cell, since no text has it.
inline constexpr char kOneColumn = '\0';

/// The one that the file names in its first line, as Excel may. Otherwise those of semicolon, tab, bar, comma
/// and space that it has, and `kOneColumn`: titles and numbers can have these too, so only the reader of the
/// table can tell.
std::vector<char> possible_separators(const TextFile& file);

/// It leaves out empty rows, and comments that start with `#`. Throws MalformedError if a quote is never
/// closed.
std::vector<CsvRow> parse_csv(const TextFile& file, char separator);

}  // namespace collc
