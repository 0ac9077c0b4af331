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

/// Cells are apart by commas, semicolons, tabs or spaces. It leaves out empty rows, and comments that start
/// with `#`. Throws MalformedError if a quote is never closed.
std::vector<CsvRow> parse_csv(const TextFile& file);

}  // namespace collc
