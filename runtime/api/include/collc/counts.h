#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <vector>

namespace collc {

namespace detail {

class Group;
struct Counts;

template <class Range>
concept Integers = std::ranges::input_range<Range> && std::integral<std::ranges::range_value_t<Range>>;

}  // namespace detail

/// How a buffer of an uneven collective divides into one block for each rank, in elements. Blocks may be
/// empty, apart or out of order. It has its own copy of the numbers, and copies of it share that.
class Counts {
 public:
  /// None, for a rank whose counts do not matter.
  Counts() : Counts(Numbers(), nullptr) {}
  /// Each block follows the one before. These throw UsageError for a negative number.
  template <detail::Integers Range>
  Counts(const Range& counts) : Counts(widened(counts), nullptr) {}
  Counts(std::initializer_list<std::size_t> counts) : Counts(widened(counts), nullptr) {}

  /// Block r starts at element `displacements[r]`.
  template <detail::Integers Range, detail::Integers Other>
  Counts(const Range& counts, const Other& displacements)
      : Counts(widened(counts), &static_cast<const Numbers&>(widened(displacements))) {}

 private:
  friend class detail::Group;

  using Numbers = std::vector<std::ptrdiff_t>;

  Counts(const Numbers& counts, const Numbers* displacements);

  template <class Range>
  static Numbers widened(const Range& numbers) {
    return Numbers(std::ranges::begin(numbers), std::ranges::end(numbers));
  }

  std::shared_ptr<const detail::Counts> state_;
};

}  // namespace collc
