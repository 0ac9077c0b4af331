#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace collc {

/// First in, first out, and unlike std::deque it allocates nothing until it is used.
template <class Item>
class Fifo {
 public:
  bool empty() const { return next_ == items_.size(); }
  Item& front() { return items_[next_]; }
  void push(const Item& item) { items_.push_back(item); }
  void pop() {
    if (2 * ++next_ < items_.size()) return;
    items_.erase(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_, 0)));
  }

 private:
  std::vector<Item> items_;
  std::size_t next_ = 0;
};

}  // namespace collc
