#include "compiler/cli/csv.h"

#include <csv.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "compiler/support/file_line.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

constexpr std::string_view kNamesSeparator = "sep=";

bool names_separator(std::string_view text) {
  return text.size() > kNamesSeparator.size() &&
         equal_ignoring_case(text.substr(0, kNamesSeparator.size()), kNamesSeparator);
}

/// A formula that fails leaves a value such as #N/A, whose row must not vanish.
bool is_comment(std::string_view line) {
  constexpr std::array<std::string_view, 7> kErrors{"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                                    "#NAME?", "#NUM!",   "#NULL!"};
  return line.starts_with('#') &&
         std::ranges::none_of(kErrors, [&](std::string_view error) { return line.starts_with(error); });
}

/// libcsv knows neither comments nor line numbers, so it is given one line at a time.
class CsvReader {
 public:
  explicit CsvReader(char separator) : separator_(separator) {
    if (csv_init(&parser_, 0) != 0) throw std::bad_alloc();
    csv_set_delim(&parser_, separator);
  }
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader() { csv_free(&parser_); }

  std::vector<CsvRow> read(const TextFile& file) {
    std::istringstream lines(file.text);
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      const bool is_remark = ++number == 1 && names_separator(line);
      if (row_.line == 0 && (is_remark || is_comment(line) || trimmed(line).empty())) continue;
      if (row_.line == 0) row_.line = number;
      line += '\n';
      if (csv_parse(&parser_, line.data(), line.size(), add_cell, end_row, this) != line.size())
        throw std::bad_alloc();
    }
    if (row_.line != 0) throw MalformedError({file.name, row_.line}, "this quote is never closed");
    return std::move(rows_);
  }

 private:
  static void add_cell(void* text, std::size_t length, void* reader) {
    auto& self = *static_cast<CsvReader*>(reader);
    const std::string_view cell = trimmed({static_cast<const char*>(text), length});
    if (self.separator_ != ' ' || !cell.empty()) self.row_.cells.emplace_back(cell);
  }

  static void end_row(int /*terminator*/, void* reader) {
    auto& self = *static_cast<CsvReader*>(reader);
    CsvRow row = std::exchange(self.row_, {});
    row.columns = row.cells.size();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) self.rows_.push_back(std::move(row));
  }

  char separator_;
  csv_parser parser_{};
  CsvRow row_;  ///< its line is 0 between rows
  std::vector<CsvRow> rows_;
};

}  // namespace

std::vector<char> possible_separators(const TextFile& file) {
  if (names_separator(file.text)) return {file.text[kNamesSeparator.size()]};
  std::vector<char> separators;
  for (const char each : {';', '\t', '|', ',', ' '}) {
    if (file.text.find(each) != std::string::npos) separators.push_back(each);
  }
  separators.push_back(kOneColumn);
  return separators;
}

std::vector<CsvRow> parse_csv(const TextFile& file, char separator) {
  return CsvReader(separator).read(file);
}

}  // namespace collc
