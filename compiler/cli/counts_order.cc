#include "compiler/cli/counts_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "compiler/cli/counts_cells.h"
#include "compiler/support/file_line.h"
#include "compiler/support/text.h"

namespace collc::cli {
namespace {

using Labels = std::vector<CountsCell>;
/// By rank: the position of its row or column.
using Positions = std::vector<std::size_t>;

Positions as_written(std::size_t ranks) {
  Positions positions(ranks);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

/// The first run of letters, in lower case.
std::string first_word(std::string_view text) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  const auto* start = std::ranges::find_if(text, is_letter);
  return lower_case({start, std::find_if_not(start, text.end(), is_letter)});
}

bool names_a_rank(std::string_view label) { return first_word(label).empty() || first_word(label) == "rank"; }

bool says_sender(std::string_view text) {
  constexpr std::array<std::string_view, 4> kWords{"from", "src", "source", "sender"};
  return std::ranges::count(kWords, first_word(text)) > 0;
}

bool says_receiver(std::string_view text) {
  constexpr std::array<std::string_view, 5> kWords{"to", "dst", "dest", "destination", "receiver"};
  return std::ranges::count(kWords, first_word(text)) > 0;
}

/// As "to a" beside "from a" says, or a corner such as "to \ from".
bool has_receivers_in_rows(const std::string& file, const CountsTable& table) {
  const auto all = [](const Labels& labels, bool (*says)(std::string_view)) {
    return !labels.empty() &&
           std::ranges::all_of(labels, [&](const CountsCell& label) { return says(label.text); });
  };
  if (all(table.row_labels, says_receiver) || all(table.column_labels, says_sender)) return true;
  if (all(table.row_labels, says_sender) || all(table.column_labels, says_receiver)) return false;
  if (!says_receiver(table.corner)) return false;
  if (const std::size_t stroke = table.corner.find_first_of("\\/"); stroke != std::string::npos)
    return says_sender(table.corner.substr(stroke));
  // "to" leads into the columns' labels. Other words may also head the rows' labels, as in a pivot table.
  if (first_word(table.corner) == "to") return false;
  throw MalformedError(
      {file, table.corner_line},
      fmt::format(
          R"({} may be meant for the rows or the columns; write "src \ dst" if a row is a sender's, or else "dst \ src")",
          in_quotes(table.corner)));
}

/// In lower case, and without the words that all begin with: "From A" and "From B" are "a" and "b".
std::vector<std::string> names_of(const Labels& labels) {
  std::vector<std::string> names;
  for (const CountsCell& label : labels) names.push_back(lower_case(label.text));
  if (names.empty()) return names;
  const auto [least, most] = std::ranges::minmax(names);
  const std::string common(least.begin(), std::ranges::mismatch(least, most).in1);
  for (std::string& name : names) name.erase(0, common.find_last_of(" _") + 1);
  return names;
}

/// "h2-gpu10" is the pattern "h#gpu#" with 2 and 10. A single letter counts from a.
struct NumberedName {
  std::string pattern;
  std::vector<double> numbers;
};

NumberedName split_numbers(const std::string& name) {
  if (const std::optional<SpelledNumber> number = read_spelled_number(name)) return {"#", {number->value}};
  if (name.size() == 1 && name[0] >= 'a' && name[0] <= 'z')
    return {"a letter", {static_cast<double>(name[0] - 'a')}};
  NumberedName split;
  bool is_in_number = false;
  for (const char c : name) {
    const bool goes_on = std::exchange(is_in_number, c >= '0' && c <= '9');
    if (!is_in_number) {
      if (c != ' ' && c != '_' && c != '-' && c != '#') split.pattern += c;
      continue;
    }
    if (!goes_on) {
      split.pattern += '#';
      split.numbers.push_back(0);
    }
    split.numbers.back() = 10 * split.numbers.back() + (c - '0');
  }
  return split;
}

class LabelOrder {
 public:
  LabelOrder(const std::string& file, std::size_t ranks) : file_(file), ranks_(ranks) {}

  /// Nothing if there are no labels, or they are names that have no order of their own.
  std::optional<Positions> by_numbers(const Labels& labels) const {
    std::vector<NumberedName> split;
    for (const std::string& name : names_of(labels)) split.push_back(split_numbers(name));
    const auto differs = [&](const NumberedName& each) {
      return each.pattern != split[0].pattern || each.numbers.empty();
    };
    if (split.empty() || std::ranges::any_of(split, differs)) {
      require_numbers_in_place(labels, split);
      return std::nullopt;
    }

    Positions positions = as_written(ranks_);
    std::ranges::stable_sort(
        positions, {}, [&](std::size_t at) -> const auto& { return split[at].numbers; });
    const double first = split[positions[0]].numbers[0] == 1 ? 1 : 0;
    for (std::size_t rank = 0; rank < ranks_; ++rank) {
      if (split[positions[rank]].numbers == std::vector{first + static_cast<double>(rank)}) continue;
      // Hosts such as n3, n3 and n7 need not be numbered as the ranks are.
      const CountsCell& odd = labels[positions[rank]];
      if (!names_a_rank(odd.text) && std::ranges::is_sorted(positions)) break;
      refuse(odd.line, fmt::format("the label {} breaks the count of {} from {}, so their order is in doubt; "
                                   "label them 0 to {}",
                                   in_quotes(odd.text), counted(static_cast<std::int64_t>(ranks_), "rank"),
                                   first, ranks_ - 1));
    }
    return positions;
  }

