#pragma once

#include <algorithm>
#include <vector>

namespace collc {

/// The half-open range `begin..end`.
struct Range {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

/// Runs of consecutive numbers, in the order given: 4 5 6 1 becomes 4..7 1..2.
inline std::vector<Range> to_ranges(const std::vector<int>& numbers) {
  std::vector<Range> ranges;
  for (const int number : numbers) {
    if (ranges.empty() || ranges.back().end != number) ranges.push_back({number, number});
    ++ranges.back().end;
  }
  return ranges;
}

/// The arguments and the result are sorted, and have gaps between their ranges.
inline std::vector<Range> union_of(const std::vector<Range>& a, const std::vector<Range>& b) {
  std::vector<Range> all(a.size() + b.size());
  std::ranges::merge(a, b, all.begin(), {}, &Range::begin, &Range::begin);
  std::vector<Range> joined;
  for (const Range range : all) {
    if (joined.empty() || joined.back().end < range.begin) joined.push_back(range);
    joined.back().end = std::max(joined.back().end, range.end);
  }
  return joined;
}

}  // namespace collc
