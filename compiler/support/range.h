#pragma once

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

}  // namespace collc
