#include "sim/fit/log_table.h"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <charconv>
#include <regex>
#include <sstream>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/pasted_text.h"
#include "compiler/support/text.h"

namespace collc {
namespace {

using Words = std::vector<std::string>;

std::optional<double> number_in(std::string_view word) {
  double number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

/// Without a launcher's tag, such as "[1,0]<stdout>:" or "0:", and the mark of a comment.
Words words_of(const std::string& line) {
  static const std::regex lead(R"(^(\S*\[\d+,\d+\]<stdout>:|\s*\d+:|\[[^\]]*\]:?)?[\s#]*)");
  Words words;
  boost::split(words, std::regex_replace(line, lead, ""), boost::is_any_of(" \t\r,;|\""),
               boost::token_compress_on);
  std::erase(words, "");
  return words;
}

class TableReader {
 public:
  explicit TableReader(const TextFile& file) : file_(file) {}

  std::vector<LogTable> read() && {
    constexpr std::size_t kLongestLine = 1000;
    std::istringstream lines(as_printed(file_.text));
    for (std::string line; std::getline(lines, line);) {
      ++line_;
      if (line.size() > kLongestLine || line.find(" NCCL INFO ") != std::string::npos) continue;
      const Words words = words_of(line);
      if (!words.empty() && (words.size() < 3 || (!add_row(words) && !add_header(words))))
        add_fact(words, line);
    }
    std::erase_if(tables_, [](const LogTable& table) { return table.rows.empty(); });
    return std::move(tables_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw UsageError(fmt::format("{}: error: {}", to_string(FileLine{file_.name, line_}), cause));
  }

  int bounded(std::string word, std::string_view what, int least) const {
    std::erase(word, ',');
    const std::optional<std::int64_t> number = parse_integer(word);
    if (!number || *number < least || *number > limits::kRanks)
      refuse(fmt::format("{} is {}, which is not within {} and {}", what, in_quotes(word), least,
                         with_commas(limits::kRanks)));
    return static_cast<int>(*number);
  }

  void add_fact(const Words& words, const std::string& line) {
    static const std::regex of_collrun(R"(^\W*(.*): (\w+) on ([\d,]+) ranks?, ([\d,]+) hosts?;)");
    const auto after = [&](std::string_view word) {
      const auto found =
          std::ranges::find_if(words, [&](const auto& each) { return equal_ignoring_case(each, word); });
      return words.end() - found > 1 ? found[1] : "";
    };
    if (std::smatch match;
        line.find(" host") != std::string::npos && std::regex_search(line, match, of_collrun)) {
      next_.schedule = match[1] == "automatic choice" ? "" : match.str(1);
      next_.test = match[2];
      next_.ranks = bounded(match[3], "the number of ranks", 1);
      next_.hosts = bounded(match[4], "the number of hosts", 1);
    } else if (equal_ignoring_case(words[0], "Rank") && parse_integer(after("device"))) {
      const int rank = bounded(words[1], "a rank", 0);
      next_.ranks = std::max(next_.ranks, rank + 1);
      next_.devices[rank] = {after("on"), bounded(after("device"), "a device", 0)};
      next_.is_split |= parse_integer(after("group")).value_or(0) != 0;
      next_.gpu = line.substr(line.rfind(']') + 1);
    } else if (!after("starting:").empty()) {
      next_.test = boost::erase_last_copy(after("starting:"), "_perf");
    } else if (parse_integer(after("nGpus"))) {
      next_.gpus_of_a_thread = bounded(after("nGpus"), "nGpus", 1);
    } else if (words[0] == "(B)" && std::ranges::count(words, "(ms)") > 0) {
      unit_ = 1e-3;
    } else if (std::ranges::count(words, "in-place") > 0) {
      is_only_in_place_ = std::ranges::count(words, "out-of-place") == 0;
    }
  }

  bool add_header(Words words) {
    for (std::string& word : words) word = lower_case(word);
    for (std::size_t at = 0; at + 1 < words.size(); ++at) {
      if (words[at] == "mpi") words.erase(words.begin() + static_cast<std::ptrdiff_t>(at) + 1);  // "MPI time"
    }
    std::ranges::replace(words, "cputime", "time");
    const auto time = std::ranges::find(words, "time");
    if ((words[0] != "size" && words[0] != "bytes") || time == words.end()) return false;
    LogTable& table = tables_.emplace_back(std::exchange(next_, {}));
    table.line = line_;
    table.has_operator_column =
        std::count(words.begin(), time, "redop") + std::count(words.begin(), time, "op") > 0;
    table.has_root_column = std::count(words.begin(), time, "root") > 0;
    // Until 2019 the header began with "bytes", and times were in milliseconds.
    unit_ = words[0] == "bytes" ? 1e-3 : 1e-6;
    columns_.assign(time, words.end());
    return true;
  }

  bool add_row(const Words& words) {
    const auto bytes = parse_integer(words[0]);
    const auto count = parse_integer(words[1]);
    if (tables_.empty() || !bytes || !count || number_in(words[2])) return false;
    LogTable::Row row{line_, *bytes, *count, lower_case(words[2])};
    auto word = words.begin() + 3;
    if (word != words.end() && !number_in(*word)) row.reduces = !equal_ignoring_case(*word++, "none");
    if (word != words.end() && tables_.back().has_root_column) row.root = bounded(*word++, "the root", -1);
    // Another process may have printed into the middle of a row.
    if (words.end() - word < std::ranges::find(columns_, "busbw") - columns_.begin()) return true;
    const auto cells = std::min(words.end() - word, std::ssize(columns_));
    read_cells({word, word + cells}, row);
    row.algorithm = boost::join(Words(word + cells, words.end()), " ");
    tables_.back().rows.push_back(std::move(row));
    return true;
  }

  void read_cells(const Words& cells, LogTable::Row& row) const {
    constexpr double kLeastExactRate = 0.5;
    std::vector<bool> are_checked;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const double value = number_in(cells[at]).value_or(0);
      if (columns_[at] == "#wrong" || columns_[at] == "error")
        are_checked.push_back(number_in(cells[at]).has_value());
      if (columns_[at] == "busbw" && value > kLeastExactRate)
        row.bus_factor = value / number_in(cells[at - 1]).value_or(value);
      if (columns_[at] != "time" || (at > 0 && !number_in(cells[at]))) continue;
      if (!number_in(cells[at]) || !(value >= 0 && value < 1e12))
        refuse(fmt::format("{} is no time", in_quotes(cells[at])));
      if (at > 0 && (value == 0 || value * unit_ >= row.seconds)) continue;
      row.seconds = value * unit_;
      row.placement = at > 0 || is_only_in_place_ ? Placement::in_place : Placement::out_of_place;
    }
    row.checks_both = are_checked == std::vector{true, true};
    row.checks_only_out_of_place = are_checked == std::vector{true, false};
  }

  const TextFile& file_;
  int line_ = 0;
  LogTable next_;
  std::vector<LogTable> tables_;
  Words columns_;  ///< from the first time on
  double unit_ = 1e-6;
  bool is_only_in_place_ = false;
};

}  // namespace

std::vector<LogTable> tables_in(const TextFile& file) { return TableReader(file).read(); }

}  // namespace collc
