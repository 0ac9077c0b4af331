#pragma once

#include <map>

#include "compiler/catalog.h"
#include "compiler/language/dataflow.h"

namespace collc {

/// A built-in algorithm on a group whose root is its first member. Any group of that size can run it.
struct GroupFlow {
  /// Above the levels of any.
  static constexpr int kLevels = 256;

  Dataflow flow;
  std::vector<int> levels{};                  ///< by transfer
  std::vector<std::uint64_t> contributors{};  ///< by transfer: the members that its first chunk sums, as bits
  int longest_message = 1;
  int most_receivers = 1;  ///< of one member
};

/// Evaluates each only once, so that another root or group costs no compilation.
class GroupFlows {
 public:
  const GroupFlow& of(const std::string& algorithm, int members);
  std::size_t size() const { return evaluated_; }

 private:
  struct Sizes {
    Algorithm algorithm;
    std::map<int, GroupFlow> flows{};
  };

  std::map<std::string, Sizes> algorithms_;
  std::size_t evaluated_ = 0;
};

}  // namespace collc