  /// Of the rows, and of the columns.
  std::pair<Positions, Positions> of_matrix(const CountsTable& table) const {
    const std::optional<Positions> rows = by_numbers(table.row_labels);
    const std::optional<Positions> columns = by_numbers(table.column_labels);
    if (!rows && !columns && !table.row_labels.empty() && !table.column_labels.empty())
      return by_names(table);
    // Labels on one side only may be meant for both.
    const bool has_one_side = !rows || !columns;
    for (const auto& [order, labels] :
         {std::pair{&rows, &table.row_labels}, {&columns, &table.column_labels}}) {
      if (!has_one_side || !*order || std::ranges::is_sorted(**order)) continue;
      refuse((*labels)[0].line,
             fmt::format("the {} are out of order, from {} on, and the {} may be too; number both",
                         order == &rows ? "rows" : "columns", in_quotes((*labels)[0].text),
                         order == &rows ? "columns" : "rows"));
    }
    return {rows.value_or(as_written(ranks_)), columns.value_or(as_written(ranks_))};
  }

 private:
  /// Unlike labels, such as "root", "rank 1" and "r2", count by position, so their numbers must agree with
  /// that.
  void require_numbers_in_place(const Labels& labels, const std::vector<NumberedName>& split) const {
    std::set<double> numbers;
    for (const NumberedName& name : split) {
      if (name.numbers.size() == 1) numbers.insert(name.numbers[0]);
    }
    const bool all_count_ranks = numbers.size() == ranks_ && *numbers.rbegin() <= static_cast<double>(ranks_);
    std::optional<double> first;
    for (std::size_t at = 0; at < split.size(); ++at) {
      if (split[at].numbers.size() != 1 || !(all_count_ranks || names_a_rank(labels[at].text))) continue;
      const double offset = split[at].numbers[0] - static_cast<double>(at);
      if (!first) first = offset == 1 ? 1 : 0;
      if (offset == *first) continue;
      const auto unlike = std::ranges::find_if(
          split, [&](const NumberedName& name) { return name.pattern != split[at].pattern; });
      refuse(labels[at].line, fmt::format("the label {} is out of its place, and unlike {}, so their order "
                                          "is in doubt; label them 0 to {}",
                                          in_quotes(labels[at].text),
                                          in_quotes(labels[unlike - split.begin()].text), ranks_ - 1));
    }
  }

  /// Where the two sides differ, the one in the order of the alphabet has the ranks' order.
  std::pair<Positions, Positions> by_names(const CountsTable& table) const {
    const std::vector<std::string> rows = names_of(table.row_labels);
    const std::vector<std::string> columns = names_of(table.column_labels);
    if (const std::optional<Positions> found = find_all(rows, columns); found && std::ranges::is_sorted(rows))
      return {as_written(ranks_), *found};
    if (const std::optional<Positions> found = find_all(columns, rows);
        found && std::ranges::is_sorted(columns))
      return {*found, as_written(ranks_)};
    for (std::size_t at = 0; at < ranks_; ++at) {
      if (rows[at] == columns[at] || std::ranges::count(columns, rows[at]) == 0) continue;
      refuse(table.row_labels[at].line,
             fmt::format("row {0} is {1}, but column {0} is {2}; put both in the order of the ranks", at + 1,
                         in_quotes(table.row_labels[at].text), in_quotes(table.column_labels[at].text)));
    }
    return {as_written(ranks_), as_written(ranks_)};
  }

  /// Nothing unless each of `names` is once in each list.
  static std::optional<Positions> find_all(const std::vector<std::string>& names,
                                           const std::vector<std::string>& among) {
    std::map<std::string_view, std::size_t> left;
    for (std::size_t at = 0; at < among.size(); ++at) left[among[at]] = at;
    Positions positions;
    for (const std::string& name : names) {
      const auto found = left.extract(name);
      if (!found) return std::nullopt;
      positions.push_back(found.mapped());
    }
    return positions;
  }

  [[noreturn]] void refuse(int line, const std::string& complaint) const {
    throw MalformedError({file_, line}, complaint);
  }

  const std::string& file_;
  std::size_t ranks_;
};

}  // namespace

std::vector<std::size_t> cells_in_rank_order(const std::string& file, const CountsTable& table,
                                             std::size_t ranks) {
  const LabelOrder order(file, ranks);
  if (!table.is_matrix) {
    return order.by_numbers(table.row_labels.empty() ? table.column_labels : table.row_labels)
        .value_or(as_written(ranks));
  }
  const auto [rows, columns] = order.of_matrix(table);
  const bool is_transposed = has_receivers_in_rows(file, table);
  std::vector<std::size_t> cells;
  cells.reserve(ranks * ranks);
  for (std::size_t from = 0; from < ranks; ++from) {
    for (std::size_t to = 0; to < ranks; ++to)
      cells.push_back(is_transposed ? rows[to] * ranks + columns[from] : rows[from] * ranks + columns[to]);
  }
  return cells;
}

}  // namespace collc::cli
