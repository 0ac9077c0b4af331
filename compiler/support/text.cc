#include "compiler/support/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <numeric>

#include "collc/error.h"
#include "compiler/support/range.h"

namespace collc {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_printable(char32_t code) {
  return code >= 0x20 && (code < 0x7f || code >= 0xa0) && code != 0xfffe && code != 0xffff &&
         code != kNoCharacter;
}

/// Edits from `a` to `b`, where swapping two neighbours is one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1;
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

Character first_character(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* next = text.data();
  const char32_t code = utf::utf_traits<char>::decode(next, text.data() + text.size());
  return utf::is_valid_codepoint(code) ? Character{code, text.substr(0, next - text.data())}
                                       : Character{kNoCharacter, text.substr(0, 1)};
}

std::vector<Character> characters_of(std::string_view text) {
  std::vector<Character> characters;
  while (!text.empty()) text.remove_prefix(characters.emplace_back(first_character(text)).bytes.size());
  return characters;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    result += is_printable(code) ? bytes : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(is_printable(code) ? bytes.size() : 1);
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("\"{}{}\"", printable(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "");
}

std::string xml_escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (c == '&') {
      result += "&amp;";
    } else if (c == '<') {
      result += "&lt;";
    } else if (c == '>') {
      result += "&gt;";
    } else if (c == '"') {
      result += "&quot;";
    } else {
      result += c;
    }
  }
  return result;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string with_commas(std::int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string listed(std::vector<int> numbers) {
  constexpr std::size_t kMostParts = 6;
  std::ranges::sort(numbers);
  std::vector<std::string> parts;
  int left_out = 0;
  for (const Range run : to_ranges(numbers)) {
    if (parts.size() >= kMostParts) {
      left_out += run.size();
    } else if (run.size() > 2) {
      parts.push_back(fmt::format("{} to {}", run.begin, run.end - 1));
    } else {
      for (int n = run.begin; n < run.end; ++n) parts.push_back(std::to_string(n));
    }
  }
  if (left_out > 0) parts.push_back(fmt::format("{} more", left_out));
  if (parts.size() < 2) return parts.empty() ? "" : parts[0];
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

std::string did_you_mean(std::string_view name, std::span<const std::string_view> known) {
  constexpr std::size_t kLongestName = 100;
  if (name.size() > kLongestName) return "";
  std::string_view best;
  std::size_t best_distance = std::min<std::size_t>((name.size() + 1) / 3, 3) + 1;
  for (const std::string_view candidate : known) {
    if (candidate.size() > kLongestName) continue;
    const std::size_t distance = edit_distance(name, candidate);
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean {}?", in_quotes(best));
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& known) {
  const std::vector<std::string_view> views(known.begin(), known.end());
  return did_you_mean(name, views);
}

std::ptrdiff_t position_among(std::span<const std::string_view> names, std::string_view name,
                              std::string_view what) {
  const auto found = std::ranges::find(names, lower_case(name), lower_case);
  if (found != names.end()) return found - names.begin();
  throw UsageError(fmt::format("{} is not {}; there are {}", in_quotes(name), what, fmt::join(names, ", ")));
}

}  // namespace collc
