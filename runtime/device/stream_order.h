// When a caller's stream may wait for a call in place of the host.
//
// Making memory or kernels can wait for the whole device, and so for a stream that waits for us. A call that
// may need any is *cold*. It does not begin while a gate is closed, and no gate closes until it has ended. A
// call is *warm* if one just like it has run in the same workspace. All of this needs the context's lock.
#pragma once

#include <atomic>
#include <set>
#include <vector>

#include "runtime/device/workspace.h"

namespace collc {

/// Lives as long as some work that is cold.
class ColdWork {
 public:
  ColdWork() { ++count_; }
  ColdWork(const ColdWork&) = delete;
  ColdWork& operator=(const ColdWork&) = delete;
  ~ColdWork() { --count_; }

  static bool is_under_way() { return count_ > 0; }

 private:
  static inline std::atomic<int> count_ = 0;
};

/// The gates that wait for one call.
class ClosedGates {
 public:
  ClosedGates() = default;
  ClosedGates(const ClosedGates&) = delete;
  ClosedGates& operator=(const ClosedGates&) = delete;
  ~ClosedGates() { count_ -= static_cast<int>(gates_.size()); }

  static bool any() { return count_ > 0; }
  /// False if it cannot be done now.
  bool add(Device& device, void* stream) {
    std::unique_ptr<Gate> gate = ColdWork::is_under_way() ? nullptr : device.close_gate(stream);
    if (!gate) return false;
    gates_.push_back(std::move(gate));
    ++count_;
    return true;
  }

 private:
  static inline std::atomic<int> count_ = 0;
  std::vector<std::unique_ptr<Gate>> gates_;
};

/// One workspace, in which a team's non-blocking calls on one device take turns.
struct KeptWorkspace {
  /// Programs whose counts change all the time stay cold.
  static constexpr std::size_t kMostForms = 4096;

  Device* device = nullptr;
  WorkspaceLease workspace;  ///< null while a call has it
  std::set<std::uint64_t> warm_forms;
  std::uint64_t turns_given = 0;
  std::uint64_t turns_over = 0;
};

}  // namespace collc
