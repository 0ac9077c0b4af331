#include "compiler/support/csv.h"

#include <algorithm>
#include <array>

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

class CsvReader {
 public:
  CsvReader(const TextFile& file, char separator) : file_(file), rest_(file.text), separator_(separator) {}

  std::vector<CsvRow> read() {
    if (names_separator(rest_)) skip_line();
    std::vector<CsvRow> rows;
    while (!rest_.empty()) {
      CsvRow row = read_row();
      row.columns = row.cells.size();
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  bool is_at_end_of_line() const { return rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r'; }

  char take() {
    const char taken = rest_[0];
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    line_ += taken == '\n' || taken == '\r' ? 1 : 0;
    return taken;
  }

  void skip_line() {
    while (!is_at_end_of_line()) take();
    if (!rest_.empty()) take();
  }

  CsvRow read_row() {
    CsvRow row{line_, {}};
    for (bool has_more = !is_comment(rest_); has_more;) {
      std::string cell = read_cell();
      if (separator_ != ' ' || !cell.empty()) row.cells.push_back(std::move(cell));
      has_more = !is_at_end_of_line();
      if (has_more) take();
    }
    skip_line();
    return row;
  }

  std::string read_cell() {
    const int first_line = line_;
    std::string cell;
    bool is_quoted = false;
    while (is_quoted ? !rest_.empty() : !is_at_end_of_line() && rest_[0] != separator_) {
      const char next = take();
      if (next != '"' || !(is_quoted || trimmed(cell).empty())) {
        cell += next;
      } else if (is_quoted && rest_.starts_with('"')) {
        cell += take();
      } else {
        is_quoted = !is_quoted;
      }
    }
    if (is_quoted) throw MalformedError({file_.name, first_line}, "this quote is never closed");
    return std::string(trimmed(cell));
  }

  const TextFile& file_;
  std::string_view rest_;
  int line_ = 1;
  char separator_;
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
  return CsvReader(file, separator).read();
}

}  // namespace collc
