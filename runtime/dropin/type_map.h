// Where the bytes of an MPI datatype lie, in the order in which MPI sends them. MPI_Pack takes only whole
// items of up to 2 GiB, so it could not pack a large type in bounded pieces.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

namespace collc::dropin {

/// `count` runs of `width` bytes, from `offset` on.
struct Rows {
  std::ptrdiff_t offset;
  std::size_t width;
  std::ptrdiff_t stride;
  std::size_t count;
};

/// The addresses `begin..end`.
struct Span {
  bool empty() const { return begin >= end; }
  bool overlaps(Span other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
  Span shifted(std::ptrdiff_t by) const { return {begin + by, end + by}; }
  /// The least span that holds both.
  Span with(Span other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
  /// What so many copies cover, each `stride` after the one before.
  Span repeated(std::size_t copies, std::ptrdiff_t stride) const {
    return copies == 0 ? Span() : with(shifted(static_cast<std::ptrdiff_t>(copies - 1) * stride));
  }

  std::ptrdiff_t begin = 0;
  std::ptrdiff_t end = 0;
};

class TypeMap {
 public:
  using Pointer = std::shared_ptr<const TypeMap>;
  using Visitor = std::function<void(const Rows&)>;

  /// `blocks` blocks, `stride` bytes apart, each of `items` items of another type.
  struct Part {
    std::ptrdiff_t offset;
    std::size_t items;
    Pointer type;
    std::size_t blocks = 1;
    std::ptrdiff_t stride = 0;
  };

  /// One run of bytes.
  TypeMap(std::size_t size, std::ptrdiff_t extent)
      : size_(size), extent_(extent), span_{0, static_cast<std::ptrdiff_t>(size)} {}
  TypeMap(std::vector<Part> parts, std::ptrdiff_t extent);
  /// For an element that our kernels take with its padding, such as a `double` and an `int`. Packed, it keeps
  /// its layout. Only its `fields` are copied, since the padding may hold other data of the program's.
  static TypeMap padded(Pointer fields);

  std::size_t size() const { return size_; }
  std::ptrdiff_t extent() const { return extent_; }
  /// Whether so many items are one run, in order, from `start` on.
  bool is_gapless(std::size_t items) const {
    return parts_.empty() && !fields_ && (items <= 1 || extent_ == static_cast<std::ptrdiff_t>(size_));
  }
  std::ptrdiff_t start() const { return start_; }
  /// From the lowest byte of so many items to the highest.
  Span span(std::size_t items) const { return span_.repeated(items, extent_); }
  /// Null unless it is `padded`. It then cannot be visited.
  const TypeMap* fields() const { return fields_.get(); }

  /// Lists where the packed bytes `begin..end` of consecutive items are, the first item being at `base`.
  void visit(std::ptrdiff_t base, std::size_t begin, std::size_t end, const Visitor& visitor) const;

 private:
  void visit_item(std::ptrdiff_t base, std::size_t begin, std::size_t end, const Visitor& visitor) const;

  std::size_t size_ = 0;
  std::ptrdiff_t extent_;
  Span span_;
  std::ptrdiff_t start_ = 0;
  Pointer fields_;
  std::vector<Part> parts_;        ///< none if an item is one run
  std::vector<std::size_t> ends_;  ///< of each part, in packed bytes
};

}  // namespace collc::dropin
