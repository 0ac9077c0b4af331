#pragma once

#include <algorithm>
#include <list>

namespace collc {

/// For few entries, of which the latest are wanted most.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  std::size_t size() const { return entries_.size(); }

  /// Null if it is not there. A value stays where it is until it is evicted.
  Value* find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &std::pair<Key, Value>::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->second;
  }

  Value& insert(const Key& key, Value value) {
    entries_.emplace_front(key, std::move(value));
    if (entries_.size() > capacity_) entries_.pop_back();
    return entries_.front().second;
  }

 private:
  std::size_t capacity_;
  std::list<std::pair<Key, Value>> entries_;  ///< the latest used first
};

}  // namespace collc
