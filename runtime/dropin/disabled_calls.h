#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "runtime/dropin/dropin.h"

namespace collc::dropin {

/// COLLC_DISABLE, such as "alltoall,bcast:0-4K". A name covers the non-blocking and persistent forms too.
class DisabledCalls {
 public:
  DisabledCalls() = default;
  /// Throws UsageError.
  explicit DisabledCalls(std::string_view list);

  /// `bytes` is the call's size, if every rank knows it.
  bool contains(collc_function function, std::optional<std::size_t> bytes) const;
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    collc_function function;
    std::size_t min_bytes;
    std::size_t max_bytes;  ///< inclusive
  };

  void add(std::string_view entry);

  std::vector<Entry> entries_;
};

}  // namespace collc::dropin
