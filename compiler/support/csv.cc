#include "compiler/support/csv.h"

#include <algorithm>

#include "compiler/support/file_line.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

class CsvReader {
 public:
  explicit CsvReader(const TextFile& file) : file_(file), rest_(file.text) {}

  std::vector<CsvRow> read() {
    separator_ = find_separator();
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
  /// Excel may name it in a first line. Otherwise the comma counts last, since numbers can have one too.
  char find_separator() {
    constexpr std::string_view kNamed = "sep=";
    if (rest_.size() > kNamed.size() && equal_ignoring_case(rest_.substr(0, kNamed.size()), kNamed)) {
      const char named = rest_[kNamed.size()];
      skip_line();
      return named;
    }
    for (const char candidate : {';', '\t', ','}) {
      CsvReader trial(*this);
      trial.separator_ = candidate;
      while (!trial.rest_.empty()) {
        const std::vector<std::string> cells = trial.read_row().cells;
        // A tab may only indent.
        const auto filled =
            std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
        if ((candidate == '\t' ? filled : std::ssize(cells)) > 1) return candidate;
      }
    }
    return ' ';
  }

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
    for (bool has_more = !rest_.starts_with('#'); has_more;) {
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
      if (next != '"') {
        cell += next;
      } else if (is_quoted && rest_.starts_with('"')) {
        cell += take();
      } else {
        is_quoted = !is_quoted && trimmed(cell).empty();
      }
    }
    if (is_quoted) throw MalformedError({file_.name, first_line}, "this quote is never closed");
    return std::string(trimmed(cell));
  }

  const TextFile& file_;
  std::string_view rest_;
  int line_ = 1;
  char separator_ = ',';
};

}  // namespace

std::vector<CsvRow> parse_csv(const TextFile& file) { return CsvReader(file).read(); }

}  // namespace collc
