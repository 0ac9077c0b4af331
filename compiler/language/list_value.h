// A program hands ranges of chunks, and long slices of lists of them, to every message. So a range holds no
// items, and a long slice shares those of its list. A ring turns its group once for each chunk, so the sum of
// two such lists shares its items too.
#pragma once

#include <array>

#include "compiler/language/datum.h"

namespace collc {

/// Its functions do what those of `Datum` say.
class ListValue {
 public:
  using Pointer = std::shared_ptr<const ListValue>;

  ListValue(std::vector<Datum> items, Meter& meter);
  ListValue(LongRange numbers, Meter& meter)
      : meter_(meter), range_(numbers), is_range_(true), weight_(numbers.size()) {}
  /// `base` is neither a range nor a slice.
  ListValue(Pointer base, LongRange positions);
  /// Both are flat, and neither is a join.
  ListValue(Pointer front, Pointer back);
  ListValue(const ListValue&) = delete;
  ListValue& operator=(const ListValue&) = delete;
  ~ListValue();

  static Pointer slice(const Pointer& list, LongRange positions);
  static Pointer join(const Pointer& front, const Pointer& back);

  std::int64_t length() const { return range_.size(); }
  std::int64_t weight() const { return weight_; }
  int depth() const { return depth_; }
  std::span<const Datum> items() const;
  Datum item(std::int64_t position) const {
    return is_range_ ? Datum(range_.begin + position) : items()[position];
  }
  void append_runs(std::vector<LongRange>& runs, std::string_view what) const;

 private:
  struct Index;

  const Index& index() const;
  /// How many items it keeps in memory.
  std::int64_t items_held() const { return base_ ? base_->length() : std::ssize(items_); }

  Meter& meter_;
  LongRange range_;  ///< the numbers of a range, or else the positions among the items
  bool is_range_ = false;
  int depth_ = 1;
  std::int64_t weight_ = 0;
  Pointer base_;
  mutable std::array<Pointer, 2> halves_;  ///< of a join, until something asks for its items
  mutable std::vector<Datum> items_;
  mutable std::shared_ptr<const Index> index_;  ///< made for its first long slice
};

}  // namespace collc
